"""What every reader is asked for."""

from dataclasses import dataclass, field
from typing import Literal, TypeAlias, cast

from apmeter.data.columns import BoxFormat, Objects
from apmeter.errors import InputError
from apmeter.options import BOX_FORMATS, COORDINATES, Options

Side: TypeAlias = Literal["truth", "predictions"]


@dataclass(frozen=True)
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

    @property
    def is_truth(self) -> bool:
        return self.side == "truth"

    def flag(self, name: str) -> str:
        """This side's spelling of a per-side option, for messages: --pred-format for "format"."""
        return f"--{'truth' if self.is_truth else 'pred'}-{name}"

    @property
    def forced_format(self) -> str | None:
        return self.options.get("truth_format") if self.is_truth else self.options.get("pred_format")

    @property
    def forced_box_format(self) -> BoxFormat | None:
        """The layout that overrides whatever the format says."""
        given = self.options.get("truth_box_format") if self.is_truth else self.options.get("pred_box_format")
        return cast(BoxFormat | None, one_of(given, BOX_FORMATS, self.flag("box-format")))

    @property
    def box_format(self) -> BoxFormat | None:
        """The user's layout for a format that leaves it open."""
        shared = one_of(self.options.get("box_format"), BOX_FORMATS, "--box-format")
        return self.forced_box_format or cast(BoxFormat | None, shared)

    @property
    def normalised(self) -> bool | None:
        """Whether the user says that the coordinates are fractions of the image; None if unsaid."""
        if self.scale is not None:
            return False
        options = self.options
        given = options.get("truth_coordinates") if self.is_truth else options.get("pred_coordinates")
        unit = one_of(given and given.replace("z", "s"), COORDINATES, self.flag("coordinates"))
        return None if unit is None else unit == "normalised"

    @property
    def scale(self) -> float | None:
        """The number that stands for an image's whole width or height, if the user gives one."""
        scale = None if self.is_truth else self.options.get("pred_scale")
        if scale is not None and not 0 < scale < float("inf"):
            raise InputError(f"--pred-scale must be above 0, such as 640 or 1000, not {scale}.", "bad-option")
        return scale


def one_of(value: str | None, choices: tuple[str, ...], option: str) -> str | None:
    """An option's value, checked, since Python callers don't pass through the command line's parser."""
    if value is not None and value not in choices:
        raise InputError(f"{option} can't be {value!r}. Choose from {', '.join(choices)}.", "bad-option")
    return value
