"""The built-in backends, and the operators that they share."""
