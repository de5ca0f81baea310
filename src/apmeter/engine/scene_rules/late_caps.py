"""Caps that are known only once every image is in: on each class, and one that rises to the fullest image.

Detections are matched best first, so those past a cap change nothing for those within it. Images can
therefore be matched with room to spare, and cut to the cap afterwards.
"""

from dataclasses import replace

import numpy as np

from apmeter.base.arrays import Counts, Indices
from apmeter.engine.grouping import group_rows, sort_by_score
from apmeter.engine.match_table import UNMATCHED, MatchTable, Tier
from apmeter.errors import InputError
from apmeter.protocols.rules import Protocol
from apmeter.spelling import option

ANY_NUMBER = 2**31 - 1


def with_room(protocol: Protocol, object_images: Indices | None = None) -> Protocol:
    """With its cap raised for objects in these images, or for any number of objects."""
    if not (protocol.raise_cap and protocol.max_dets):
        return protocol
    most = ANY_NUMBER if object_images is None else int(np.bincount(object_images, minlength=1).max())
    return replace(protocol, max_dets=(*protocol.max_dets[:-1], max(protocol.max_dets[-1], most)))


def cut_to_cap(table: MatchTable, protocol: Protocol) -> MatchTable:
    """A table that was matched with room, as the protocol has it for the objects that are to be found."""
    if not (protocol.raise_cap and protocol.max_dets):
        return table
    protocol = with_room(protocol, table.truth_image[(table.truth_ignored & 1) == 0])
    cap = protocol.max_dets[-1]
    if not (is_full := np.bincount(table.image) > cap).any():
        return replace(table, protocol=protocol)
    rows = np.flatnonzero(is_full[table.image] & (table.tier != Tier.EXCLUDED))
    group = table.image[rows].astype(np.int64)
    if protocol.cap_per == "class":
        group = group * len(table.classes) + table.label[rows]
    order = np.lexsort((-table.score[rows], group))
    place = np.arange(len(rows)) - np.searchsorted(group[order], group[order])
    over = rows[order[place >= cap]]
    return replace(_without(table, over), protocol=protocol)


def require_known_cap(protocol: Protocol, object_counts: Counts) -> None:
    """Where no one process will see every image's objects. `object_counts` are the images' rows as read."""
    most = int(object_counts.max(initial=0))
    if protocol.raise_cap and protocol.max_dets and most > protocol.max_dets[-1]:
        raise InputError(
            f"The {protocol.name} rules raise the cap of {protocol.max_dets[-1]:,} detections to the most "
            "objects in any one image, and shards this large are matched before those are counted. The "
            f"fullest image has {most:,} labels: pass {option('max_dets', most)}, less any that the rules "
            "leave out.",
            "over-cap",
        )


def capped_by_class(table: MatchTable, threads: int) -> MatchTable:
    """Under `class_cap`. It takes out the lowest scores, so the outcomes of the others stand."""
    if not (cap := table.protocol.class_cap) or np.bincount(table.label).max(initial=0) <= cap:
        return table
    by_class = group_rows(table.label, len(table.classes), threads=threads)
    sort_by_score(by_class, table.score, threads)
    over = by_class.rows[np.arange(len(by_class.rows)) - by_class.offsets[table.label[by_class.rows]] >= cap]
    return _without(table, over)


def _without(table: MatchTable, over: Indices | Counts) -> MatchTable:
    tier, slot = table.tier.copy(), table.slot.copy()
    tier[over], slot[over] = Tier.OVER_CAP, UNMATCHED
    return replace(table, tier=tier, slot=slot)
