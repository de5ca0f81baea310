"""Scores some of the objects with the others ignored. Each slice is a band, so many are matched at once."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from apmeter.analysis.bands import only_bands
from apmeter.analysis.slices.values import Attribute, Slice
from apmeter.analysis.subsets import Scored
from apmeter.checks.notices import of_a_part
from apmeter.engine.integration import ClassScores, class_scores, integrate
from apmeter.engine.match_scene import SceneMatcher
from apmeter.engine.match_table import EVERY_BAND, MatchTable
from apmeter.engine.scene_rules.late_caps import capped_by_class
from apmeter.protocols.rules import Band

MOST_BANDS = EVERY_BAND.bit_length()


def of_objects(
    evaluation: Scored, matching: SceneMatcher, parts: Sequence[tuple[Attribute, Slice]]
) -> Iterator[Scored]:
    """An evaluation for each slice. It has the protocol's figures, but for those of the size bands."""
    first, *others = evaluation.protocol.bands
    # The first band is renamed after the slice, so that a signature tells the slice from the whole.
    figures = tuple(
        replace(figure, band=None) if figure.band == first.name else figure
        for figure in evaluation.protocol.figures
    )
    needed = {figure.band for figure in figures}
    bands = (first, *(band for band in others if band.name in needed or band.pairing != first.pairing))
    at_once, threads = MOST_BANDS // len(bands), evaluation.threads
    # AP and recall come for all bands from one walk down the ranking.
    is_plain = len(bands) == 1 and all(
        figure.measure in ("ap", "recall") and figure.over_classes in ("mean", "median") for figure in figures
    )
    for start in range(0, len(parts), at_once):
        chunk = parts[start : start + at_once]
        table = capped_by_class(_match(matching, bands, chunk), threads)
        shared = integrate(table, evaluation.ranking, threads) if is_plain else None
        for index, (attribute, part) in enumerate(chunk):
            named = (replace(first, name=f"{attribute.name} {part.name}"), *bands[1:])
            # A class that a slice can't have, such as cones beyond their range, mustn't count against it.
            rules = replace(evaluation.protocol, bands=named, figures=figures, required_classes=())
            own = only_bands(table, index * len(bands), rules)
            scores = (
                class_scores(own, evaluation.ranking, threads) if shared is None else _of_band(shared, index)
            )
            notices = of_a_part(evaluation.notices, own)
            yield type(evaluation)(
                own.protocol, own.classes, len(own.images), scores, notices, own, threads=threads
            )


def _match(
    matching: SceneMatcher, bands: tuple[Band, ...], parts: Sequence[tuple[Attribute, Slice]]
) -> MatchTable:
    truth_inside = np.zeros(len(matching.truth_label), np.uint16)
    outside = np.zeros(len(matching.label), np.uint16)
    for index, (attribute, part) in enumerate(parts):
        bits = np.uint16(((1 << len(bands)) - 1) << index * len(bands))
        truth_inside[part.members] |= bits
        if (numbers := attribute.of_detections) is not None and part.span is not None:
            outside |= ~part.span.holds(numbers) * bits
    return matching.with_bands(bands * len(parts), ~truth_inside, outside).table()


def _of_band(scores: ClassScores, band: int) -> ClassScores:
    return ClassScores(
        scores.ap[:, [band]],
        scores.recall[:, [band]],
        scores.truth_counts[:, [band]],
        scores.detection_counts,
    )
