"""A box as both the tables and a submission write it: a translation, a size and a rotation."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

from apmeter.base.arrays import Flags, Floats, Indices
from apmeter.base.phrases import counted, examples, quoted
from apmeter.data.validate import not_finite
from apmeter.errors import InputError
from apmeter.formats.request import Request
from apmeter.parsing.json.fields import Field, FieldKind
from apmeter.parsing.keys import Keys
from apmeter.spelling import option

BOX_FIELDS = [
    Field("translation", FieldKind.VECTOR, 3, required=True),
    Field("size", FieldKind.VECTOR, 3, required=True),
    Field("rotation", FieldKind.VECTOR, 4, required=True),
]

Where: TypeAlias = Callable[[int], str]
"""Names a row, for messages."""


def require_cuboids(source: str, request: Request) -> None:
    if not request.shape.is_cuboid:
        raise InputError(
            f"{source} is nuScenes data, which has only 3D boxes. For the benchmark's figures, pass "
            f"{option('protocol', 'nuscenes')}.",
            "missing-geometry",
        )


def cuboids_of(translation: Floats, size: Floats, rotation: Floats, where: Where) -> Floats:
    """The size is width, length and height. The heading is where the rotation sends the x axis."""
    for name, column in (("translation", translation), ("size", size), ("rotation", rotation)):
        refuse(not_finite(column), where, f"its {name} is missing, NaN or infinite", "not-finite")
    if size.min(initial=1) <= 0:
        refuse(size.min(axis=1) <= 0, where, "its size has a side of zero or less", "bad-cuboid")
    w, x, y, z = rotation.T
    ahead, aside = w * w + x * x - y * y - z * z, 2 * (x * y + w * z)
    refuse((ahead == 0) & (aside == 0), where, "its rotation gives no heading", "bad-cuboid")
    return np.column_stack([translation, size[:, 1], size[:, 0], size[:, 2], np.arctan2(aside, ahead)])


def places_among(known: Sequence[str], keys: Keys, noun: str, where: Where, code: str) -> Indices:
    """Each row's position in a list that must hold its value, in any letter case."""
    names = (str(key).strip().lower() for key in keys.values)
    places = np.array([known.index(name) if name in known else -1 for name in names], np.int32)[keys.codes]
    if (is_unknown := places < 0).any():
        value = quoted(keys.values[keys.codes[is_unknown.argmax()]])
        refuse(is_unknown, where, f"{value} is no {noun} of nuScenes ({examples(known, len(known))})", code)
    return places


def refuse(bad: Flags | None, where: Where, fault: str, code: str = "bad-record") -> None:
    if bad is not None and bad.any():
        raise InputError(
            f"{where(int(bad.argmax()))}: {fault}. This affects {counted(int(bad.sum()), 'record')} of "
            f"{len(bad):,}. Correct or remove them.",
            code,
        )
