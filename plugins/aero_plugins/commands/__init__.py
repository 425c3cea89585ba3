"""The commands of the `aero` program."""
