"""Slices by an attribute, and the worst of all slices, in words and tables."""

from math import isnan
from typing import Any

from apmeter.analysis.measures.hits import class_mean
from apmeter.analysis.slices.shares import FEWEST_IMAGES
from apmeter.analysis.slices.slicing import Slicing
from apmeter.analysis.slices.values import name_of
from apmeter.analysis.slices.worst import WorstSlices
from apmeter.analysis.subsets import Scored
from apmeter.base.output import refuse_overwriting
from apmeter.base.phrases import counted
from apmeter.data.attributes import AttributeTable
from apmeter.engine.evaluation import Evaluation
from apmeter.options import PathLike
from apmeter.present.blocks import Cell, TextTable
from apmeter.present.shown import Shown, paragraph, provenance
from apmeter.present.slices.listed import few_objects, figures_of, object_count
from apmeter.present.summary import notice_lines

WHOLE = "(all)"
MOST_FIGURES = 6
SHARED_FALSE_POSITIVES = (
    "A detection that matches nothing is wrong in every slice, which costs a small slice more precision. "
    "Compare the slices by their recall."
)


class _WithAttributes(Shown):
    attribute_table: AttributeTable

    def _provenance(self, whole: Evaluation) -> dict[str, Any]:
        data = provenance(whole)
        return data | {"notices": data["notices"] + [each.to_dict() for each in self.attribute_table.notices]}

    def _write(self, path: PathLike | None, content: str | bytes, encoding: str = "utf-8") -> None:
        if path is not None:
            refuse_overwriting(path, [self.attribute_table.source])
        super()._write(path, content, encoding)


class ShownSlices(Slicing[Scored], _WithAttributes):
    """A mapping from each value, or each bin's name, to its result. Those without a value are under None."""

    def blocks(self) -> list[str | TextTable]:
        name, meaning = self.attribute.name, self.attribute.meaning
        title = f"{self.level.capitalize()} by {name}" + f" ({meaning})" * bool(meaning)
        defined = [each for each in self._names() if not isnan(self.whole.metrics[each])]
        if self.whole.protocol.truth_first:  # Each overlap at the headline's level comes first.
            level = self._names()[0].rpartition("_")[2]
            defined.sort(key=lambda each: not each.endswith(level))
        return [
            paragraph(title + ", with the others ignored" * (self.level == "objects")),
            self._table(defined[:MOST_FIGURES]),
            paragraph(SHARED_FALSE_POSITIVES) if self._shares_false_positives() else "",
            few_objects({name_of(value): part for value, part in self.items()}),
            notice_lines(self.attribute_table.notices),
        ]

    def _shares_false_positives(self) -> bool:
        return self.level == "objects" and self.attribute.of_detections is None

    def tables(self) -> list[TextTable]:
        names = self._names()
        classes: list[list[Cell]] = [
            [name_of(value), name, each.truth_count, each.ap]
            for value, part in self.items()
            for name, each in part.per_class.items()
            if each.truth_count
        ]
        header = (self.attribute.name, "Class", "Objects", "AP" if names[0].endswith("AP") else names[0])
        return [self._table(names), TextTable(header, classes, name=f"{self.attribute.name.lower()}-class")]

    def _names(self) -> list[str]:
        return list(next(iter(self.values()), self.whole).metrics)

    def _table(self, names: list[str]) -> TextTable:
        counts_images = self.level == "images"
        needs_recall = self._shares_false_positives() or self.whole.protocol.truth_first
        adds_recall = needs_recall and not any(
            figure.measure == "recall" for figure in self.whole.protocol.figures
        )

        def row(name: str, part: Evaluation) -> list[Cell]:
            amounts = [part.image_count] * counts_images + [object_count(part)]
            recall = [class_mean(each.recall for each in part.per_class.values())] if adds_recall else []
            return [name, *amounts, *(part.metrics[each] for each in names), *recall]

        header = (self.attribute.name, *["Images"] * counts_images, "Objects", *names, *["AR"] * adds_recall)
        rows = [row(name_of(value), part) for value, part in self.items()]
        return TextTable(header, rows, total=row(WHOLE, self.whole))

    def _data(self) -> dict[str, Any]:
        slices = [{"value": value, **figures_of(part)} for value, part in self.items()]
        return {
            "attribute": self.attribute.name,
            "of": self.level,
            "slices": slices,
            **self._provenance(self.whole),
        }


class ShownWorstSlices(WorstSlices[Scored], _WithAttributes):
    """`slices` has those that chance doesn't explain, each with its `result` and its `figure`'s interval."""

    def blocks(self) -> list[str | TextTable]:
        tried = counted(sum(self.tried.values()), "slice")
        attributes = "; ".join(
            f"{level} by {', '.join(names)}"
            for level in ("images", "objects")
            if (names := [name for (own, name), count in self.tried.items() if count and own == level])
        )
        if not attributes:
            verdict = (
                f"No slice has objects in {FEWEST_IMAGES} images, and as many outside it, so none was tried."
            )
        elif not self.slices:
            verdict = f"None of {tried} does worse than chance explains. Tried: {attributes}."
        else:
            verdict = (
                f"Worse than chance explains: {self.weak_count:,} of {tried}"
                + f", of which the worst {len(self.slices)} are listed" * (len(self.slices) < self.weak_count)
                + f". Tried: {attributes}. p is corrected for the number tried. "
                + f"Low and High are {self.plan.confidence * 100:g}% intervals from resampling the images."
            )
        return [*self.tables(), paragraph(verdict), notice_lines(self.attribute_table.notices)]

    def tables(self) -> list[TextTable]:
        rows: list[list[Cell]] = [
            [
                each.level,
                each.attribute,
                name_of(each.value),
                object_count(each.result),
                *vars(each.figure).values(),
                each.p,
            ]
            for each in self.slices
        ]
        header = ("Of", "Attribute", "Value", "Objects", self.figure_name, "Low", "High", "p")
        total = (
            WHOLE,
            None,
            None,
            object_count(self.whole),
            self.whole.metrics[self.figure_name],
            None,
            None,
            None,
        )
        return [TextTable(header, rows, name="slice", total=total)]

    def _data(self) -> dict[str, Any]:
        slices = [
            {"of": each.level, "attribute": each.attribute, "value": each.value, "p": each.p}
            | {"objects": object_count(each.result), "figure": vars(each.figure)}
            for each in self.slices
        ]
        tried = [
            {"of": level, "attribute": name, "slices": count} for (level, name), count in self.tried.items()
        ]
        found = {
            "figure_name": self.figure_name,
            "overall": self.whole.metrics[self.figure_name],
            "worst_slices": slices,
            "weak_count": self.weak_count,
            "tried": tried,
        }
        return self.plan.settings() | found | self._provenance(self.whole)
