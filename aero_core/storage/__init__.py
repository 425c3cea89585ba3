"""The parts behind `aero_core.files`."""
