"""Masks as polygons and run lengths."""

from apmeter.data.masks.column import Masks as Masks  # Format 1 pickles look for it here.
