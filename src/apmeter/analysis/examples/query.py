"""What to look for, and what is found."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, TypeAlias

from apmeter.base.arrays import Counts, Indices
from apmeter.data.columns import Key

if TYPE_CHECKING:
    from apmeter.analysis.examples.finder import AtScore

ExampleSide: TypeAlias = Literal["detection", "object"]
Rectangle: TypeAlias = tuple[float, float, float, float]
"""Left, top, right and bottom."""

BACKGROUND = -1
"""In a cell of the confusion matrix."""
VERDICTS = {
    "mistakes": ("FP", "FN"),
    **{verdict: (verdict,) for verdict in ("FP", "FN", "TP", "ignored")},
    "all": ("FP", "FN", "TP", "ignored"),
}


@dataclass(frozen=True, eq=False)
class ExampleQuery:
    """An example must fit every field that is given. Classes and images go by their positions."""

    label: int | None = None
    verdict: str | None = None
    """One of `VERDICTS`. By default, all that `error`, `cell` or `scores` stand for, or else the mistakes."""
    error: str | None = None
    """A key of `errors().overall`."""
    cell: tuple[int, int] | None = None
    """The true class and the predicted one."""
    missing_labels: bool = False
    scores: tuple[float, float] | None = None
    """A stretch of the curve: the detections from the one score to the other, kept or not."""
    images: Sequence[int] | Indices | Counts | None = None
    objects: Sequence[int] | Indices | Counts | None = None
    """Rows of the truth. The detections that have one as their partner come too."""
    found_by: "AtScore | None" = None
    """Another model: only the objects that it finds."""

    @property
    def verdicts_name(self) -> str:
        is_implied = any(field is not None for field in (self.error, self.cell, self.scores))
        return self.verdict or ("all" if is_implied else "mistakes")


@dataclass(frozen=True)
class ExamplePartner:
    """The shape that an example was matched to, or else the one that its reason is about."""

    side: ExampleSide
    row: int
    class_name: str
    score: float | None
    box: Rectangle
    is_matched: bool


@dataclass(frozen=True)
class Example:
    side: ExampleSide
    row: int
    """In the scene."""
    input_row: int
    """In its file."""
    image: int
    image_name: str
    image_id: Key
    label: int
    class_name: str
    score: float | None
    verdict: str
    reason: str
    error: str | None
    iou: float | None
    """With the partner, by the protocol's measure."""
    box: Rectangle
    partner: ExamplePartner | None


@dataclass(frozen=True)
class ExamplePage:
    total: int
    offset: int
    examples: list[Example]
