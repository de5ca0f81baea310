"""The page: what it asks, the answers, and the report, which holds them in one file that works offline."""
