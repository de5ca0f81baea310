"""Exact, fast precision, recall, AP and mAP for object detectors."""
