"""One look at a path, which gives its files, split and format."""
