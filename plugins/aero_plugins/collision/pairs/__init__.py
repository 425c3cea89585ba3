"""The narrow phase, one family of pairs to a module, so that a scene compiles only its own."""
