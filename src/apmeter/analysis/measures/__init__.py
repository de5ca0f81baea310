"""Measures other than AP that are read off the same matches."""
