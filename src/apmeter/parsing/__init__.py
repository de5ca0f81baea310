"""Bytes to columns. It knows no format."""
