"""From a number to the detections and objects behind it."""
