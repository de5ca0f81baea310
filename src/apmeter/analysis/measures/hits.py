"""What the measures share: one threshold, and the true positives there with their overlaps."""

import math
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from apmeter.analysis.at_threshold import AtThreshold
from apmeter.engine.evaluation import Evaluation
from apmeter.engine.figures import over_classes, threshold_index
from apmeter.engine.grouping import rows_of
from apmeter.engine.match_scene import match
from apmeter.engine.match_table import UNMATCHED, lane_flags
from apmeter.engine.pairs import Pairs, only
from apmeter.errors import InputError
from apmeter.protocols.rules import Band, Figure, Protocol


def at_any_threshold(evaluation: Evaluation, iou: float | None) -> AtThreshold:
    """It matches again if the protocol lacks this threshold."""
    protocol, scene = evaluation.protocol, evaluation.scene
    if iou is None or scene is None or threshold_index(protocol, iou) is not None:
        return AtThreshold(evaluation, iou)
    if not (0 <= iou <= 1 or (protocol.shape.is_distance and 0 <= iou < math.inf)):
        raise InputError(f"A threshold of overlap is from 0 to 1, not {iou}.", "bad-option")
    again = evaluation.of_scene(scene, replace(protocol, thresholds=(float(iou),)), evaluation.threads)
    return AtThreshold(replace(again, notices=evaluation.notices), iou)


class Hits:
    """Found by matching again. Most detections take no object in any lane, and can be left out of that."""

    def __init__(self, lane: AtThreshold) -> None:
        scene, self._rows = lane.scene, np.arange(len(lane.right), dtype=np.int32)
        if _goes_by_area(lane.protocol):  # Other bands may look at a detection's place among the rest.
            self._rows = rows_of(lane.table.slot != UNMATCHED)
        scene = replace(scene, predictions=scene.predictions.take(self._rows))
        self._counted = lane.table.counted[self._rows]
        self._table = match(scene, lane.protocol, lane.evaluation.threads, keep_links=True)

    def at(self, threshold: int, band: int = 0) -> Pairs:
        """In the first band, or in any of `size_bands`."""
        table, links = self._table, self._table.links
        assert links is not None
        is_right = table.verdicts(threshold, band)[0] & self._counted
        won = lane_flags(links.won, table.lane(threshold, band)) & is_right[links.detection]
        pairs = only(Pairs(*links[:3]), won)
        return pairs._replace(detection=self._rows[pairs.detection])


def size_bands(protocol: Protocol) -> tuple[Band, ...]:
    """Those after the first, if they all go by area and share its matching."""
    return protocol.bands[1:] if _goes_by_area(protocol) else ()


def _goes_by_area(protocol: Protocol) -> bool:
    return not protocol.out_of_band and all(
        band == Band(band.name, band.low, band.high) for band in protocol.bands
    )


def class_mean(values: Iterable[float]) -> float:
    """Of those that are defined."""
    return over_classes(Figure("mean"), np.fromiter(values, np.float64))
