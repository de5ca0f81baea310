"""What the user has said about the two sides."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from apmeter.data.columns import Images, Key
from apmeter.join.image_index import ImageIndex
from apmeter.spelling import option


@dataclass(frozen=True)
class ClassList:
    """What each class number means, from a file such as classes.txt, data.yaml or meta_det.mat."""

    source: str
    names: Sequence[str]
    numbers: Sequence[int] | None = None
    """None where the list only gives an order."""
    codes: Sequence[str] | None = None
    """The ids that annotations use in place of names: ImageNet's WordNet ids, Open Images' label names."""


@dataclass(frozen=True)
class ImageList:
    """The images to score."""

    source: str
    images: Images
    numbers: Sequence[int] | None = None
    """ImageNet's indices, which become the images' ids."""


@dataclass(frozen=True)
class Exclusions:
    """Image and class pairs to leave out of the score."""

    source: str
    images: Sequence[Key]
    classes: Sequence[Key]


@dataclass(frozen=True, eq=False, repr=False)
class Hints:
    """What the user has said about the two sides, read from the options' files."""

    images: ImageList | None = None
    sizes: Images | None = None
    classes: ClassList | None = None
    truth_classes: ClassList | None = None
    pred_classes: ClassList | None = None
    exclude: Exclusions | None = None
    class_offset: int = 0
    class_order: str | None = None
    image_key: str | None = None
    class_key: str | None = None
    unknown_images: str | None = None
    as_is: bool = False
    class_agnostic: bool = False
    image_offset: int = 0
    image_order: str | None = None
    unpredicted_images: str | None = None
    class_map: tuple[tuple[str, str], ...] = ()
    only_classes: tuple[str, ...] = ()

    @cached_property
    def size_index(self) -> ImageIndex | None:
        return ImageIndex(self.sizes, option("image_sizes")) if self.sizes else None
