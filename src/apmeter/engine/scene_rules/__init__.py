"""What a protocol makes of a scene's objects and detections, apart from matching them."""
