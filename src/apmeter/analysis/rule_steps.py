"""Walks from one protocol's figure to another's, a rule at a time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from math import isnan

from apmeter.data.columns import Scene
from apmeter.engine.evaluation import Evaluation
from apmeter.engine.figures import named_figures, threshold_index
from apmeter.errors import InputError, Notice
from apmeter.protocols.descriptions import RULES, Rule
from apmeter.protocols.rules import Figure, Protocol
from apmeter.spelling import option

NEGLIGIBLE = 1e-12
"""Changes this small come from the order of a sum."""


@dataclass(frozen=True)
class Step:
    """One rule changed, on top of the steps before it."""

    rule: str
    old: str
    new: str
    sentence: str
    """What the rule says now."""
    before: float
    after: float
    """The headline figure."""
    classes: dict[str, float]
    """The change in each class that moved, the largest first."""
    classes_added: tuple[str, ...]
    classes_removed: tuple[str, ...]
    """The classes that entered the mean or left it."""
    protocol: Protocol
    """The rules so far, cut down to what the headline figure needs."""

    @property
    def change(self) -> float:
        return self.after - self.before


@dataclass(frozen=True, eq=False, repr=False)
class Walk:
    source: Protocol
    target: Protocol
    start: float
    end: float
    """The headline figures of the source and the target."""
    steps: tuple[Step, ...]
    notices: tuple[Notice, ...]


def walk(
    scene_for: Callable[[Protocol], Scene], source: Protocol, target: Protocol, threads: int
) -> tuple[float, list[Step]]:
    """The source's figure, and a step for each rule in which the two differ."""
    if source.truth_first != target.truth_first:
        raise InputError(
            f"{source.name} and {target.name} match and integrate in ways that can't be changed a rule at a "
            f"time. To see them side by side, pass {option('protocol', f'{source.name},{target.name}')}.",
            "not-for-protocol",
        )

    def score(protocol: Protocol) -> tuple[float, dict[str, float]]:
        evaluation = Evaluation.of_scene(scene_for(protocol), protocol, threads)
        in_mean = {name: result.ap for name, result in evaluation.per_class.items() if not isnan(result.ap)}
        return evaluation.map, in_mean

    start, old = score(headline_rules(source))
    before, steps = start, []
    for rule, previous, protocol in _route(source, target):
        after, new = score(protocol)
        moves = {name: new[name] - old[name] for name in new if name in old}
        moved = sorted(
            (name for name in moves if abs(moves[name]) > NEGLIGIBLE), key=lambda name: -abs(moves[name])
        )
        steps.append(
            Step(
                rule.title,
                rule.word(previous).value,
                *rule.word(protocol),
                before,
                after,
                classes={name: moves[name] for name in moved},
                classes_added=tuple(name for name in new if name not in old),
                classes_removed=tuple(name for name in old if name not in new),
                protocol=protocol,
            )
        )
        before, old = after, new
    return start, steps


def headline_rules(protocol: Protocol) -> Protocol:
    """A protocol with the same headline figure, and with nothing that doesn't bear on it."""
    _, figure, band, cap = next(named_figures(protocol))
    thresholds, threshold = protocol.thresholds, figure.threshold
    if threshold is not None and (index := threshold_index(protocol, threshold)) is not None:
        thresholds, threshold = (thresholds[index],), None
    caps = protocol.max_dets[cap : cap + 1] if figure.measure == "recall" else protocol.max_dets[-1:]
    assigned = (each for each in protocol.bands[1:] if each.pairing == "most-overlap")
    return replace(
        protocol,
        pixel=protocol.pixel if protocol.shape.is_box or protocol.small_object_margin else 0.0,
        thresholds=thresholds,
        bands=(replace(protocol.bands[band], name="all"), *(assigned if figure.measure == "jaccard" else ())),
        miss_rate_at=protocol.miss_rate_at if figure.measure == "miss-rate" else None,
        max_dets=caps,
        cap_per=protocol.cap_per if caps else "class",
        raise_cap=protocol.raise_cap and bool(caps) and caps == protocol.max_dets[-1:],
        figures=(Figure("figure", figure.measure, threshold, False, figure.frequency, figure.over_classes),),
        **{name: getattr(Protocol, name) for name in protocol.idle_rules},
    )


def _route(source: Protocol, target: Protocol) -> Iterator[tuple[Rule, Protocol, Protocol]]:
    """Each rule that differs, with the protocol before and after it is changed."""
    current, goal = headline_rules(source), headline_rules(target)
    for rule in RULES:
        changed = replace(current, **{field: getattr(goal, field) for field in rule.fields})
        if changed != current:
            yield rule, current, changed
        current = changed
