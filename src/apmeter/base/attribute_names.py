"""The attributes by which benchmarks choose their objects. Readers give them, and protocols ask for them."""

VISIBILITY = "vis_ratio"
"""The visible area over the whole area, under CityPersons' name for it."""
WIDER_SETTINGS = ("hard", "medium", "easy")
"""Each is 1 for the faces that count in it. The hard one holds the others."""
OCCLUSION, TRUNCATION = "occluded", "truncated"
"""KITTI's: 0 to 3 for visible, partly hidden, mostly hidden and unknown; and the share outside the image."""
