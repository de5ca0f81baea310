"""How much two shapes overlap, for each geometry."""
