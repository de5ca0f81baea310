"""The lists that options name."""
