"""What each class needs for the figures other than AP and recall."""

from dataclasses import replace

import numpy as np

from apmeter.base.arrays import Counts, Floats, Indices
from apmeter.engine.figures import named_figures, threshold_index
from apmeter.engine.grouping import Groups
from apmeter.engine.integration import ClassScores
from apmeter.engine.match_table import MatchTable
from apmeter.engine.raw_curves import raw_curves

SCORE_GRID = np.linspace(0, 1, 1000)
JACCARD_EPSILON = 1e-6


def with_measures(scores: ClassScores, table: MatchTable, ranking: Groups, copies: Indices) -> ClassScores:
    protocol, counts = table.protocol, scores.truth_counts
    found: dict[str, Floats] = {}
    filled: set[tuple[str, int, int]] = set()

    def lanes(name: str, bands: list[int], threshold: float | None) -> list[tuple[int, int]]:
        """The bands and thresholds of this array that are still to fill."""
        found.setdefault(name, np.full(scores.ap.shape, np.nan))
        wanted = (
            range(len(protocol.thresholds)) if threshold is None else [threshold_index(protocol, threshold)]
        )
        new = [
            (band, index)
            for band in bands
            for index in wanted
            if index is not None and (name, band, index) not in filled
        ]
        filled.update((name, *lane) for lane in new)
        return new

    for _, figure, band, _ in named_figures(protocol):
        if figure.over_classes == "by-images" and "image_counts" not in found:
            found["image_counts"] = _image_counts(table, copies)
        if figure.measure == "miss-rate":
            for _, index in lanes("miss_rate", [band], figure.threshold):
                for label, curve in raw_curves(table, ranking, counts, index, band):
                    found["miss_rate"][label, band, index] = curve.miss_rate(
                        int(copies.sum()), protocol.miss_rate_at
                    )
        elif figure.measure == "jaccard":
            assigned = [index for index, each in enumerate(protocol.bands) if each.pairing == "most-overlap"]
            for lane in lanes("jaccard", assigned, figure.threshold):
                found["jaccard"][:, lane[0], lane[1]] = _jaccard(table, copies, *lane)
        elif figure.measure in ("precision", "f1"):
            for _, index in lanes("wrong_counts", [band], figure.threshold):
                wrong = table.verdicts(index, band)[1]
                found["wrong_counts"][:, band, index] = np.bincount(
                    table.label[wrong], copies[table.image[wrong]], len(counts)
                )
        elif figure.measure.startswith("best-f1") and "by_score" not in found:
            found["by_score"] = _by_score(
                table, ranking, counts, threshold_index(protocol, figure.threshold or 0) or 0
            )
    if protocol.error_figures:
        from apmeter.engine.pair_errors.by_class import class_errors

        found["pair_errors"] = class_errors(table, ranking, counts)
        found["pair_errors"][np.isnan(scores.ap[:, :, 0])] = np.nan
    return replace(scores, **found)  # type: ignore[arg-type]


def _cells(table: MatchTable, image: Indices, label: Indices) -> Counts:
    return image.astype(np.int64) * len(table.classes) + label


def _image_counts(table: MatchTable, copies: Indices) -> Floats:
    cells, class_count = _cells(table, table.truth_image, table.truth_label), len(table.classes)
    order = cells.argsort()
    starts = np.flatnonzero(np.diff(cells[order], prepend=-1))
    ignored = np.bitwise_and.reduceat(table.truth_ignored[order], starts)
    image, label = np.divmod(cells[order[starts]], max(class_count, 1))
    return np.column_stack(
        [
            np.bincount(label, copies[image] * (~ignored >> band & 1), class_count)
            for band in range(len(table.protocol.bands))
        ]
    )


def _jaccard(table: MatchTable, copies: Indices, band: int, threshold: int) -> Floats:
    """TP over TP, FP and FN in each image that has any, and then the mean of those images."""
    right, wrong = table.verdicts(threshold, band)
    to_find = (table.truth_ignored >> band & 1) == 0
    true_cells = _cells(table, table.truth_image[to_find], table.truth_label[to_find])
    cells, union = np.unique(
        np.concatenate([true_cells, _cells(table, table.image[wrong], table.label[wrong])]),
        return_counts=True,
    )
    pairs = np.bincount(
        cells.searchsorted(_cells(table, table.image[right], table.label[right])), minlength=len(cells)
    )
    image, label = np.divmod(cells, max(len(table.classes), 1))
    total, count = (
        np.bincount(label, values, len(table.classes))
        for values in (copies[image] * pairs / (union + JACCARD_EPSILON), copies[image])
    )
    return total / np.where(count > 0, count, np.nan)


def _by_score(table: MatchTable, ranking: Groups, truth_counts: Counts, threshold: int) -> Floats:
    """On straight lines between the detections. Above the best score, precision is 1."""
    curves = np.zeros((len(truth_counts), 2, len(SCORE_GRID)))
    for label, curve in raw_curves(table, ranking, truth_counts, threshold, 0):
        if len(curve.rows):
            falling = -table.score[curve.rows]
            curves[label, 0] = np.interp(-SCORE_GRID, falling, curve.precision, left=1)
            curves[label, 1] = np.interp(-SCORE_GRID, falling, curve.recall, left=0)
    return curves
