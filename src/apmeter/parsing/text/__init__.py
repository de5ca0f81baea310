"""The compiled reader of lines of words and numbers."""
