"""Parts of a data set, side by side."""
