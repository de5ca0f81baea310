"""Turns apmeter's values into plain dicts and arrays, and back."""

import sys
from dataclasses import fields, is_dataclass
from importlib import import_module
from typing import Any

from apmeter.errors import InputError
from apmeter.stored.format_1 import OldModules, upgraded

VERSION = 2
"""Every release must open those of all earlier ones. A new field with a default needs no new version."""
KIND = "apmeter kind"
KINDS = {
    "errors": "Notice",
    "protocols.rules": "Protocol Band Range Figure Integration",
    "data.columns": "Images Classes Marks Objects Scene",
    "data.masks.column": "Masks",
    "data.pieces": "TracedObjects",
    "join.hints": "Hints ImageList Exclusions ClassList",
    "formats.arrays.reader": "ListedImages",
    "engine.match_table": "MatchTable",
    "engine.packed_table": "PackedTable",
    "engine.integration": "ClassScores",
    "batches.state": "Tally Part Stacked",
    "formats.arrays.stacks": "Stack",
    "integrations.torchmetrics_ious": "OverlapLog",
}
"""Where each stored class is now. Its name, and its fields' names, are part of the format."""
_MODULE_OF = {kind: f"apmeter.{module}" for module, kinds in KINDS.items() for kind in kinds.split()}

sys.meta_path.append(OldModules())  # A pickle names Evaluator, Result or the metric before any other class.


def to_state(values: dict[str, Any]) -> dict[str, Any]:
    return {"version": VERSION, **_plain(values)}


def from_state(state: dict[str, Any]) -> dict[str, Any]:
    version = state.get("version", 1)
    if version > VERSION:
        raise InputError(
            f"This was saved by a later apmeter, in format {version}; this one reads up to {VERSION}. "
            "Upgrade apmeter.",
            "newer-format",
        )
    values = {name: value for name, value in state.items() if name != "version"}
    return dict(_revived(_plain(upgraded(values)) if version == 1 else values))


def _plain(value: Any) -> Any:
    if is_dataclass(value):
        kind = next(base for base in type(value).__mro__ if base.__name__ in _MODULE_OF)
        known = (field.name for field in fields(kind) if hasattr(value, field.name))
        return {KIND: kind.__name__, **{name: _plain(getattr(value, name)) for name in known}}
    return _within(value, _plain)


def _revived(value: Any) -> Any:
    value = _within(value, _revived)
    if type(value) is dict and (kind := value.pop(KIND, None)):
        return getattr(import_module(_MODULE_OF[kind]), kind)(**value)
    return value


def _within(value: Any, convert: Any) -> Any:
    if type(value) is dict:
        return {key: convert(each) for key, each in value.items()}
    # Long lists of ids and names are plain already.
    if type(value) in (list, tuple) and value and not isinstance(value[0], int | str):
        return type(value)(map(convert, value))
    return value
