"""Chooses one of a data set's training, validation and test parts."""

import re
from collections.abc import Sequence

from apmeter.base.phrases import examples, quoted
from apmeter.errors import InputError, Notice
from apmeter.formats.request import Request
from apmeter.spelling import option

SPLITS = {"val": "val", "valid": "val", "validation": "val", "test": "test", "train": "train"}
"""Each spelling's split."""


def split_called(name: str) -> str | None:
    return SPLITS.get(re.sub(r"20\d\d$", "", name.lower()))


def choose_split(present: Sequence[str], source: str, request: Request) -> tuple[str, tuple[Notice, ...]]:
    """The user's split, or the only one, or else the validation split, as YOLO's own tools choose."""
    asked = request.options.get("split")
    if asked is None and len(present) == 1:
        return present[0], ()
    wanted = asked or "val"
    found = [name for name in present if name == wanted] or [
        name for name in present if split_called(name) == SPLITS.get(wanted.lower(), "")
    ]
    if len(found) != 1:
        raise InputError(
            f"{source} has {'more than one' if found else 'no'} {quoted(wanted)} split. "
            f"Pass {option('split')} with one that it has: {examples(present, 10)}.",
            "need-split",
        )
    message = (
        f"Read the {found[0]} split of {source}, which has {examples(present, 10)}. See {option('split')}."
    )
    return found[0], () if asked else (Notice("split-chosen", message),)


def split_folders(folder: str, request: Request) -> list[str]:
    """The subfolders that are splits."""
    inner = request.folders.inside(folder)[1]
    splits = list(filter(split_called, inner))
    is_a_class = splits == ["train"] and len(inner) > 1  # As in bus/, car/ and train/.
    return [] if is_a_class else splits
