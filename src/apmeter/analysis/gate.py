"""Holds figures to limits, and to a baseline's."""

import math
import os
from collections.abc import Iterable, Mapping
from dataclasses import MISSING, dataclass, fields
from numbers import Real
from typing import Any, Self, TypeAlias

from apmeter.analysis.explanation import find_class
from apmeter.base.phrases import examples, quoted
from apmeter.base.saved import saved_json
from apmeter.engine.evaluation import Evaluation
from apmeter.errors import InputError
from apmeter.protocols.rules import Protocol
from apmeter.protocols.signature import spell
from apmeter.spelling import option

Limits: TypeAlias = float | Mapping[str, float] | None
"""For the headline figure, or by the figure's name."""
HEADLINE = "map"
SLACK = 1e-12
"""COCO's rules can leave a perfect score one rounding error under 1."""


@dataclass(frozen=True)
class GateCheck:
    figure: str
    """Such as "AP50", or "AP50/cat" for one class."""
    value: float
    limit: float
    """The worst value that passes. NaN if the baseline's figure is undefined."""
    baseline: float | None
    lower_is_better: bool

    @property
    def passed(self) -> bool:
        """Never, if the value or the limit is undefined."""
        margin = self.limit - self.value if self.lower_is_better else self.value - self.limit
        return margin >= -SLACK


@dataclass(frozen=True, eq=False, repr=False)
class Gate:
    evaluation: Evaluation
    checks: list[GateCheck]

    @classmethod
    def of(
        cls,
        evaluation: Evaluation,
        fail_under: Limits,
        baseline: "Baseline | None",
        max_drop: Limits,
        max_class_drop: Limits,
    ) -> Self:
        def check(name: str, class_name: str | None, amount: float, since: Baseline | None) -> GateCheck:
            is_lower = evaluation.lower_is_better(name)
            before = None if since is None else since.figure(name, class_name)
            limit = amount if before is None else before + amount if is_lower else before - amount
            if class_name is None:
                return GateCheck(name, evaluation.metrics[name], limit, before, is_lower)
            result = evaluation.per_class[class_name]
            value = result.metrics.get(name, result.ap)  # a median's share is the class's own AP
            return GateCheck(f"{name}/{class_name}", value, limit, before, is_lower)

        if max_drop is None and max_class_drop is None:
            max_drop = None if baseline is None else 0.0
        elif baseline is None:
            raise InputError(f"A drop is measured from a baseline. Pass {option('baseline')}.", "bad-option")
        checks = [check(*each, None) for each in _named(evaluation, fail_under, "fail_under")]
        checks += [check(*each, baseline) for each in _named(evaluation, max_drop, "max_drop")]
        for name, only, amount in _named(evaluation, max_class_drop, "max_class_drop"):
            _require_by_class(evaluation, name)
            every = [
                check(name, each, amount, baseline) for each in ([only] if only else evaluation.per_class)
            ]
            # A class with nothing to find has no figure on either side. If that is all of them, they fail.
            defined = [each for each in every if not (math.isnan(each.value) and math.isnan(each.limit))]
            checks += defined or every
        if not checks:
            raise InputError(
                f"There is nothing to check. Pass {option('fail_under')} or {option('baseline')}.",
                "bad-option",
            )
        return cls(evaluation, checks)

    @property
    def passed(self) -> bool:
        return all(check.passed for check in self.checks)

    def __bool__(self) -> bool:
        return self.passed


def _named(evaluation: Evaluation, limits: Limits, keyword: str) -> list[tuple[str, str | None, float]]:
    """Each limit with its figure, and its class if it names one."""
    if limits is None:
        return []
    known = {name.casefold(): name for name in evaluation.metrics}
    known[HEADLINE] = next(iter(evaluation.metrics))
    found: list[tuple[str, str | None, float]] = []
    for key, amount in limits.items() if isinstance(limits, Mapping) else [(HEADLINE, limits)]:
        highest = highest_limit(str(key), [evaluation.protocol])
        if not (isinstance(amount, Real) and 0 <= float(amount) <= highest):
            raise InputError(
                f"{option(keyword)} takes a figure from 0 to 1, such as 0.4, not {quoted(amount)}.",
                "bad-option",
            )
        given, _, class_name = (key, "", "") if key in evaluation.metrics else str(key).partition("/")
        name = given if given in evaluation.metrics else known.get(given.casefold())
        if name is None:
            raise InputError(
                f"{option(keyword)} names the figure {quoted(given)}, and {evaluation.protocol.name} has "
                f"{examples(evaluation.metrics, 20)}.",
                "bad-option",
            )
        if class_name:
            _require_by_class(evaluation, name)
            class_name = evaluation.classes.name(find_class(evaluation, class_name))
        found.append((name, class_name or None, float(amount)))
    return found


