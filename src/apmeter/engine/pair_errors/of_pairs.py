"""Each true positive's errors against the object that it took."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from apmeter.base.arrays import Flags, Floats, Indices
from apmeter.data.columns import Scene
from apmeter.data.cuboids import HEADING, SIDES
from apmeter.engine.figures import threshold_index
from apmeter.engine.match_table import Links, MatchTable, lane_flags
from apmeter.errors import InputError
from apmeter.protocols.rules import Protocol


class Matches(NamedTuple):
    scene: Scene
    protocol: Protocol
    detection: Indices
    truth: Indices

    def both(self, name: str) -> tuple[NDArray[Any], NDArray[Any]]:
        """A column of the objects, and of their detections."""
        return getattr(self.scene.truth, name)[self.truth], getattr(self.scene.predictions, name)[
            self.detection
        ]


def _length(vectors: Floats) -> Floats:
    lengths: Floats = np.sqrt((vectors * vectors).sum(axis=1))
    return lengths


def _translation(matches: Matches) -> Floats:
    true, found = matches.both("cuboids")
    return _length(found[:, :2] - true[:, :2])


def _scale(matches: Matches) -> Floats:
    true, found = (cuboids[:, SIDES] for cuboids in matches.both("cuboids"))
    shared = np.minimum(true, found).prod(axis=1)
    errors: Floats = 1 - shared / (true.prod(axis=1) + found.prod(axis=1) - shared)
    return errors


def _orientation(matches: Matches) -> Floats:
    true, found = (cuboids[:, HEADING] for cuboids in matches.both("cuboids"))
    is_symmetric: Flags = matches.scene.classes.among(matches.protocol.half_turn_classes)
    period = np.where(is_symmetric, np.pi, 2 * np.pi)[matches.scene.truth.label[matches.truth]]
    errors: Floats = np.abs((true - found + period / 2) % period - period / 2)
    return errors


def _velocity(matches: Matches) -> Floats:
    true, found = matches.both("velocity")
    return _length(found - true)


def _attribute(matches: Matches) -> Floats:
    true, found = matches.both("state")
    return np.where(true == 0, np.nan, true != found)


ERRORS: dict[str, Callable[[Matches], Floats]] = {
    "translation-error": _translation,
    "scale-error": _scale,
    "orientation-error": _orientation,
    "velocity-error": _velocity,
    "attribute-error": _attribute,
}
NEEDED = {
    "velocity-error": ("velocity", "'velocity'", "NaN"),
    "attribute-error": ("state", "'attribute_name'", "''"),
}
"""The column, its key among arrays, and what stands for none."""


def pair_errors(scene: Scene, table: MatchTable, links: Links) -> Floats:
    """See `MatchTable.pair_errors`."""
    protocol = table.protocol
    errors = np.full((len(table.hit), len(protocol.bands), len(protocol.error_figures)), np.nan)
    for column, figure in enumerate(protocol.error_figures):
        _require_column(scene, figure.measure, figure.name)
        if (threshold := threshold_index(protocol, figure.threshold or 0)) is None:
            continue
        for band in range(len(protocol.bands)):
            if (won := lane_flags(links.won, table.lane(threshold, band))).any():
                matches = Matches(scene, protocol, links.detection[won], links.truth[won])
                errors[table.slot[matches.detection], band, column] = ERRORS[figure.measure](matches)
    return errors


def _require_column(scene: Scene, measure: str, name: str) -> None:
    for side in (scene.truth, scene.predictions) if measure in NEEDED else ():
        column, key, nothing = NEEDED[measure]
        if len(side) and getattr(side, column) is None:
            raise InputError(
                f"{name} needs the {key} of {side.source}. Give it, or {nothing} if there is none.",
                "missing-field",
            )
