"""One side of an evaluation, truth or predictions, as frozen columns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple, Self, TypeAlias

import numpy as np

from apmeter.base.arrays import Bytes, Counts, Flags, Floats, Indices, Records
from apmeter.data.masks.column import Masks
from apmeter.errors import InputError, Notice

Key: TypeAlias = int | str
BoxFormat: TypeAlias = Literal["xyxy", "xywh", "cxcywh"]

MOST_ID_BITS = 14_000
"""Python won't turn a number of over 4,300 digits into text, or back."""


def too_long_id(what: str) -> InputError:
    return InputError(
        f"{what} is a number of thousands of digits. Shorten it, or give it as text.", "too-large"
    )


def as_key(value: object) -> Key:
    """One spelling for an id: 1, 1.0 and "1" are all 1. Other text, "001" too, stays text."""
    if isinstance(value, str):
        is_number = value.isascii() and value.removeprefix("-").isdigit() and len(value) < 40
        return int(value) if is_number and str(int(value)) == value else value
    if isinstance(value, int | np.integer):
        if int(value).bit_length() > MOST_ID_BITS:
            raise too_long_id("An id")
        return int(value)
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return int(value)
    return str(value)


@dataclass(frozen=True, eq=False)
class Images:
    """A list of images. In a `Scene` its order is the one that breaks score ties."""

    ids: Sequence[Key]
    names: Sequence[str] | None = None
    """File names, where the format has them beside the ids."""
    sizes: Floats | None = None
    """(images, 2): width and height, NaN where unknown."""
    complete: bool = True
    """False where the format leaves out images that hold nothing, as a table or a folder of labels does."""
    attributes: Records | None = None
    other_splits: Sequence["Images"] = ()
    """Those that the same file has in splits that weren't asked for."""
    viewpoints: Floats | None = None
    """(images, 2): x and y of the car, where 3D boxes are in the world's frame. NaN where unknown."""

    def __len__(self) -> int:
        return len(self.ids)

    def name(self, index: int) -> str:
        return (self.names[index] if self.names else "") or str(self.ids[index])


@dataclass(frozen=True, eq=False)
class Classes:
    """A list of classes. Where a format has only names, they are the ids too."""

    ids: Sequence[Key]
    names: Sequence[str] | None = None
    frequency: Sequence[str] | None = None
    """LVIS: "r", "c" or "f" for each class; "" where unknown."""
    first_index: int | None = None
    """For ids that are places in a model's list of classes, the first: 0 for YOLO, 1 for ImageNet."""
    may_count_from_one: bool = False
    """Whether they are the numbers in a list of results, where tools differ on which is the first."""

    def __len__(self) -> int:
        return len(self.ids)

    def name(self, index: int) -> str:
        return (self.names[index] if self.names else "") or str(self.ids[index])

    def among(self, names: Sequence[str]) -> Flags:
        """Which classes have one of these lower-case names, in any letter case."""
        return np.array([self.name(label).casefold() in names for label in range(len(self))], np.bool_)


class Frame(NamedTuple):
    """What a model's coordinates refer to, if not to the image itself. Each kind is an option's name."""

    kind: str
    """The image was stretched to the size ("scale"), fitted into it in the middle ("letterbox") or in the
    corner ("longest_side"), or multiplied by it ("zoom")."""
    width: float
    height: float


class Mark:
    """What the truth says of one class in one image, as bits."""

    VERIFIED = 1
    """Someone looked for it: LVIS's negative classes, Open Images' image-level labels."""
    INCOMPLETE = 2
    """Not every instance is labelled: LVIS's not-exhaustive classes."""
    EXCLUDED = 4
    """Left out of the score: ImageNet's blacklist."""
    INHERITED = 8
    """The statement follows from the class hierarchy."""
    REMOVED = 16
    """Of one detection: left out, and taking no place under a cap."""


@dataclass(frozen=True, eq=False, repr=False)
class Marks:
    """Statements about image and class pairs. A pair may repeat; its bits add up."""

    image: Indices
    label: Indices
    bits: Bytes


