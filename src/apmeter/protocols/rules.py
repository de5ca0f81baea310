"""The rules that a benchmark is made of. A protocol is a plain frozen value: `replace` makes a new one."""

from dataclasses import dataclass, replace
from math import inf
from typing import Literal, TypeAlias

import numpy as np

from apmeter.base.geometries import GEOMETRIES, ShapeKind

IouType: TypeAlias = Literal["bbox", "segm", "keypoints", "obb", "boundary", "bev", "3d", "distance"]

Treatment: TypeAlias = Literal["ordinary", "ignored", "difficult", "region", "group", "unfindable", "dropped"]
"""How a flagged truth object is scored.

ordinary:  like any other.
ignored:   need not be found; the one detection that takes it is neither right nor wrong.
difficult: the same, for any number of detections.
region:    as difficult, and overlap divides by the detection's area (COCO's crowds).
group:     a region that must be found: its first detection is right, and later ones don't count.
unfindable: a region that stays among the objects to find, and so is always missed.
dropped:   as if it weren't labelled: a detection of it is wrong.
"""

GAUSSIANS = GEOMETRIES["obb"]._replace(overlap="gaussians.gaussian_geometry", measure="ProbIoU")
SHAPE_RULES = {
    "keypoints": ("stated_sigmas", "even_sigmas", "box_share", "every_pose"),
    "obb": ("gaussian",),
    "bbox": ("refuse_polygons",),
    "segm": ("refuse_polygons",),
    "boundary": ("refuse_polygons",),
    **dict.fromkeys(
        ("bev", "3d", "distance"),
        ("class_ranges", "drop_without_points", "region_classes", "half_turn_classes"),
    ),
}
PairingRule: TypeAlias = Literal["greedy", "most-pairs", "most-overlap"]
"""How detections and objects are paired.

greedy:       each detection in turn, best score first, takes an object.
most-pairs:   as many objects are found as can be. Scores play no part.
most-overlap: the pairs' overlaps have the largest sum. An object left over inside a region isn't missed.
"""

Statistic: TypeAlias = Literal[
    "ap",
    "recall",
    "precision",
    "f1",
    "miss-rate",
    "jaccard",
    "best-f1-precision",
    "best-f1-recall",
    "translation-error",
    "scale-error",
    "orientation-error",
    "velocity-error",
    "attribute-error",
    "detection-score",
    "orientation",
]
"""The errors are those of 3D true positives, read at the integration's recall levels. The detection score
is the mean of mAP and of the mean of 1 - error, with each error cut at 1."""

MEASURED = ("width", "height", "area", "aspect")
"""What a `Range` can ask of any shape. Aspect is width over height."""
OF_DETECTIONS = (*MEASURED, "score", "place")
"""A detection's place counts those of its image from 1, in the order of the file."""


@dataclass(frozen=True)
class Range:
    """The values that an attribute may have. A flag, or being on a list, is a range from 1 to 1."""

    attribute: str
    low: float = -inf
    high: float = inf
    ends: Literal["[]", "[)", "(]"] = "[]"
    """A square bracket includes its end."""


@dataclass(frozen=True)
class Band:
    """Some of the objects, scored apart from the rest. `low` and `high` are areas, both included."""

    name: str
    low: float = -inf
    high: float = inf
    where: tuple[Range, ...] = ()
    """What else an object must meet: one of `MEASURED`, or any attribute of the truth."""
    detections: tuple[Range, ...] = ()
    """Detections that don't meet these are taken out before matching. See `OF_DETECTIONS`."""
    pairing: PairingRule = "greedy"
    iou_type: IouType | None = None
    """Under `truth_first`, the overlap that the band goes by, if not the protocol's own."""


