"""How much a figure, or the gap between two models, depends on which images happen to be in the set."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from apmeter.analysis.operating_points import check_count
from apmeter.analysis.resampling import Resampler, draw
from apmeter.base import progress
from apmeter.base.arrays import Counts, Floats, Indices
from apmeter.base.parallel import parallel_map
from apmeter.base.phrases import examples
from apmeter.data.columns import Key
from apmeter.engine.evaluation import Evaluation
from apmeter.engine.figures import class_values, named_figures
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

    def run(self, measure: Callable[[Indices], Floats], image_count: int, width: int, threads: int) -> Floats:
        """(resamples, width): what `measure` makes of each resample."""
        if self.resamples * width > MOST_VALUES:
            raise InputError(
                f"At most {MOST_VALUES // width:,} resamples fit. Lower {option('resamples')}.", "too-large"
            )
        if image_count < 2:
            raise InputError(
                "An interval comes from resampling the images, so it needs 2 or more.", "too-few-images"
            )
        samples = np.empty((self.resamples, width))
        advance = progress.stage("Resampling", self.resamples)

        def fill(number: int) -> None:
            samples[number] = measure(draw(image_count, self.seed, number))
            advance(1)

        parallel_map(fill, range(self.resamples), threads)
        return samples

    def limits(self, samples: Floats) -> list[list[float]]:
        """Each column's percentile interval, over the resamples in which it is defined."""
        tail = (1 - self.confidence) / 2
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # a column may be all NaN
            limits: list[list[float]] = np.nanquantile(samples, [tail, 1 - tail], axis=0).T.tolist()
        return limits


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
        resampler, labels = Resampler(evaluation), np.arange(len(evaluation.classes))
        values = _figures(evaluation, labels)
        samples = plan.run(
            lambda copies: _figures(resampler.evaluate(copies), labels),
            evaluation.image_count,
            len(values),
            evaluation.threads,
        )
        rows = (
            Interval(value, *limits)
            for value, limits in zip(values.tolist(), plan.limits(samples), strict=True)
        )
        metrics = {name: next(rows) for name in evaluation.metrics}
        return cls(
            evaluation,
            plan,
            metrics,
            dict(zip(evaluation.per_class, rows, strict=True)),
            samples[:, 0].copy(),
        )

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
            side = _Side(model, names, images)
            values = _figures(model, side.labels).tolist()
            return values, plan.run(side.figures, len(images), len(values), a.threads)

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


class _Side:
    """One model, seen through the comparison's lists of classes and images."""

    def __init__(self, evaluation: Evaluation, names: list[str], images: list[Key]) -> None:
        label_of = {name: label for label, name in enumerate(evaluation.per_class)}
        place_of = {image: place for place, image in enumerate(images)}
        self.labels = np.array([label_of[name] for name in names], np.int64)
        self._places = np.array([place_of[image] for image in evaluation.matches.images.ids], np.int64)
        self._resampler = Resampler(evaluation)

    def figures(self, copies: Indices) -> Floats:
        return _figures(self._resampler.evaluate(copies[self._places]), self.labels)


def _figures(evaluation: Evaluation, labels: Counts) -> Floats:
    """The protocol's figures, then these classes' shares of the headline."""
    protocol = evaluation.protocol
    by_class = class_values(next(named_figures(protocol)), protocol, evaluation.classes, evaluation.scores)
    return np.concatenate([list(evaluation.metrics.values()), by_class[labels]])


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
