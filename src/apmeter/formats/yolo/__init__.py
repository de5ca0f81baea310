"""YOLO's labels and data sets."""
