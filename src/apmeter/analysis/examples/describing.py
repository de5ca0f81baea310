"""Turns rows into examples, each with its reason and its partner."""

from typing import TYPE_CHECKING

import numpy as np

from apmeter.analysis.at_threshold import NOBODY
from apmeter.analysis.error_kinds import ErrorKind
from apmeter.analysis.examples.at_cut import AtCut
from apmeter.analysis.examples.query import Example, ExamplePartner, ExampleSide, Rectangle
from apmeter.analysis.reasons import Why, cause_words, in_its_terms
from apmeter.analysis.verdicts import ERRORS, FATE_WORDS, Fate, fates
from apmeter.engine.pairs import Pairs, box_overlaps

if TYPE_CHECKING:
    from apmeter.analysis.examples.finder import AtScore

NAMES_A_RANK = (Why.DUPLICATE, Why.IN_FOUND_GROUP)
"""In detail, these point into one class's ranking, which a picture doesn't show."""


class Describer:
    """An object's fate takes a search for pairs at each score, so only the images that are shown get one."""

    def __init__(self, judged: "AtScore") -> None:
        self._judged, self._lane, self._finder = judged, judged.lane, judged.finder
        self._words = cause_words(self._lane.protocol)
        self._is_known = np.zeros(len(self._lane.table.images), np.bool_)
        self._fate, self._nearest, self._other = np.zeros((3, len(judged.found)), np.int32)
        self._overlap = np.zeros(len(judged.found))

    def describe(self, rows: list[int], pairs: Pairs | None = None) -> list[Example]:
        """An object is given as `~row`. A detection among the `pairs` has its partner from there."""
        table = self._lane.table
        self.learn([table.truth_image.item(~row) if row < 0 else table.image.item(row) for row in rows])
        partners = (
            {} if pairs is None else dict(zip(pairs.detection.tolist(), pairs.truth.tolist(), strict=True))
        )
        return [
            self._object(~row)
            if row < 0
            else self._detection(row, partners.get(row, self._finder.about.item(row)))
            for row in rows
        ]

    def learn(self, images: list[int]) -> None:
        if self._is_known[images].all():
            return
        new, table = np.zeros_like(self._is_known), self._lane.table
        new[images] = True
        new &= ~self._is_known
        fate, nearest, overlap, other = fates(
            self._lane, self._judged.kept, self._judged.missed, new[table.image]
        )
        rows = np.flatnonzero(new[table.truth_image])
        self._fate[rows], self._nearest[rows] = fate[rows], nearest[rows]
        self._overlap[rows], self._other[rows] = overlap[rows], other[rows]
        self._is_known |= new

    def _detection(self, row: int, partner: int) -> Example:
        lane, reasons = self._lane, self._finder.reasons
        cause = Why(reasons.cause.item(row))
        reason = (
            self._words[cause] if cause in NAMES_A_RANK else reasons.in_detail(row, np.empty(0, np.int64))
        )
        verdict = "TP" if lane.right[row] else "FP" if lane.wrong[row] else "ignored"
        is_nearest = partner == reasons.nearest.item(row)
        overlap = reasons.overlap.item(row) if is_nearest else self._measured(row, partner)
        about = self._partner("object", partner, partner == lane.partner.item(row))
        return self._example("detection", row, verdict, reason, self._judged.error.item(row), overlap, about)

    def _object(self, row: int) -> Example:
        judged, fate = self._judged, Fate(self._fate.item(row))
        verdict = "TP" if judged.found[row] else "FN" if judged.missed[row] else "ignored"
        partner, overlap, reason = self._nearest.item(row), self._overlap.item(row), FATE_WORDS[fate]
        reason = in_its_terms(self._lane.protocol, reason)
        if fate == Fate.OTHER_CLASS:
            partner = self._other.item(row)
            overlap = self._measured(partner, row)
        is_matched = partner != NOBODY and partner == self._lane.taker.item(row) and judged.kept[partner]
        about = self._partner("detection", partner, is_matched)
        return self._example("object", row, verdict, reason, judged.object_error.item(row), overlap, about)

    def _example(
        self,
        side: ExampleSide,
        row: int,
        verdict: str,
        reason: str,
        kind: int,
        overlap: float,
        partner: ExamplePartner | None,
    ) -> Example:
        table = self._lane.table
        image = (table.image if side == "detection" else table.truth_image).item(row)
        name, score = self._name_and_score(side, row)
        if isinstance(self._lane, AtCut):
            reason = self._lane.own_reason(side, row) or reason
        return Example(
            side,
            int(row),
            self._finder.input_rows[side].item(row),
            image,
            table.images.name(image),
            table.images.ids[image],
            (table.label if side == "detection" else table.truth_label).item(row),
            name,
            score,
            verdict,
            reason,
            None if kind == ErrorKind.NONE else ERRORS[kind],
            None if partner is None else abs(float(overlap)),  # A distance is kept as minus itself.
            self._box(side, row),
            partner,
        )

    def _partner(self, side: ExampleSide, row: int, is_matched: bool) -> ExamplePartner | None:
        if row == NOBODY:
            return None
        name, score = self._name_and_score(side, row)
        return ExamplePartner(side, int(row), name, score, self._box(side, row), bool(is_matched))

    def _name_and_score(self, side: ExampleSide, row: int) -> tuple[str, float | None]:
        """The class's own name, even if classes are scored as one."""
        scene = self._finder.scene
        if side == "object":
            is_region = scene.truth.region is not None and scene.truth.region[row]
            return "region" if is_region else scene.classes.name(scene.truth.label.item(row)), None
        score = self._lane.table.score.item(row) if self._lane.protocol.is_ranked else None
        return scene.classes.name(scene.predictions.label.item(row)), score

    def _box(self, side: ExampleSide, row: int) -> Rectangle:
        left, top, right, bottom = self._finder.boxes[side][row].tolist()
        return left, top, right, bottom

    def _measured(self, detection: int, truth: int) -> float:
        """The overlap of two shapes of different classes."""
        matching = self._lane.matching
        if (measure := matching.geometry.measure) is not None:
            rows = np.array([[detection], [truth]], np.int32)
            return float(measure(rows[0], rows[1], matching.is_region, matching.search.floor)[0])
        boxes = self._finder.boxes["detection"][[detection]], self._finder.boxes["object"][[truth]]
        is_region = matching.is_region[truth : truth + 1]
        return float(box_overlaps(*boxes, "xyxy", matching.search.pixel, is_region)[0, 0])
