"""The front doors for more than one protocol: their figures side by side, and why two differ."""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Unpack

from apmeter.analysis.rule_steps import Walk, walk
from apmeter.api.evaluate import pipeline_for
from apmeter.data.columns import Scene
from apmeter.errors import InputError
from apmeter.options import Options, PathLike
from apmeter.pipeline import Pipeline
from apmeter.present.blocks import TextTable
from apmeter.present.rule_steps import figure_name, walk_blocks, walk_dict
from apmeter.present.shown import Shown
from apmeter.present.side_by_side import side_by_side_blocks, side_by_side_dict, side_by_side_tables
from apmeter.protocols.choose import choose_protocol
from apmeter.protocols.rules import Protocol
from apmeter.result import Result

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


class Reconciliation(Shown, Walk):
    """Why two protocols give different figures. Print it, plot it, or read its attributes.

    Attributes:
        start: The first protocol's headline figure.
        end: The second's.
        steps: One for each rule in which they differ, with its `rule`, `sentence`, `change` and `classes`.
    """

    def blocks(self) -> list[str | TextTable]:
        return walk_blocks(self)

    def tables(self) -> list[TextTable]:
        start = (0, figure_name(self.source), None, None, None, self.start)
        steps = [
            (number, step.rule, step.old, step.new, step.change, step.after)
            for number, step in enumerate(self.steps, 1)
        ]
        return [TextTable(("Step", "Rule", "From", "To", "Change", "Figure"), [start, *steps])]

    def _data(self) -> dict[str, Any]:
        return walk_dict(self)

    def plot(self, path: PathLike | None = None, *, ax: "Axes | None" = None) -> "Figure":
        """A waterfall from one figure to the other, saved if a path is given."""
        from apmeter.present.plots.waterfall import waterfall

        return waterfall(self, path, ax)


class SideBySide(Shown, Mapping[str, Result]):
    """Each protocol's `Result`, by the protocol's name. It prints as one table."""

    def __init__(self, results: dict[str, Result]) -> None:
        self._results = results

    def __getitem__(self, name: str) -> Result:
        return self._results[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._results)

    def __len__(self) -> int:
        return len(self._results)

    def blocks(self) -> list[str | TextTable]:
        return side_by_side_blocks(self)

    def tables(self) -> list[TextTable]:
        return side_by_side_tables(self)

    def evaluations(self) -> Iterable[Result]:
        return self.values()

    def _data(self) -> dict[str, Any]:
        return side_by_side_dict(self)


def reconcile(
    truth: Any,
    predictions: Any,
    from_protocol: str | Protocol,
    to_protocol: str | Protocol,
    iou_type: str | None = None,
    **options: Unpack[Options],
) -> Reconciliation:
    """Start at one protocol's figure, change a rule at a time, and end exactly at the other's.

    The arguments are those of `evaluate`. Options that change a rule, such as `iou=0.5`, change it in both.
    How the gap splits between the rules depends on their order, which is always the same.

    Examples:
        >>> truth = {"annotations": [{"image_id": 1, "category_id": "cat", "bbox": [0, 0, 10, 10]}]}
        >>> found = [{"image_id": 1, "category_id": "cat", "bbox": [0, 0, 10, 8], "score": 0.9}]
        >>> [step.rule for step in reconcile(truth, found, "voc07", "voc12").steps]
        ['Integration']
    """
    read = _Scenes(truth, predictions, iou_type, options)
    source, target = read.chosen([from_protocol, to_protocol])
    notices = dict.fromkeys(notice for rules in (source, target) for notice in read(rules)[1].notices)
    start, steps = walk(lambda rules: read(rules)[1], source, target, read(source)[0].threads)
    end = steps[-1].after if steps else start
    return Reconciliation(source, target, start, end, tuple(steps), tuple(notices))


def side_by_side(
    truth: Any,
    predictions: Any,
    protocols: str | Iterable[str | Protocol],
    iou_type: str | None = None,
    **options: Unpack[Options],
) -> SideBySide:
    """Score under several protocols, given as a list or as "voc07,voc12,coco", from one read of the files.

    The other arguments are those of `evaluate`, and each result is the one that it would give.
    """
    read = _Scenes(truth, predictions, iou_type, options)
    listed = protocols.replace(",", " ").split() if isinstance(protocols, str) else protocols
    chosen: dict[str, Protocol] = {}
    for protocol in read.chosen(listed):
        if chosen.setdefault(protocol.name, protocol) != protocol:
            raise InputError(f"Two protocols are named {protocol.name!r}. Rename one.", "bad-option")
    if not chosen:
        raise InputError("Name at least one protocol, such as voc07,voc12,coco.", "bad-option")
    return SideBySide(
        {name: Result.of(Pipeline.score(*read(rules), rules)) for name, rules in chosen.items()}
    )


class _Scenes:
    """The files, read once for all the protocols that need the same from them."""

    def __init__(self, truth: Any, predictions: Any, iou_type: str | None, options: Options) -> None:
        self._truth, self._predictions, self._iou_type, self._options = truth, predictions, iou_type, options
        self._read: dict[Hashable, tuple[Pipeline, Scene]] = {}
        self._attributes: list[str] = []

    def chosen(self, protocols: Iterable[str | Protocol]) -> list[Protocol]:
        """Each as `evaluate` would use it on these files."""
        rules = [(each, choose_protocol(each, self._iou_type, self._options)) for each in protocols]
        self._attributes = [name for _, chosen in rules for name in chosen.attributes]
        pipelines = [pipeline_for(self._truth, each, self._iou_type, self._options) for each, _ in rules]
        if open_ones := [pipeline for pipeline in pipelines if pipeline.may_turn]:
            first = open_ones[0]
            scene = first.also_reading(self._attributes).scene(self._predictions)
            self._read[_what_is_read(first.protocol)] = first, scene
            for pipeline in open_ones:
                pipeline.protocol = replace(pipeline.protocol, iou_type=first.protocol.iou_type)
        return [pipeline.protocol for pipeline in pipelines]

    def __call__(self, protocol: Protocol) -> tuple[Pipeline, Scene]:
        if (key := _what_is_read(protocol)) not in self._read:
            pipeline = Pipeline(self._truth, protocol, self._options).also_reading(self._attributes)
            self._read[key] = pipeline, pipeline.scene(self._predictions)
        return self._read[key]


def _what_is_read(protocol: Protocol) -> Hashable:
    """Readers skip the other kinds of shape, and classes are regrouped as the sides are joined."""
    return protocol.iou_type, protocol.class_map, protocol.only_classes, protocol.truth_first
