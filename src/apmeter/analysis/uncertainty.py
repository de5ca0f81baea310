"""How much a figure, or the gap between two models, depends on which images happen to be in the set."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from apmeter.analysis.operating_points import check_count
from apmeter.analysis.resampling import Resampler, draw, figures_of
from apmeter.analysis.weighted_resampling import WeightedResampler
from apmeter.base import progress
from apmeter.base.arrays import Counts, Floats, Indices
from apmeter.base.parallel import parallel_map, spans
from apmeter.base.phrases import examples
from apmeter.data.columns import Key
from apmeter.engine.evaluation import Evaluation
from apmeter.engine.figures import NamedFigure, named_figures
from apmeter.engine.integration import needs_only_hits
from apmeter.engine.integration_kernel import RESAMPLES_AT_ONCE
from apmeter.errors import InputError
from apmeter.spelling import option

MOST_VALUES = 100_000_000
"""Resamples times figures and classes: all are held."""
ROUNDING = 1e-12


@dataclass(frozen=True)
class Resampling:
    resamples: int = 1000
    seed: int = 0
    confidence: float = 0.95

    def __post_init__(self) -> None:
        check_count(self.resamples, option("resamples"))
        if not (isinstance(self.seed, int | np.integer) and self.seed >= 0):
            raise InputError(
                f"{option('seed')} takes a whole number from 0 up, not {self.seed}.", "bad-option"
            )
        if not 0 < self.confidence < 1:
            raise InputError(
                f"{option('confidence')} takes a figure between 0 and 1, such as 0.95, not "
                f"{self.confidence}.",
                "bad-option",
            )

    def settings(self) -> dict[str, float]:
        return {
            "resamples": int(self.resamples),
            "seed": int(self.seed),
            "confidence": float(self.confidence),
        }

    def run(
        self, model: Evaluation, figures: Sequence[NamedFigure], labels: Counts, images: Sequence[Key] = ()
    ) -> Floats:
        """`figures_of` each resample, a row each. It draws from `images`, or else from the model's own."""
        width, own = len(figures) + len(labels), model.matches.images.ids
        place_of = {image: place for place, image in enumerate(images or own)}
        places, image_count = np.array([place_of[image] for image in own], np.int64), len(place_of)
        if self.resamples * width > MOST_VALUES:
            raise InputError(
                f"At most {MOST_VALUES // width:,} resamples fit. Lower {option('resamples')}.", "too-large"
            )
        if image_count < 2:
            raise InputError(
                "An interval comes from resampling the images, so it needs 2 or more.", "too-few-images"
            )
        at_once, measure = _measure(model, figures, labels)
        samples = np.empty((self.resamples, width))
        advance = progress.stage("Resampling", self.resamples)

        def fill(span: tuple[int, int]) -> None:
            copies = np.array([draw(image_count, self.seed, number) for number in range(*span)])
            samples[slice(*span)] = measure(copies[:, places])
            advance(len(copies))

        parallel_map(fill, spans(self.resamples, at_once), model.threads)
        return samples

    def limits(self, samples: Floats) -> list[list[float]]:
        """Each column's percentile interval, over the resamples in which it is defined."""
        tail, limits = (1 - self.confidence) / 2, np.full((samples.shape[1], 2), np.nan)
        counts = len(samples) - np.isnan(samples).sum(axis=0)
        for count in set(counts.tolist()) - {0}:  # np.nanquantile would take a call a column
            defined = np.sort(samples.T[counts == count])[:, :count]
            limits[counts == count] = np.quantile(defined, [tail, 1 - tail], axis=1, overwrite_input=True).T
        listed: list[list[float]] = limits.tolist()
        return listed

    def interval(self, model: Evaluation, name: str) -> "Interval":
        """Of one figure, which is less work than all."""
        figure = [each for each in _figures(model) if each.name == name]
        return Interval(model.metrics[name], *self.limits(self.run(model, figure, np.empty(0, np.int64)))[0])


def _measure(
    model: Evaluation, figures: Sequence[NamedFigure], labels: Counts
) -> tuple[int, Callable[[Indices], Floats]]:
    """So many resamples at once, and what gives their figures."""
    if needs_only_hits(replace(model.protocol, figures=tuple(each.figure for each in figures))):
        return RESAMPLES_AT_ONCE, WeightedResampler(model, figures, labels).measure
    resampler = Resampler(model)
    return 1, lambda copies: figures_of(resampler.evaluate(copies[0]), figures, labels)


@dataclass(frozen=True)
class Interval:
    value: float
    low: float
    high: float


