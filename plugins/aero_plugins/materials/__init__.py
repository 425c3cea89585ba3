"""Rules that mix two materials."""
