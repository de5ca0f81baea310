"""Frozen column sets, and the join of the two sides' images and classes."""