def highest_limit(key: str, protocols: Iterable[Protocol]) -> float:
    """An error, such as one in metres, may be above 1."""
    errors = {figure.name.casefold() for protocol in protocols for figure in protocol.error_figures}
    return math.inf if key.partition("/")[0].strip().casefold() in errors else 1


def _require_by_class(evaluation: Evaluation, name: str) -> None:
    is_headline = name == next(iter(evaluation.metrics))
    if not is_headline and any(name not in result.metrics for result in evaluation.per_class.values()):
        raise InputError(f"{quoted(name)} is a figure of all classes together, and not of one.", "bad-option")


@dataclass(frozen=True)
class Baseline:
    """An earlier result, from its JSON."""

    metrics: dict[str, float]
    per_class: dict[str, dict[str, float]]

    @classmethod
    def of(cls, earlier: object, evaluation: Evaluation) -> Self:
        """Raises unless it was scored by the evaluation's rules, against the same objects."""

        def figures(values: Mapping[str, Any]) -> dict[str, float]:
            return {name: math.nan if value is None else float(value) for name, value in values.items()}

        saved, headline = saved_json(earlier), next(iter(evaluation.metrics))
        source = str(earlier) if isinstance(earlier, str | os.PathLike) else "The baseline"
        try:
            if "protocols" in saved:  # several, side by side
                saved = saved["protocols"].get(evaluation.protocol.name) or next(
                    iter(saved["protocols"].values())
                )
            rules, classes = _rules(saved["signature"]), saved["per_class"]
            objects = {name: each["truth_count"] for name, each in classes.items()}
            per_class = {
                name: figures({headline: each["ap"]} | each["metrics"]) for name, each in classes.items()
            }
            baseline = cls(figures(saved["metrics"]), per_class)
        except (AttributeError, KeyError, OverflowError, StopIteration, TypeError, ValueError):
            raise InputError(
                f"{source} is no result of apmeter. Write a baseline with apmeter eval --json FILE.",
                "bad-baseline",
            ) from None
        _require_same_rules(rules, _rules(evaluation.signature), source)
        now = {name: result.truth_count for name, result in evaluation.per_class.items()}
        if differing := [name for name in now | objects if now.get(name, 0) != objects.get(name, 0)]:
            raise InputError(
                f"{source} had other objects to find in the classes {examples(differing)}, so a drop would "
                "say nothing of the model. Score the earlier model against the present truth.",
                "not-comparable",
            )
        return baseline

    def figure(self, name: str, class_name: str | None) -> float:
        figures = self.metrics if class_name is None else self.per_class.get(class_name, {})
        return figures.get(name, math.nan)


def _rules(signature: str) -> dict[str, str]:
    """A rule that a signature leaves out is off, or else is newer than it and has its default."""
    name, *parts = signature.split("|")
    defaults = {
        field.name: spell(field.name, field.default)
        for field in fields(Protocol)
        if field.default is not MISSING and field.default and field.name != "figures"
    }
    stated = dict(part.partition(":")[::2] for part in parts)
    return {"protocol": name} | defaults | stated | {"apmeter": ""}


def _require_same_rules(then: dict[str, str], now: dict[str, str], source: str) -> None:
    differences = [
        f"{rule} was {then.get(rule, 'off')} and is {now.get(rule, 'off')}"
        for rule in then | now
        if then.get(rule) != now.get(rule)
    ]
    if differences:
        raise InputError(
            f"{source} was scored by other rules: {'; '.join(differences[:3])}. Use the same options.",
            "not-comparable",
        )
