"""What every reader is asked for."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import cached_property
from math import inf
from numbers import Real
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, cast

from apmeter.base.geometries import GEOMETRIES, ShapeKind
from apmeter.data.columns import BoxFormat, Frame, Objects
from apmeter.data.layouts import LAYOUTS, Layout
from apmeter.errors import InputError
from apmeter.options import BOX_FORMATS, COORDINATES, FRAMES, Options
from apmeter.parsing.files import Folders
from apmeter.spelling import option

if TYPE_CHECKING:
    from apmeter.formats.table.chosen_columns import ChosenColumns

Side: TypeAlias = Literal["truth", "predictions"]


@dataclass(frozen=True, eq=False, repr=False)
class Request:
    """One side to read. A reader may skip the geometry that `iou_type` doesn't use."""

    side: Side = "truth"
    iou_type: str = "bbox"
    options: Options = field(default_factory=Options)
    threads: int = 1
    truth: Objects | None = None
    """For reading predictions: the truth, if it is read already."""
    likely_split: str | None = None
    """For reading the truth: the split that the predictions' file names give."""
    folders: Folders = field(default_factory=Folders)
    more_columns: tuple[str, ...] = ()
    """Those of `Objects` that the protocol uses where a side has them, besides its own shapes."""

    @property
    def is_truth(self) -> bool:
        return self.side == "truth"

    @property
    def shape(self) -> ShapeKind:
        return GEOMETRIES[self.iou_type]

    @property
    def attributes(self) -> Sequence[str]:
        names = (self.options.get("keep_attributes") or ()) if self.is_truth else ()
        return [names] if isinstance(names, str) else list(dict.fromkeys(names))

    def reading(self) -> AbstractContextManager[None]:
        """Around any step that opens files."""
        return self.folders.reading(self.options.get("encoding"))

    def wants(self, column: str) -> bool:
        return self.shape.column == column or column in self.more_columns

    def own(self, name: str) -> str:
        """This side's name of a per-side option: pred_format for "format"."""
        return f"{'truth' if self.is_truth else 'pred'}_{name}"

    def flag(self, name: str, value: object = ...) -> str:
        """That option, for messages."""
        return option(self.own(name), value)

    def given(self, name: str) -> Any:
        return self.options.get(self.own(name))

    @property
    def forced_format(self) -> str | None:
        return cast(str | None, self.given("format"))

    @property
    def columns(self) -> "ChosenColumns | None":
        """This side's own option, or else the one for both sides."""
        name = "columns" if self.given("columns") is None else self.own("columns")
        given: Any = self.options.get(name)
        if given is None:
            return None
        from apmeter.formats.table.chosen_columns import parse_columns

        return parse_columns(given, name)

    @property
    def named_columns(self) -> dict[str, str]:
        return chosen.by_name if (chosen := self.columns) else {}

    @property
    def forced_box_format(self) -> BoxFormat | None:
        """The layout that overrides whatever the format says."""
        return None if self.forced_layout is None else self.forced_layout.base

    @property
    def forced_layout(self) -> Layout | None:
        if (name := self.given("box_format")) is not None and name not in LAYOUTS:
            raise InputError(
                f"{self.flag('box_format')} can't be {name!r}. Choose from {', '.join(BOX_FORMATS)}, or give "
                "the numbers in another order: yxyx, xxyy, yxhw, or lbrt for left, bottom, right, top.",
                "bad-option",
            )
        return LAYOUTS.get(name)

    @cached_property
    def box_format(self) -> BoxFormat | None:
        """The user's layout for a format that leaves it open."""
        shared = one_of(self.options.get("box_format"), BOX_FORMATS, option("box_format"))
        return self.forced_box_format or cast(BoxFormat | None, shared)

    @property
    def normalised(self) -> bool | None:
        """Whether the user says that the coordinates are fractions of the image; None if unsaid."""
        if self.frame is not None:
            return False
        given = self.given("coordinates")
        unit = one_of(given and given.replace("z", "s"), COORDINATES, self.flag("coordinates"))
        return None if unit is None else unit == "normalised"

    @property
    def frame(self) -> Frame | None:
        """What the user says that the predicted coordinates refer to."""
        if not (kinds := [kind for kind in FRAMES if self.given(kind) is not None]):
            return None
        value = self.given(kinds[0])
        sides = [value] * 2 if isinstance(value, Real) else list(value)
        if len(kinds) > 1 or (kinds[0] == "letterbox" and self.wants("masks")):
            other = self.flag(kinds[1]) if kinds[1:] else "masks"
            raise InputError(f"{self.flag(kinds[0])} can't be used with {other}.", "bad-option")
        if len(sides) != 2 or not all(isinstance(side, Real) and 0 < float(side) < inf for side in sides):
            raise InputError(
                f"{self.flag(kinds[0])} must be above 0, such as 640, not {value}.", "bad-option"
            )
        return Frame(kinds[0], *map(float, sides))


def one_of(value: str | None, choices: tuple[str, ...], option: str) -> str | None:
    """An option's value, checked, since Python callers don't pass through the command line's parser."""
    if value is not None and value not in choices:
        raise InputError(f"{option} can't be {value!r}. Choose from {', '.join(choices)}.", "bad-option")
    return value
