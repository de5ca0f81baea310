"""Everything that is read off a match table."""