@dataclass(frozen=True)
class Integration:
    """How a precision-recall curve becomes one number."""

    name: str
    levels: tuple[float, ...] = ()
    """Rising recalls at which the envelope is read. With none, AP is the area under it."""
    after_step: bool = False
    """Where a level falls on a step of the envelope, read the lower side."""
    tail: Literal["zero", "line"] = "zero"
    """Past the highest recall reached: 0, or a straight line down to 0 at recall 1."""
    average: Literal["mean", "trapezoid"] = "mean"
    epsilon: float = 0.0
    """Added to precision's denominator."""
    raw: bool = False
    """Sum trapezoids between the curve's own points, with no envelope and nothing left of the first."""
    score_cuts: int = 0
    """Keep only the points at so many even cuts of a class's scores, stretched to run from 0 to 1."""
    on_lines: bool = False
    """Read the levels on straight lines between the curve's own points, with no envelope."""
    least_precision: float = 0.0
    """With `on_lines`, only precision above this counts, stretched to run from 0 to 1."""
    at_hits: bool = False
    """Level k / 40 stands for the k-th of up to 41 cuts of the score, each at a hit. See `truth_first`."""


@dataclass(frozen=True)
class Figure:
    """One line of a summary: a measure, averaged over thresholds and then over classes.

    "{band}" in the name repeats the figure for each size band. With `each_cap` it repeats for each cap;
    otherwise the largest applies. "{cap}" in the name stands for the cap.
    """

    name: str
    measure: Statistic = "ap"
    threshold: float | None = None
    """Use this threshold alone."""
    each_cap: bool = False
    frequency: str | None = None
    """Use only the classes of this LVIS frequency."""
    over_classes: Literal["mean", "median", "by-images", "pooled"] = "mean"
    """by-images counts a class once for each image that has it. pooled adds up TP, FP and FN first."""
    band: str | None = None
    """Use the band of this name, and not the first."""
    without: tuple[str, ...] = ()
    """The classes for which it is undefined."""

    @property
    def is_error(self) -> bool:
        return self.measure.endswith("-error")

    @property
    def lower_is_better(self) -> bool:
        return self.measure == "miss-rate" or self.is_error


ALL_POINTS = Integration("all-points")
ELEVEN_POINTS = Integration("11-points", tuple(step * 0.1 for step in range(11)))
HUNDRED_AND_ONE_POINTS = Integration(
    "101-points", tuple(np.linspace(0, 1, 101).tolist()), epsilon=float(np.spacing(1))
)
TRAPEZOIDS = Integration("trapezoids", HUNDRED_AND_ONE_POINTS.levels, after_step=True, average="trapezoid")
TRAPEZOIDS_TO_FULL_RECALL = replace(TRAPEZOIDS, name="trapezoids-to-full-recall", tail="line")
RAW_TRAPEZOIDS = Integration("raw-trapezoids", raw=True)
THOUSAND_CUTS = Integration("1000-cuts", score_cuts=1000)
CLIPPED_LINES = Integration(
    "clipped-lines", HUNDRED_AND_ONE_POINTS.levels[11:], on_lines=True, least_precision=0.1
)
FORTY_CUTS = Integration("40-cuts", tuple(step / 40 for step in range(1, 41)), at_hits=True)
ELEVEN_CUTS = Integration("11-cuts", tuple(step / 10 for step in range(11)), at_hits=True)
INTEGRATIONS = (
    ALL_POINTS,
    ELEVEN_POINTS,
    HUNDRED_AND_ONE_POINTS,
    TRAPEZOIDS,
    TRAPEZOIDS_TO_FULL_RECALL,
    RAW_TRAPEZOIDS,
    THOUSAND_CUTS,
    CLIPPED_LINES,
    FORTY_CUTS,
    ELEVEN_CUTS,
)


