"""What the options say of a side's 3D boxes. Nothing about them is guessed."""

from typing import Any

from apmeter.base.arrays import Floats
from apmeter.data.cuboid_formats import HOW_TO_STATE, OWN_ORDER, CuboidFormat
from apmeter.errors import InputError
from apmeter.formats.request import Request
from apmeter.spelling import option


def stated_format(request: Request, source: str, usual: str | None = None) -> CuboidFormat:
    """`usual` is that of the file's format, which only this side's own option overrules."""
    if (own := request.given("cuboid_format")) is not None:
        return CuboidFormat.parse(own, request.flag("cuboid_format"))
    if (shared := usual or request.options.get("cuboid_format")) is None:
        raise InputError(
            f"The axes of the 3D boxes in {source} aren't stated, and tools differ on them. Pass "
            f"{option('cuboid_format')}, or {request.flag('cuboid_format')} for this side alone, with "
            f"{HOW_TO_STATE}: {option('cuboid_format', f'{OWN_ORDER},z-up,centre')}.",
            "need-cuboid-format",
        )
    return CuboidFormat.parse(shared, option("cuboid_format"))


def cuboid_columns(numbers: Floats, request: Request, source: str) -> dict[str, Any]:
    """The fields of `Objects` for rows of numbers in the stated format."""
    written = stated_format(request, source)
    if numbers.shape[1] != len(written.order):
        raise InputError(
            f"The 3D boxes in {source} have {numbers.shape[1]} numbers, and {written.order} names "
            f"{len(written.order)}. Cut off any others, such as a velocity, or leave out the r if there "
            "is no heading.",
            "bad-cuboid",
        )
    return {"cuboids": written.converted(numbers), "cuboid_format": str(written)}
