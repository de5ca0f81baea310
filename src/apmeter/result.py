"""What `evaluate` returns. Each analysis is imported when it is first used, so that scoring doesn't wait."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields
from typing import TYPE_CHECKING, Any, Self

from apmeter.data.columns import Key
from apmeter.engine.evaluation import Evaluation
from apmeter.errors import InputError
from apmeter.options import PathLike
from apmeter.present.blocks import TextTable, blocks_text
from apmeter.present.summary import summary_blocks, summary_dict, summary_html, summary_tables
from apmeter.present.tabular import Tabular
from apmeter.spelling import option
from apmeter.stored.plain import from_state, to_state

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from apmeter.analysis.at_threshold import AtThreshold
    from apmeter.analysis.class_thresholds import GivenScore
    from apmeter.analysis.gate import Limits
    from apmeter.analysis.slices.values import Bins
    from apmeter.present.comparing.gate import ShownGate
    from apmeter.present.comparing.models import ShownComparison
    from apmeter.present.confusion import ShownConfusion
    from apmeter.present.error_kinds import ShownErrorKinds
    from apmeter.present.explanation import ShownExplanation
    from apmeter.present.measures import ShownCalibration, ShownLrp
    from apmeter.present.miss_rate import ShownMissRates
    from apmeter.present.operating_points import ShownOperatingPoints
    from apmeter.present.pictures.shown import ShownExamples
    from apmeter.present.slices.by_attribute import ShownSlices, ShownWorstSlices
    from apmeter.present.suspects import ShownMissingLabels, ShownWorstImages
    from apmeter.present.uncertainty import ShownIntervals
    from apmeter.present.verdicts import Verdicts


class Result(Evaluation, Tabular):
    """A detector's scores under one protocol. Print it, read its attributes, or ask it why.

    What an analysis returns prints itself; most have `plot()`. Like a result, it has `to_dict()`,
    `to_pandas()`, `to_markdown()`, `to_csv()`, `to_latex()` and `to_parquet()`. Its `iou` is one of the
    protocol's thresholds: by default 0.5, or else the first. Its `score` keeps detections that reach it,
    and is by default the one with the best F1 over all classes. It may be one for each class: a dict, what
    `thresholds()` gave on another set, or the file that this was saved to.

    Attributes:
        map: The protocol's headline figure, from 0 to 1.
        metrics: Every figure of the protocol, by name. An undefined one is NaN.
        per_class: Each class's figures, by name.
        notices: What was assumed or looks wrong; each has a `code` and a `message`.
        signature: One line that names every rule behind the number, and apmeter's version.
    """

    @classmethod
    def of(cls, evaluation: Evaluation) -> Self:
        return cls(*(getattr(evaluation, field.name) for field in fields(evaluation)))

    def to_dict(self) -> dict[str, Any]:
        """What `apmeter eval --json` writes."""
        return summary_dict(self)

    def metrics_summary(self, path: PathLike | None = None) -> dict[str, Any]:
        """Under the nuscenes rules: the devkit's metrics_summary.json, also written to `path` if given."""
        from apmeter.present.export.nuscenes import metrics_summary

        return metrics_summary(self, path)

    def flat(
        self,
        prefix: str = "",
        *,
        per_class: bool | str | Sequence[str] = False,
        f1: bool = False,
        score: float | None = None,
    ) -> dict[str, float]:
        """The defined figures as one dict, for a logger.

        Args:
            per_class: Add each class's AP as "AP/name", or the figures that are named: `["AP", "AP50"]`.
            f1: Add "precision", "recall" and "F1" over all classes, at the "threshold" with the best F1.
            score: Add them at this threshold.
        """
        from apmeter.present.flat import flat_figures

        return flat_figures(self, prefix, per_class, f1, score)

    def attribute(self, name: str) -> dict[Key, Any] | list[Any]:
        """One of `keep_attributes`: the images' values by id, or else the truth objects' in their order."""
        images, objects = self.matches.images, self.matches.truth_attributes
        if objects is None or name not in (objects.dtype.names or ()):
            raise InputError(f"Evaluate with {option('keep_attributes', [name])} first.", "bad-option")
        if images.attributes is not None and any(value is not None for value in images.attributes[name]):
            return dict(zip(images.ids, images.attributes[name], strict=True))
        return list(objects[name])

    def detections(
        self, *, score: "GivenScore" = None, iou: float | None = None, background: float = 0.1
    ) -> "Verdicts":
        """A row for each detection, or for each that reaches `score`, with its verdict and the reason."""
        from apmeter.present.verdicts import Verdicts

        return Verdicts.of_detections(self._lane(iou), score, background)

    def objects(
        self, *, score: "GivenScore" = None, iou: float | None = None, background: float = 0.1
    ) -> "Verdicts":
        """A row for each truth object, as all the detections leave it, or those that reach `score`."""
        from apmeter.present.verdicts import Verdicts

        return Verdicts.of_objects(self._lane(iou), score, background)

    def explain(
        self, name: Key | None = None, *, iou: float | None = None, top: int | None = None
    ) -> "ShownExplanation":
        """Where a class's AP comes from: each detection's verdict, the envelope and the arithmetic.

        Args:
            name: The class's name or id. By default, the class with the most objects.
            top: Show this many detections.
        """
        from apmeter.present.explanation import ShownExplanation
        from apmeter.present.truth_first.explanation import CutExplanation

        kind = CutExplanation if self.protocol.truth_first else ShownExplanation
        return kind.of(self._lane(iou, only_counts=True).ranked(), name).showing(top)

    def thresholds(
        self,
        *,
        score: "GivenScore" = None,
        top: int | None = None,
        precision: float | None = None,
        recall: float | None = None,
        iou: float | None = None,
    ) -> "ShownOperatingPoints":
        """Operating points: TP, FP, FN, precision, recall and F1, with the score that gives them.

        Give at most one goal. With none, the thresholds are those with the best F1.

        Args:
            score: Keep detections that reach this score.
            top: Keep each class's best K.
            precision: Find the most recall with at least this precision.
            recall: Find the most precision with at least this recall.
        """
        from apmeter.present.operating_points import ShownOperatingPoints

        lane = self._lane(iou, only_counts=True).ranked()
        return ShownOperatingPoints.of(lane, score, top, precision, recall)

    def confusion(self, *, score: "GivenScore" = None, iou: float | None = None) -> "ShownConfusion":
        """The confusion matrix with background, and the accuracy of the located objects' labels."""
        from apmeter.present.confusion import ShownConfusion

        return ShownConfusion.of(self._lane(iou), score)

    def errors(self, *, iou: float | None = None, background: float = 0.1) -> "ShownErrorKinds":
        """TIDE's six kinds of error, and the AP that each costs.

        Args:
            background: A detection that overlaps no object by more than this is on background.
        """
        from apmeter.present.error_kinds import ShownErrorKinds

        return ShownErrorKinds.of(self._lane(iou).ranked(), background)

    def miss_rate(self, *, iou: float | None = None) -> "ShownMissRates":
        """The log-average miss rate, and its curve against false positives per image."""
        from apmeter.present.miss_rate import ShownMissRates

        return ShownMissRates.of(self._lane(iou).ranked())

    def worst_images(
        self, count: int = 10, *, score: "GivenScore" = None, iou: float | None = None
    ) -> "ShownWorstImages":
        """The images with the most false positives and misses."""
        from apmeter.present.suspects import ShownWorstImages

        return ShownWorstImages.of(self._lane(iou), count, score)

    def missing_labels(
        self, count: int = 10, *, score: "GivenScore" = None, iou: float | None = None
    ) -> "ShownMissingLabels":
        """The most confident false positives that lie on no labelled object."""
        from apmeter.present.suspects import ShownMissingLabels

        return ShownMissingLabels.of(self._lane(iou), count, score)

    def show(
        self,
        name: Key | None = None,
        kind: str | None = None,
        path: PathLike | None = None,
        *,
        taken_for: Key | None = None,
        scores: tuple[float, float] | None = None,
        found_by: "Result | None" = None,
        count: int = 12,
        offset: int = 0,
        whole: bool = False,
        pictures: PathLike | None = None,
        score: "GivenScore" = None,
        iou: float | None = None,
    ) -> "ShownExamples":
        """Draw the worst examples, in a notebook or into PNG files.

        Args:
            name: A class's name or id. By default, all.
            kind: "mistakes", a verdict such as "FP", a kind of error such as "localisation", or
                "missing_labels".
            path: A .png file, or a folder for a sheet of each class and kind.
            taken_for: The predicted class, for a cell of the confusion matrix. Either may be "background".
            scores: The ends of a stretch of the curve.
            found_by: Another model's result: only the misses that it finds.
            whole: Draw each example's whole image, and not a crop.
            pictures: A folder of the images. By default, where the data set keeps them.
        """
        from apmeter.analysis.examples.asking import query_for
        from apmeter.analysis.examples.finder import ExampleFinder
        from apmeter.present.pictures.copies import Pictures
        from apmeter.present.pictures.shown import ShownExamples

        judged = ExampleFinder(self._lane(iou, only_counts=True)).at(score)
        query = query_for(judged, name, kind, taken_for, scores, found_by, score)
        shown = ShownExamples.of(judged, query, offset, count, Pictures.of(self, pictures), whole)
        if path is None:
            shown.show_after_cell()
        else:
            shown.save(path)
        return shown

    def subset(self, images: PathLike | Iterable[Key]) -> Self:
        """The result for some of the images, without matching again.

        Args:
            images: Their ids or their names, a file that lists them, or a folder of their pictures. A mask
                of booleans is refused: the result's order of images needn't be yours.
        """
        from apmeter.analysis.subsets import subset
        from apmeter.formats.lists.image_lists import read_image_list
        from apmeter.parsing.files import Folders
        from apmeter.parsing.keys import listed_ids

        if not isinstance(images, str) and isinstance(images, Iterable):
            images = listed_ids(images, "The subset", self.image_count)
        with Folders().reading():
            listed = read_image_list(images, "The subset")
        return subset(self, listed.images.ids, listed.source)

    def by(self, name: str, *, bins: "Bins" = None, attributes: object = None) -> "ShownSlices[Self]":
        """A result for each value of an attribute of the images: `result.by("camera")["front"].map`.

        Args:
            name: A field of the truth, a column of `attributes`, or height, width, area, aspect or crowding.
            bins: For numbers: how many bins of equal count, or the values at which to cut.
            attributes: A table with a row an image, by id or name: a file, a data frame or a dict by image.
        """
        from apmeter.present.slices.by_attribute import ShownSlices

        return ShownSlices.of(self, "images", name, bins, attributes)

    def by_object(self, name: str, *, bins: "Bins" = None) -> "ShownSlices[Self]":
        """Like `by`, for an attribute of the objects. The others are ignored, as size bands ignore them."""
        from apmeter.present.slices.by_attribute import ShownSlices

        return ShownSlices.of(self, "objects", name, bins)

    def worst_slices(
        self,
        count: int = 5,
        *,
        attributes: object = None,
        resamples: int = 200,
        seed: int = 0,
        confidence: float = 0.95,
    ) -> "ShownWorstSlices[Self]":
        """The slices, by any attribute, that do worse than chance explains: `count` of each kind."""
        from apmeter.analysis.uncertainty import Resampling
        from apmeter.present.slices.by_attribute import ShownWorstSlices

        return ShownWorstSlices.of(self, count, attributes, Resampling(resamples, seed, confidence))

    def lrp(self, *, iou: float | None = None) -> "ShownLrp":
        """The LRP error and its optimum, oLRP, with each class's best threshold. Any `iou` will do."""
        from apmeter.present.measures import ShownLrp

        return ShownLrp.of(self, iou)

    def calibration(self, *, iou: float | None = None, bins: int | None = None) -> "ShownCalibration":
        """D-ECE, LaECE and LaACE: how far the scores are from precision and overlap. Any `iou` will do.

        Args:
            bins: By default 10 for D-ECE and 25 for LaECE.
        """
        from apmeter.present.measures import ShownCalibration

        return ShownCalibration.of(self, iou, bins)

    def bootstrap(
        self, resamples: int = 1000, *, seed: int = 0, confidence: float = 0.95
    ) -> "ShownIntervals":
        """Intervals for every figure and each class's AP, from resampling the images with replacement."""
        from apmeter.analysis.uncertainty import Resampling
        from apmeter.present.uncertainty import ShownIntervals

        return ShownIntervals.of(self, Resampling(resamples, seed, confidence))

    def compare(
        self, other: Evaluation, resamples: int = 1000, *, seed: int = 0, confidence: float = 0.95
    ) -> "ShownComparison":
        """The other model (B) minus this one (A), with intervals from a paired bootstrap."""
        from apmeter.analysis.uncertainty import Resampling
        from apmeter.present.comparing.models import ShownComparison

        return ShownComparison.of_each(self, [other], Resampling(resamples, seed, confidence))[0]

    def gate(
        self,
        baseline: "PathLike | Result | Mapping[str, Any] | None" = None,
        *,
        max_drop: "Limits" = None,
        max_class_drop: "Limits" = None,
        fail_under: "Limits" = None,
    ) -> "ShownGate":
        """Hold the figures to limits. What it returns is true if they all pass; an undefined one never does.

        Each limit is a number for the headline figure, or a dict such as `{"AP50": 0.7, "AP/cat": 0.3}`.

        Args:
            baseline: An earlier result, or its JSON. It must have the same rules and objects.
            max_drop: How much worse than the baseline's a figure may be. By default, not at all.
            max_class_drop: The same, for every class.
            fail_under: The worst value that passes.
        """
        from apmeter.analysis.gate import Baseline
        from apmeter.present.comparing.gate import ShownGate

        earlier = None if baseline is None else Baseline.of(baseline, self)
        return ShownGate.of(self, fail_under, earlier, max_drop, max_class_drop)

    def plot_curves(
        self, path: PathLike | None = None, *, iou: float | None = None, ax: "Axes | None" = None
    ) -> "Figure":
        """The mean precision-recall curve over classes, in front of each class's own."""
        from apmeter.present.plots.mean_curves import plot_mean_curve

        return plot_mean_curve(self._lane(iou).ranked(), path, ax)

    def plot(self, path: PathLike | None = None, *, ax: "Axes | None" = None) -> "Figure":
        """AP by class, as a matplotlib figure, and as a file if `path` is given."""
        from apmeter.present.plots.charts import plot_classes

        return plot_classes(self, None, path, ax)

    def report(
        self,
        path: PathLike,
        *,
        pictures: PathLike | None = None,
        title: str | None = None,
        score: "GivenScore" = None,
        iou: float | None = None,
        by: str | Sequence[str] = (),
        by_object: str | Sequence[str] = (),
        bins: "Bins" = None,
        attributes: object = None,
    ) -> None:
        """Write one HTML file that works offline, in which each number leads to its worst examples.

        Args:
            pictures: A folder of the images, if the data set doesn't say where they are.
            by: Attributes to slice by. With `by_object`, `bins` and `attributes`, as in `by()`.
        """
        from apmeter.present.pictures.copies import Pictures
        from apmeter.present.report.exhibit import WantedSlices
        from apmeter.present.report.offline import write_report

        wanted = WantedSlices(by, by_object, bins, attributes)
        write_report(self, path, Pictures.of(self, pictures), title, score, iou, wanted)

    def blocks(self) -> list[str | TextTable]:
        return summary_blocks(self)

    def tables(self) -> list[TextTable]:
        return summary_tables(self)

    def evaluations(self) -> Iterable[Evaluation]:
        return [self]

    def _lane(self, iou: float | None, *, only_counts: bool = False) -> "AtThreshold":
        from apmeter.analysis.at_threshold import AtThreshold

        return AtThreshold(self, iou, only_counts=only_counts)

    def __getstate__(self) -> dict[str, Any]:
        return to_state(
            {field.name: getattr(self, field.name) for field in fields(self) if field.name != "origin"}
        )

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(from_state(state))

    def __repr__(self) -> str:
        return blocks_text(self.blocks())

    def _repr_html_(self) -> str:
        return summary_html(self)
