"""Rows without a header: one reader, and each tool's layout as data."""
