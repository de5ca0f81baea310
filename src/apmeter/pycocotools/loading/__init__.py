"""Annotations and results, as columns until someone asks for their dicts."""
