"""Looks for what would make a score wrong or misleading."""
