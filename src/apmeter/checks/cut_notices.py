"""What limits a figure that is read at KITTI's cuts, or leaves a class without one."""

from collections.abc import Iterator

import numpy as np

from apmeter.base.phrases import examples
from apmeter.engine.match_table import MatchTable
from apmeter.engine.truth_first.classes import NOT_SCORED, ClassRoles
from apmeter.engine.truth_first.cuts import STEPS, scored_cells, slots_read
from apmeter.errors import Notice
from apmeter.spelling import option

CUT_CODES = ("class-not-scored", "too-few-objects")


def cut_notices(table: MatchTable) -> Iterator[Notice]:
    protocol, name, counts, cells = (
        table.protocol,
        table.classes.name,
        table.truth_counts(),
        scored_cells(table),
    )
    if len(cells) and not (ClassRoles.of(table.classes, protocol).own != NOT_SCORED).any():
        yield Notice(
            "class-not-scored",
            f"The {protocol.name} rules score only {examples(protocol.thresholds_by_class())}, and the "
            f"classes are {examples(map(name, range(len(cells))))}. Rename them with {option('class_map')}.",
        )
    if silent := np.flatnonzero(((counts > 0) & ~cells & cells.any(axis=0)).any(axis=1)).tolist():
        yield Notice(
            "class-not-scored",
            f"There is no detection of {examples(map(name, silent))}, or none with a 3D box. As in KITTI's "
            "devkit, such a class has no figure, and it is left out of the mean. To have a class without "
            f"detections count as 0, list the classes with {option('only_classes')}.",
        )
    if len(few := np.argwhere(cells & (counts <= STEPS))):
        label, band = min(few.tolist(), key=lambda cell: (not counts[tuple(cell)], cell[1]))
        count = int(counts[label, band])
        ceiling = np.mean(np.array(slots_read(protocol.integration)) < count)
        yield Notice(
            "too-few-objects",
            f"Each hit fills at most one of the {STEPS + 1} cuts, so a figure needs that many objects to "
            f"reach 1. {name(label)} has {count} for {protocol.bands[band].name}, where perfect results "
            f"would score {ceiling:.4f}. This holds down figures of "
            f"{examples(map(name, np.unique(few[:, 0])))}. Score more images, or use other rules, such as "
            f"{option('protocol', 'voc12')}.",
        )
