"""The scene model: frozen classes in SI units that know no file format."""
