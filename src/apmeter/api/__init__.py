"""The front doors for whole data sets."""
