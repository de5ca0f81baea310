"""Models compared: two of them, or many in order."""

import math
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

from apmeter.analysis.at_threshold import AtThreshold
from apmeter.analysis.class_thresholds import GivenScore
from apmeter.analysis.models import Disagreements, best_first
from apmeter.analysis.uncertainty import Comparison, Difference, Resampling
from apmeter.base.phrases import counted
from apmeter.engine.evaluation import Evaluation
from apmeter.errors import Notice
from apmeter.options import PathLike
from apmeter.present.blocks import Cell, TextTable
from apmeter.present.export.column_rows import ColumnRows
from apmeter.present.operating_points import at_score, score_notes
from apmeter.present.shown import Shown, overlap_of, paragraph
from apmeter.present.summary import notice_lines
from apmeter.present.uncertainty import class_blocks, figures_dict, resampling_words
from apmeter.present.verdicts import Verdicts
from apmeter.protocols.unranked import deciding_figure

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


class Models(Shown):
    @abstractmethod
    def _models(self) -> Mapping[str, Evaluation]:
        """By name. The others are set against the first."""

    def evaluations(self) -> list[Evaluation]:
        return list(self._models().values())

    def plot_curves(
        self, path: PathLike | None = None, *, iou: float | None = None, ax: "Axes | None" = None
    ) -> "Figure":
        """Each model's precision-recall curve, as the mean over classes."""
        from apmeter.present.plots.mean_curves import plot_models

        return plot_models(self._lanes(iou), path, ax)

    def _lanes(self, iou: float | None) -> dict[str, AtThreshold]:
        return {name: AtThreshold(result, iou) for name, result in self._models().items()}

    def objects(self, *, score: GivenScore = None, iou: float | None = None) -> Verdicts:
        """The objects that the first model finds and another loses, and the reverse.

        Args:
            score: For all the models. By default each has the one that gives it the best F1.
        """
        lanes = self._lanes(iou)
        found, (first, lane) = Disagreements.of(lanes, score), next(iter(lanes.items()))
        lines = [
            f"Objects that differ from {first} at {at_score(found.scores[first])} and {overlap_of(lane)}:"
        ]
        lines += [
            f"{name}, at {at_score(found.scores[name])}, loses {lost:,} and gains {gained:,}."
            for name, (lost, gained) in found.counts.items()
        ]
        paragraphs = ["\n".join(map(paragraph, lines)), score_notes(found.scores[first])]
        settings = {"scores": found.scores, "iou": lane.iou}
        return Verdicts("objects", ColumnRows(found.columns), paragraphs, self.evaluations(), settings)

    def _notices(self) -> list[tuple[str, Notice]]:
        """Each notice once, with the models that it concerns."""
        concerns: dict[Notice, list[str]] = {}
        for name, result in self._models().items():
            for notice in dict.fromkeys(result.notices):
                concerns.setdefault(notice, []).append(name)
        return [(" and ".join(names), notice) for notice, names in concerns.items()]

    def _notice_lines(self) -> str:
        return notice_lines(
            Notice(notice.code, f"{model}: {notice.message}") for model, notice in self._notices()
        )

    def _provenance(self) -> dict[str, Any]:
        notices = [{"model": model, **notice.to_dict()} for model, notice in self._notices()]
        return {"notices": notices, "signature": self.evaluations()[0].signature}


class ShownComparison(Comparison, Models):
    """Model B minus model A, with an interval, in `map`, `metrics` and `per_class`."""

    def plot(self, path: PathLike | None = None, *, ax: "Axes | None" = None) -> "Figure":
        """Each class's difference, with its interval."""
        from apmeter.present.plots.charts import plot_comparison

        return plot_comparison(self, path, ax)

    def verdict(self) -> str:
        name = deciding_figure(self.a.protocol, self.metrics)
        gap = self.metrics[name]
        figures = f"B - A is {gap.difference:+.4f} {name}, from {gap.low:+.4f} to {gap.high:+.4f}"
        if math.isnan(gap.difference):
            return f"{name} is undefined, so there is nothing to compare."
        if gap.better:
            return f"{gap.better} is better: {figures}."
        return f"These images can't tell the two apart: {figures}."

    def blocks(self) -> list[str | TextTable]:
        def rows(differences: Mapping[str, Difference]) -> list[list[Cell]]:
            return [[name, *vars(gap).values()] for name, gap in differences.items() if not math.isnan(gap.a)]

        columns = ("A", "B", "B - A", "Low", "High", "Better")
        largest_first = dict(sorted(self.per_class.items(), key=lambda item: -abs(item[1].difference)))
        return [
            f"Paired {resampling_words(self.plan)}",
            *class_blocks(("Class", *columns), rows(largest_first)),
            TextTable(("Figure", *columns), rows(self.metrics)),
            self._notice_lines(),
            paragraph(self.verdict()),
        ]

    def _models(self) -> Mapping[str, Evaluation]:
        return {"A": self.a, "B": self.b}

    def _data(self) -> dict[str, Any]:
        return figures_dict(self) | self._provenance()


