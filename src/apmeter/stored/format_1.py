"""Opens pickles of format 1, which name classes by the modules that they were in."""

from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

MOVED = {
    "apmeter.data.join": "join.hints",
    "apmeter.data.pair_classes": "join.hints",
    "apmeter.formats.memory": "formats.arrays.reader",
    "apmeter.engine.table": "engine.match_table",
    "apmeter.engine.records": "engine.packed_table",
    "apmeter.streaming": "batches",
    "apmeter.streaming.tally": "batches.state",
    "apmeter.integrations.overlap_log": "integrations.torchmetrics_ious",
}
"""The module that now has each old one's classes."""
RENAMED = {"Records": "PackedTable"}
CACHED = ("metrics", "per_class", "precision", "ranking", "_class_values")


class OldModules:
    """The last finder that Python asks, so it serves only what the source tree no longer has."""

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        return ModuleSpec(name, self, is_package=True) if name in MOVED else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        present = import_module(f"apmeter.{MOVED[module.__name__]}")
        vars(module)["__getattr__"] = lambda name: getattr(present, RENAMED.get(name) or name)


def upgraded(values: dict[str, Any]) -> dict[str, Any]:
    """The state of an `Evaluator`, a `Result` or the metric, as format 2 has it."""
    if "tally" in values:  # It knew only the truth's id for each image.
        tally = values["tally"]
        tally.given = {key: (key, 1) for key in tally.object_counts} if values["truth"] is not None else {}
        return {**values, "tally": None, "tallies": [tally], "is_default": False}
    # A result's analyses were cached with it.
    return {name: value for name, value in values.items() if name not in CACHED}
