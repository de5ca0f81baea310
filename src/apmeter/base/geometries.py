"""The kinds of shape that can be compared. Adding one is a row here, and its overlap in the engine."""

from typing import NamedTuple

BOUNDARY_RATIO = 0.02
"""The usual width of a mask's boundary, as a share of the image's diagonal."""
USUAL_DISTANCES = (0.5, 1.0, 2.0, 4.0)
"""The thresholds on the distance between two centres, in metres, where none are given."""
USUAL_DISTANCE = 2.0
"""The one of them at which the analyses look."""


class ShapeKind(NamedTuple):
    column: str
    """Its column in `Objects`, and its key in an image's dict of arrays."""
    field: str
    """Its key in a COCO record."""
    noun: str
    overlap: str
    """The module of `engine.overlap` and its function that makes the `Geometry`."""
    measure: str = "IoU"
    box_will_do: bool = False
    """Whether an upright box can stand for it."""
    is_distance: bool = False
    """Whether thresholds are lengths, which a pair must stay within. Its overlap is minus its distance."""

    @property
    def is_box(self) -> bool:
        return self.column == "boxes"

    @property
    def is_cuboid(self) -> bool:
        return self.column == "cuboids"


GEOMETRIES = {
    "bbox": ShapeKind("boxes", "bbox", "boxes", "by_type.box_geometry"),
    "segm": ShapeKind("masks", "segmentation", "masks", "masks.mask_geometry"),
    "keypoints": ShapeKind(
        "keypoints", "keypoints", "keypoints", "keypoints.keypoint_geometry", measure="OKS"
    ),
    "obb": ShapeKind("corners", "poly", "oriented boxes", "oriented.oriented_geometry", box_will_do=True),
    "boundary": ShapeKind("masks", "segmentation", "masks", "masks.boundary_geometry", "Boundary IoU"),
    "bev": ShapeKind("cuboids", "bbox_3d", "3D boxes", "cuboids.cuboid_geometry", "Bird's-eye IoU"),
    "3d": ShapeKind("cuboids", "bbox_3d", "3D boxes", "cuboids.cuboid_geometry", "3D IoU"),
    "distance": ShapeKind(
        "cuboids", "bbox_3d", "3D boxes", "cuboids.distance_geometry", "Distance", is_distance=True
    ),
}
