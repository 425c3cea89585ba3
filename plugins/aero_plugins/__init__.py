"""The built-in physics and commands, each registered as a third party would."""
