"""Open Images' class hierarchy: a JSON tree of `LabelName` and `Subcategory`."""

from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from typing import Any

from apmeter.base.phrases import examples, quoted
from apmeter.data.columns import Key, as_key
from apmeter.errors import InputError
from apmeter.parsing.files import read_json

MOST_LEVELS = 32


def read_hierarchy(path: str) -> dict[Key, set[Key]]:
    """Each class's ancestors. It may stand in several places. The root is no class, and `Part` no kind."""
    root = read_json(path)
    if not (isinstance(root, dict) and root.get("Subcategory")):
        raise _bad(path, "it must be one object with a LabelName and a Subcategory list")
    ancestors: dict[Key, set[Key]] = {}
    for name, above in _walk(root, (), path):
        ancestors.setdefault(name, set()).update(above)
    try:
        TopologicalSorter(ancestors).prepare()
    except CycleError as error:
        cycle = error.args[1]
        through = f", through {examples(cycle[1:-1], 5)}" if len(cycle) > 2 else ""
        raise _bad(path, f"it has a cycle: {quoted(cycle[0])} is a kind of itself{through}") from None
    return ancestors


def _walk(node: dict[str, Any], lineage: tuple[Key, ...], path: str) -> Iterator[tuple[Key, tuple[Key, ...]]]:
    """Each class under a node, with the classes above it."""
    children = node.get("Subcategory") or []
    where = f"under {quoted(lineage[-1])}" if lineage else "under the root"
    if not isinstance(children, list):
        raise _bad(path, f"the Subcategory {where} is not a list")
    if children and len(lineage) == MOST_LEVELS:
        raise _bad(path, f"it has more than {MOST_LEVELS} levels")
    for child in children:
        if not (isinstance(child, dict) and isinstance(child.get("LabelName"), str | int)):
            raise _bad(path, f"an entry {where} has no LabelName")
        name = as_key(child["LabelName"])
        yield name, lineage
        yield from _walk(child, (*lineage, name), path)


def _bad(path: str, fault: str) -> InputError:
    return InputError(f"{path} is no class hierarchy: {fault}. Correct the file.", "bad-hierarchy")
