"""Tries other readings of the input on a sample, before it is scored."""
