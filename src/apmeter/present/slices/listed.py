"""Groups of images side by side."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from apmeter.base.phrases import examples
from apmeter.engine.evaluation import Evaluation
from apmeter.errors import Notice
from apmeter.present.blocks import Cell, TextTable
from apmeter.present.shown import Shown, provenance
from apmeter.present.summary import notice_lines, summary_dict
from apmeter.present.uncertainty import class_blocks


@dataclass(frozen=True, eq=False, repr=False)
class Subsets(Shown):
    """Some groups of images beside the whole."""

    whole: Evaluation
    parts: Mapping[str, Evaluation]

    def blocks(self) -> list[str | TextTable]:
        columns = [self.whole, *self.parts.values()]
        names = ("(all)", *self.parts)
        classes: list[list[Cell]] = [
            [name, *(column.per_class[name].ap for column in columns)]
            for name, result in self.whole.per_class.items()
            if result.truth_count
        ]
        figures: list[list[Cell]] = [
            ["Images", *(column.image_count for column in columns)],
            ["Objects", *map(object_count, columns)],
        ]
        for name in self.whole.metrics:
            figures.append([name, *(column.metrics[name] for column in columns)])
        tables = [*class_blocks(("AP of class", *names), classes), TextTable(("Figure", *names), figures)]
        return [*tables, few_objects(self.parts)]

    def _data(self) -> dict[str, Any]:
        subsets = {name: figures_of(part) for name, part in self.parts.items()}
        return {**figures_of(self.whole), "subsets": subsets, **provenance(self.whole)}


def few_objects(parts: Mapping[str, Evaluation]) -> str:
    """KITTI's figure falls with the number of objects, which would pass for a weakness of the model."""
    names = [name for name, part in parts.items() if any(n.code == "too-few-objects" for n in part.notices)]
    message = (
        f"In {examples(names, 8)}, a class has 40 objects or fewer at some level. That holds its figure down "
        "however good the model is, so compare these by their recall."
    )
    return notice_lines([Notice("too-few-objects", message)] * bool(names))


def object_count(part: Evaluation) -> int:
    return int(part.scores.truth_counts[:, 0].sum())


def figures_of(part: Evaluation) -> dict[str, Any]:
    summary = summary_dict(part)
    amounts = {"images": part.image_count, "objects": object_count(part)}
    return amounts | {key: summary[key] for key in ("map", "metrics", "per_class")}