@dataclass(frozen=True, eq=False, repr=False)
class Intervals:
    evaluation: Evaluation
    plan: Resampling
    metrics: dict[str, Interval]
    per_class: dict[str, Interval]
    samples: Floats
    """The headline figure of each resample."""

    @classmethod
    def of(cls, evaluation: Evaluation, plan: Resampling) -> Self:
        figures, results = _figures(evaluation), evaluation.per_class
        values = figures_of(evaluation, figures, np.arange(len(evaluation.classes)))
        # A class without a figure, and with nothing to find, has none in any resample.
        has_any = ~np.isnan(values)
        has_any[: len(figures)] = True
        has_any[len(figures) :] |= evaluation.scores.truth_counts.any(axis=1)
        samples = plan.run(evaluation, figures, np.flatnonzero(has_any[len(figures) :]))
        limits = np.full((len(values), 2), np.nan)
        limits[has_any] = plan.limits(samples)
        rows = map(Interval, values.tolist(), *limits.T.tolist())
        metrics = {name: next(rows) for name in evaluation.metrics}
        return cls(evaluation, plan, metrics, dict(zip(results, rows, strict=True)), samples[:, 0].copy())

    @property
    def map(self) -> Interval:
        return next(iter(self.metrics.values()))


@dataclass(frozen=True)
class Difference:
    a: float
    b: float
    difference: float
    """B minus A."""
    low: float
    high: float
    better: str | None
    """The model that is ahead over the whole interval: "A", "B" or None."""

    @classmethod
    def of(cls, a: float, b: float, low: float, high: float, lower_is_better: bool) -> Self:
        higher, lower = "AB" if lower_is_better else "BA"
        return cls(a, b, b - a, low, high, higher if low > ROUNDING else lower if high < -ROUNDING else None)


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """Both models are scored on the same resamples, so the luck of the images cancels out."""

    a: Evaluation
    b: Evaluation
    plan: Resampling
    metrics: dict[str, Difference]
    per_class: dict[str, Difference]
    samples: Floats
    """The difference in the headline figure in each resample."""

    @classmethod
    def of_each(cls, a: Evaluation, others: Sequence[Evaluation], plan: Resampling) -> list[Self]:
        """Each of the others as B."""
        for b in others:
            _check_same_task(a, b)
        names = [name for name, result in a.per_class.items() if result.truth_count]
        # An image without objects may be known only from one model's detections.
        images = list(dict.fromkeys(image for each in (a, *others) for image in each.matches.images.ids))
        is_lower = [*map(a.lower_is_better, a.metrics)]
        is_lower += is_lower[:1] * len(names)

        def measured(model: Evaluation) -> tuple[list[float], Floats]:
            label_of = {name: label for label, name in enumerate(model.per_class)}
            wanted = _figures(model), np.array([label_of[name] for name in names], np.int64)
            return figures_of(model, *wanted).tolist(), plan.run(model, *wanted, images)

        values_a, samples_a = measured(a)
        comparisons = []
        for b in others:
            values, samples = measured(b)
            samples -= samples_a
            columns = zip(values_a, values, plan.limits(samples), is_lower, strict=True)
            rows = (
                Difference.of(first, second, low, high, lower)
                for first, second, (low, high), lower in columns
            )
            metrics = {name: next(rows) for name in a.metrics}
            per_class = dict(zip(names, rows, strict=True))
            comparisons.append(cls(a, b, plan, metrics, per_class, samples[:, 0].copy()))
        return comparisons

    @property
    def map(self) -> Difference:
        return next(iter(self.metrics.values()))


def _figures(evaluation: Evaluation) -> list[NamedFigure]:
    """Those of its `metrics`."""
    return list({each.name: each for each in named_figures(evaluation.protocol)}.values())


def _check_same_task(a: Evaluation, b: Evaluation) -> None:
    if a.protocol.is_ranked != b.protocol.is_ranked:
        raise InputError(
            "One model's predictions have scores and the other's have none, so they share no figure. Give "
            "both scores, or keep the detections above a score of your choice and remove the scores.",
            "not-comparable",
        )
    if a.protocol != b.protocol:
        raise InputError(
            f"The two results were scored by different rules: {a.signature} and {b.signature}. "
            "Use one protocol.",
            "not-comparable",
        )
    for noun, (first, second) in (
        ("classes", map(_objects_by_class, (a, b))),
        ("images", map(_objects_by_image, (a, b))),
    ):
        if differing := [key for key in first | second if first.get(key) != second.get(key)]:
            raise InputError(
                f"The two results have different objects to find in the {noun} {examples(differing)}. "
                "Score both models against the same truth, with the same image ids.",
                "not-comparable",
            )


def _objects_by_class(evaluation: Evaluation) -> dict[Key, int]:
    return {name: result.truth_count for name, result in evaluation.per_class.items() if result.truth_count}


def _objects_by_image(evaluation: Evaluation) -> dict[Key, int]:
    table = evaluation.matches
    counts = np.bincount(table.truth_image, minlength=len(table.images)).tolist()
    return {image: count for image, count in zip(table.images.ids, counts, strict=True) if count}