@dataclass(frozen=True)
class Protocol:
    """Every rule behind a benchmark's number."""

    name: str

    # Overlap
    iou_type: IouType = "bbox"
    pixel: float = 0.0
    """Added to every box's width and height: 1 where both corners are inside the box."""
    float32: bool = False
    """Round boxes, thresholds and each step of IoU to single precision, and add 1e-7 to the union."""
    union_epsilon: float = 0.0
    """Added to the denominator of two boxes' overlap."""
    clip_to_image: bool = False
    """Cut both sides' boxes at the image's edge."""
    mask_area: bool = False
    """A predicted mask's area is its own, even if it comes with a box."""
    sigmas: tuple[float, ...] = ()
    """For keypoints: how much labellers disagree on each."""
    boundary_ratio: float = 0.0
    """For Boundary IoU: the width of a mask's boundary, as a share of the image's diagonal."""
    stated_sigmas: bool = False
    """Without `sigmas`, take those that the truth states, as a data.yaml does in `kpt_oks_sigmas`."""
    even_sigmas: bool = False
    """Failing both, each of n keypoints has 1 / n, unless there are 17 with visibilities, as in COCO."""
    box_share: float = 0.0
    """OKS takes this share of the truth's box for its area, whatever area it states."""
    every_pose: bool = False
    """A pose with no labelled point must be found too, and without visibilities (0, 0) is a labelled one."""
    gaussian: bool = False
    """For oriented boxes: compare the Gaussians that have their centres and spreads (ProbIoU)."""
    refuse_polygons: bool = False
    """Refuse polygons as masks, and their bounds as predicted boxes: the benchmark scores neither."""

    # What a match needs
    thresholds: tuple[float, ...] = (0.5,)
    """Overlaps; or, for the distance between centres, lengths that a pair must stay within."""
    strict_threshold: bool = False
    """Overlap must be above the threshold, not just reach it."""
    small_object_margin: float = 0.0
    """m lowers the threshold of a w by h truth box to wh / ((w + m)(h + m)), where that is less."""

    # Which truth object a detection takes
    second_choice: bool = True
    """If its best object is taken, a detection tries the next best. Otherwise it is a false positive."""
    ignored_last: bool = True
    """Any object that counts goes before any ignored one, whatever their overlaps."""
    iou_tie: Literal["first", "last"] = "first"

    # What is neither right nor wrong
    crowd: Treatment = "difficult"
    difficult: Treatment = "difficult"
    ignore_flag: Treatment = "ordinary"
    drop_empty: bool = False
    """Leave out objects and detections without area."""
    drop_flat_detections: bool = False
    """Leave out detections without width or without height."""
    drop_repeated_labels: bool = False
    """A YOLO label that repeats another of its image counts once."""
    label_tolerance: float | None = None
    """Leave out an image whose YOLO labels lie further than this outside 0 to 1, or mix kinds of shape."""
    federated: bool = False
    """Score a class only in images where it is labelled or verified, and forgive incomplete labelling."""
    paint_regions: bool = False
    """Take out whatever an image's ignore regions half cover, together and in whole pixels. Otherwise
    such regions, which have no class, play no part."""
    skip_empty_images: bool = False
    """No detection is wrong in an image without any object."""
    class_ranges: tuple[tuple[str, float], ...] = ()
    """Each class's 3D boxes count only if nearer than this to the image's viewpoint, on either side."""
    drop_without_points: bool = False
    """Take out 3D boxes that are said to hold no lidar or radar point."""
    region_classes: tuple[str, ...] = ()
    """Take out 3D boxes of these classes whose centre is in an ignore region, such as a bicycle rack."""
    every_image_listed: bool = False
    """Refuse predictions that don't name every image."""
    bands: tuple[Band, ...] = (Band("all"),)
    """The first band gives the headline figure."""
    out_of_band: Literal["difficult", "region"] | None = None
    """How an object outside a band is treated there, if not as "ignored"."""

    # Ranking
    max_dets: tuple[int, ...] = ()
    """Rising caps on the number of detections; the largest applies to AP."""
    cap_per: Literal["class", "image"] = "class"
    """Count towards the cap in each image and class, or in each image over all classes."""
    cap_in_file_order: bool = False
    """The cap keeps the first detections of the file, and not the best."""
    class_cap: int = 0
    """Keep so many of each class's best detections over the whole set."""
    raise_cap: bool = False
    """Raise the largest cap to the most objects that any one image has."""
    most_detections: int = 0
    """Without a cap, refuse an image that has more."""
    score_tie: Literal["image", "file", "file-reversed"] = "image"
    """Equal scores rank by image and then file order, by file order alone, or against it."""

    # Classes
    class_agnostic: bool = False
    hierarchy: bool = False
    """An object also belongs to each ancestor of its class, and must be detected as each."""
    dropped_classes: tuple[str, ...] = ()
    """Objects of these classes are as if they weren't labelled."""
    class_map: tuple[tuple[str, str], ...] = ()
    """Old and new names, for both sides. Classes that end with one name are one class."""
    only_classes: tuple[str, ...] = ()
    """By their new names. The rows of all others are taken out of both sides."""
    required_classes: tuple[str, ...] = ()
    """With no object to find, these still count in the mean: AP is 0, and each error is 1."""
    half_turn_classes: tuple[str, ...] = ()
    """These look the same from either end, so half a turn is no error of orientation."""

    # The number
    integration: Integration = ALL_POINTS
    miss_rate_at: Literal["last-within-or-end", "first-reaching"] | None = None
    """Where the miss rate is read for a mark of false positives per image. By default at the last rank
    within the mark, and it is 1 if there is none."""
    figures: tuple[Figure, ...] = (Figure("mAP"),)
    """The first is the headline figure."""

    # Where the objects choose
    truth_first: bool = False
    """At each cut of the score, the objects in file order each take the free detection that they overlap
    most. A detection that is left over inside a region without a class isn't wrong."""
    class_thresholds: tuple[tuple[str, float, float], ...] = ()
    """The classes that are then scored, each with its threshold for boxes and its threshold for 3D boxes."""
    neighbours: tuple[tuple[str, str], ...] = ()
    """Objects of the first class are ignored objects of the second."""
    every_class: bool = False
    """One of those classes that has no detection scores 0. Otherwise it has no figure."""

    def thresholds_by_class(self, iou_type: IouType | None = None) -> dict[str, float]:
        is_cuboid = GEOMETRIES[iou_type or self.iou_type].is_cuboid
        return {name: solid if is_cuboid else flat for name, flat, solid in self.class_thresholds}

    @property
    def more_columns(self) -> tuple[str, ...]:
        """The columns of `Objects` that it uses where a side has them, besides its own shapes."""
        has_cuboids = any(band.iou_type and GEOMETRIES[band.iou_type].is_cuboid for band in self.bands)
        has_angles = any(figure.measure == "orientation" for figure in self.figures)
        is_of_roads = self.has_road_rules or bool(self.error_figures)
        of_roads = ("velocity", "attribute_name", "num_pts") * is_of_roads
        return ("cuboids",) * has_cuboids + ("alpha",) * has_angles + of_roads

    @property
    def shape(self) -> ShapeKind:
        return GAUSSIANS if self.gaussian and self.iou_type == "obb" else GEOMETRIES[self.iou_type]

    @property
    def idle_rules(self) -> set[str]:
        """The fields that are about other kinds of shape."""
        own = SHAPE_RULES.get(self.iou_type, ())
        return {name for names in SHAPE_RULES.values() for name in names if name not in own}

    @property
    def error_figures(self) -> list[Figure]:
        return [figure for figure in self.figures if figure.is_error]

    @property
    def has_road_rules(self) -> bool:
        return bool(self.class_ranges or self.drop_without_points or self.region_classes)

    @property
    def is_ranked(self) -> bool:
        """Whether the headline rests on the order of the scores."""
        return self.bands[0].pairing == "greedy"

    @property
    def attributes(self) -> list[str]:
        """What the bands need of the truth, beyond its shapes."""
        names = (each.attribute for band in self.bands for each in band.where)
        return [name for name in dict.fromkeys(names) if name not in MEASURED]
