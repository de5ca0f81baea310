"""Results for the images or the objects that share a value."""