@dataclass(frozen=True, eq=False, repr=False)
class Objects:
    """Truth or predictions, one row an object, in file order. A column that the source lacks is None.

    Arrays are C-contiguous, and nothing writes to them once they are here.
    """

    source: str
    """The file or argument that the rows came from, for messages."""
    images: Images
    classes: Classes
    image: Indices
    """Each row's position in `images`."""
    label: Indices
    """Each row's position in `classes`."""
    boxes: Floats | None = None
    """(rows, 4), as given: converting would change an IoU's last bit. A row without a box is NaN."""
    box_format: BoxFormat = "xywh"
    boxes_are_bounds: bool = False
    """Whether the boxes of YOLO text were put around its polygons."""
    normalised: bool = False
    """Whether coordinates are fractions of the image's size."""
    score: Floats | None = None
    area: Floats | None = None
    """The stated area, for the size bands; NaN where a row has none."""
    crowd: Flags | None = None
    """COCO's `iscrowd`, and Open Images' group-of."""
    difficult: Flags | None = None
    ignore: Flags | None = None
    region: Flags | None = None
    """Ignore regions that belong to no class. Their `label` is any valid one, and is never scored."""
    inherited: Flags | None = None
    """Truth that repeats another row under a parent class of the hierarchy."""
    masks: Masks | None = None
    keypoints: Floats | None = None
    """(rows, keypoints, 3) with x, y and visibility. Predictions may have (rows, keypoints, 2)."""
    keypoint_count: Floats | None = None
    """COCO's `num_keypoints`; NaN where a row has none."""
    has_visibility: bool = True
    """False where the file gives each keypoint two numbers, and the reader has made up the third."""
    sigmas: tuple[float, ...] = ()
    """The keypoints' sigmas, where the data set states them."""
    repeated: Flags | None = None
    """YOLO labels that repeat an earlier one of their image."""
    overshoot: Floats | None = None
    """How far each YOLO label lies outside 0 to 1. Infinity stands for another fault."""
    corners: Floats | None = None
    """(rows, 8): x and y of an oriented box's four corners, in order around it."""
    marks: Marks | None = None
    notices: tuple[Notice, ...] = ()
    attributes: Records | None = None
    is_oriented: bool = False
    """Whether its file holds only oriented boxes, even if they were read for their upright bounds."""
    frame: Frame | None = None
    """Until the join, which knows the images' sizes."""
    written_layout: str = ""
    """The order of the box's numbers in the file, if they were put into that of `box_format`."""
    open_layouts: tuple[tuple[BoxFormat, ...], tuple[BoxFormat, ...]] | None = None
    """Until a table's unit and layout are settled: the layouts that pixels, and fractions, could be in."""
    input_row: Indices | None = None
    """Each row's place among the input's records, from 0, once some have been left out or moved."""
    cuboids: Floats | None = None
    """(rows, 7): 3D boxes, as `data.cuboids` lays them out. A row without one is NaN."""
    rotation: Floats | None = None
    """(rows, 4): the whole rotation of the truth's 3D boxes, as quaternions w, x, y, z."""
    velocity: Floats | None = None
    """(rows, 2): along x and y; NaN where unknown."""
    state: Indices | None = None
    """Such as parked or moving, as a position in nuScenes' list of attributes. 0 is none."""
    point_count: Floats | None = None
    """The lidar and radar points in a 3D box; NaN where unknown."""
    meta: Any = None
    """What a submission says of itself."""
    skeletons: dict[str, Any] | None = None
    """Each class's list of bones, by its name, as the file has it. They are only drawn."""
    picture_paths: Sequence[str] = ()
    """Where a framework has read the images' pictures. No file's text gets here."""
    cuboid_format: str = ""
    """How they were written, if an option can say otherwise."""
    alpha: Floats | None = None
    """KITTI's observation angle, in radians. NaN or -10 where a row has none."""

    def __len__(self) -> int:
        return len(self.image)

    def take(self, rows: Indices | Counts | Flags) -> Self:
        """The chosen rows, with the same lists of images and classes."""
        columns: dict[str, Any] = {
            name: column[rows]
            for name, column in vars(self).items()
            if isinstance(column, np.ndarray | Masks)
        }
        if self.input_row is None:
            columns["input_row"] = (np.flatnonzero(rows) if rows.dtype == bool else rows).astype(np.int32)
        return replace(self, **columns)

    def describe(self, row: int) -> str:
        """Name a row so that a user can find it."""
        image, label = self.images.name(self.image[row]), self.classes.name(self.label[row])
        return f"{self.source}, record {row + 1} (image {image}, class {label})"


@dataclass(frozen=True, eq=False, repr=False)
class Scene:
    """Both sides, joined: they share one list of images, one list of classes and one unit."""

    truth: Objects
    predictions: Objects
    notices: tuple[Notice, ...] = ()
    joined: str = ""
    """How the images and classes were paired, in words."""
    predicted: Flags | None = None
    """The images that the predictions list, if it is suspicious that they leave out the rest."""

    @property
    def images(self) -> Images:
        return self.truth.images

    @property
    def classes(self) -> Classes:
        return self.truth.classes
