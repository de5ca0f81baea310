"""The scene of docs/understanding-map.md, which an installed package has no files for."""

from typing import Any

PROTOCOL = "voc12"
INTRODUCTION = (
    'This is the scene of the guide "Understanding mAP": three images with six cats and two dogs.\n'
    "For your own data, run: apmeter explain TRUTH PREDICTIONS"
)
CORNERS = ("xmin", "ymin", "xmax", "ymax")
TRUTH = (
    ("image", "class", *CORNERS),
    ("sofa", "cat", 20, 70, 140, 210),
    ("sofa", "cat", 170, 50, 300, 190),
    ("garden", "cat", 30, 50, 170, 190),
    ("garden", "cat", 235, 20, 295, 70),
    ("garden", "dog", 195, 100, 305, 225),
    ("street", "cat", 25, 75, 145, 215),
    ("street", "cat", 270, 40, 286, 56),
    ("street", "dog", 175, 115, 305, 228),
)
PREDICTIONS = (
    ("image", "class", "score", *CORNERS),
    ("sofa", "cat", 0.95, 26, 78, 146, 216),
    ("garden", "cat", 0.90, 40, 60, 178, 200),
    ("sofa", "cat", 0.80, 8, 48, 126, 192),
    ("garden", "cat", 0.70, 203, 124, 298, 217),
    ("street", "cat", 0.60, 33, 90, 160, 222),
    ("sofa", "cat", 0.50, 215, 90, 315, 215),
    ("street", "cat", 0.40, 273, 44, 289, 60),
    ("sofa", "cat", 0.30, 160, 36, 290, 175),
    ("street", "dog", 0.85, 181, 121, 300, 222),
    ("street", "dog", 0.55, 150, 25, 215, 80),
    ("garden", "dog", 0.45, 186, 106, 296, 233),
)


def columns(table: tuple[tuple[Any, ...], ...]) -> dict[str, list[Any]]:
    return {name: values for name, *values in zip(*table, strict=True)}