@dataclass(frozen=True, eq=False, repr=False)
class ShownRanking(Models):
    """Models in order of their headline figure.

    Attributes:
        results: Each model's result by its name, best first.
        comparisons: For each but the best, its comparison (as B) with the best (as A).
    """

    results: dict[str, Evaluation]
    comparisons: dict[str, ShownComparison]

    @classmethod
    def of(cls, models: Mapping[str, Evaluation], plan: Resampling) -> Self:
        best, *rest = order = best_first(models)
        comparisons = ShownComparison.of_each(models[best], [models[name] for name in rest], plan)
        return cls({name: models[name] for name in order}, dict(zip(rest, comparisons, strict=True)))

    @property
    def best(self) -> str:
        return next(iter(self.results))

    def plot(self, path: PathLike | None = None, *, ax: "Axes | None" = None) -> "Figure":
        """The models' mean curves."""
        return self.plot_curves(path, ax=ax)

    def verdict(self) -> str:
        if math.isnan(self.results[self.best].metrics[self._headline()]):
            return f"{self._headline()} is undefined, so there is nothing to compare."
        close = [
            name for name, each in self.comparisons.items() if each.metrics[self._headline()].better != "A"
        ]
        if close:
            return f"{self.best} ranks first, but these images can't tell it from {', '.join(close)}."
        return f"{self.best} is better than each of the others."

    def blocks(self) -> list[str | TextTable]:
        best, results = self.results[self.best], self.results.values()
        ranks: list[list[Cell]] = [[1, self.best, best.metrics[self._headline()], None, None, None, None]]
        for rank, (name, comparison) in enumerate(self.comparisons.items(), 2):
            gap = comparison.metrics[self._headline()]
            ranks.append(
                [
                    rank,
                    name,
                    gap.b,
                    gap.difference,
                    gap.low,
                    gap.high,
                    "yes" if gap.better == "A" else "unclear",
                ]
            )
        classes: list[list[Cell]] = [
            [name, *(result.per_class[name].ap for result in results)]
            for name, found in best.per_class.items()
            if found.truth_count and best.protocol.is_ranked
        ]
        figures: list[list[Cell]] = [
            [name, *(result.metrics[name] for result in results)] for name in best.metrics
        ]
        header = ("Rank", "Model", self._headline(), "Minus best", "Low", "High", "Worse")
        return [
            *class_blocks(("Class", *self.results), classes),
            TextTable(("Figure", *self.results), figures),
            f"{counted(len(results), 'model')}, with paired {resampling_words(self._plan())}",
            TextTable(header, ranks, name="model"),
            self._notice_lines(),
            paragraph(self.verdict()),
        ]

    def tables(self) -> list[TextTable]:
        return super().tables()[::-1]

    def _models(self) -> Mapping[str, Evaluation]:
        return self.results

    def _headline(self) -> str:
        best = self.results[self.best]
        return deciding_figure(best.protocol, best.metrics)

    def _plan(self) -> Resampling:
        return next(iter(self.comparisons.values())).plan

    def _data(self) -> dict[str, Any]:
        models = [
            {
                "name": name,
                "map": result.map,
                "metrics": result.metrics,
                "against_best": figures_dict(self.comparisons[name]) if name != self.best else None,
            }
            for name, result in self.results.items()
        ]
        return {**self._plan().settings(), "best": self.best, "models": models, **self._provenance()}
