"""Pairs two sides' lists of images and classes."""
