"""One reader a format, into columns."""
