"""Integrators, one to a file."""
