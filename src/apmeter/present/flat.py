"""A result's figures as one dict of numbers, for a logger."""

from collections.abc import Sequence
from math import isnan

from apmeter.base.phrases import examples, quoted
from apmeter.engine.evaluation import Evaluation
from apmeter.errors import InputError


def flat_figures(
    evaluation: Evaluation, prefix: str, per_class: bool | str | Sequence[str], f1: bool, score: float | None
) -> dict[str, float]:
    figures = dict(evaluation.metrics)
    if score is not None or (f1 and evaluation.protocol.is_ranked):  # Without scores it has them already.
        from apmeter.analysis.at_threshold import AtThreshold
        from apmeter.analysis.operating_points import OperatingPoints

        point = OperatingPoints.of(AtThreshold(evaluation, only_counts=True).ranked(), score).overall
        figures |= {"precision": point.precision, "recall": point.recall, "F1": point.f1}
        figures["threshold"] = point.threshold
    headline = "AP" if evaluation.protocol.figures[0].measure == "ap" else next(iter(evaluation.metrics))
    wanted = (
        [headline] if per_class is True else [per_class] if isinstance(per_class, str) else per_class or []
    )
    for figure in wanted:
        for name, result in evaluation.per_class.items():
            if figure not in (known := result.metrics | {headline: result.ap}):
                raise InputError(
                    f"per_class can't have {quoted(figure)}. Choose from {examples(known, 12)}.", "bad-option"
                )
            figures[f"{figure}/{name}"] = known[figure]
    return {prefix + name: value for name, value in figures.items() if not isnan(value)}
