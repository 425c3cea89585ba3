"""Collision detection: three broad phases over one narrow phase."""
