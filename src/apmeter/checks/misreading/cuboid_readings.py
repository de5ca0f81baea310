"""Predicted 3D boxes that fit far better in another format than the stated one, or are in other axes."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import permutations, product

import numpy as np

from apmeter.base.arrays import Floats
from apmeter.checks.misreading.diagnosis import Attempt
from apmeter.data.boxes import box_sides
from apmeter.data.columns import Objects, Scene
from apmeter.data.cuboid_formats import KITTI_FORMAT, ORIGINS, SWITCHES, CuboidFormat
from apmeter.data.cuboids import SIDES
from apmeter.engine.overlap.by_type import geometry_of
from apmeter.errors import InputError, Notice
from apmeter.protocols.rules import Protocol
from apmeter.spelling import option, passing

FEWEST_PAIRS = 10
GOOD_FIT = 0.7
FAR_BETTER, LEAST_GAIN, MOST_PAIRS = 1.25, 0.1, 0.8
SIDE_NAMES = {"l": "length", "w": "width", "h": "height"}


def misread_cuboids(attempt: Attempt) -> Iterator[Notice]:
    protocol, truth, found = attempt.protocol, attempt.trial.truth, attempt.trial.predictions
    is_compared = protocol.shape.is_cuboid or "cuboids" in protocol.more_columns
    if not is_compared or protocol.shape.is_distance or truth.cuboids is None or found.cuboids is None:
        return
    if (
        protocol.truth_first
        and found.boxes is not None
        and not box_sides(found.boxes, found.box_format)[1].any()
    ):
        yield Notice(
            "missing-boxes",
            f"The boxes in the image of {found.source} have no height. The {protocol.name} rules go by that "
            "height even in 3D, so every detection would be too short. Project the 3D boxes into the image.",
        )
    if protocol.shape.is_box and attempt.fit is not None:
        pairs = attempt.fit.pairs
        yield from _other_axes(truth.cuboids[pairs.truth], found.cuboids[pairs.detection], found.source)
    rows, objects = attempt.trial.neighbours
    apart = np.hypot(*(found.cuboids[rows, :2] - truth.cuboids[objects, :2]).T)
    is_near = apart < truth.cuboids[objects, 3:5].mean(axis=1) / 3
    if found.cuboid_format and np.count_nonzero(is_near) >= FEWEST_PAIRS:
        yield from _other_format(truth.take(objects[is_near]), found.take(rows[is_near]), protocol)


def _other_axes(truth: Floats, found: Floats, source: str) -> Iterator[Notice]:
    """Of pairs that match in the image."""
    apart, ranges = np.hypot(*(found - truth)[:, :2].T), np.hypot(*truth[:, :2].T)
    known = np.count_nonzero(~np.isnan(apart))
    if known >= FEWEST_PAIRS and np.count_nonzero(apart > ranges / 2) >= MOST_PAIRS * known:
        yield Notice(
            "cuboid-format",
            f"The boxes of {source} fit in the image, but in space they lie a median of "
            f"{np.nanmedian(apart):.3g} from their objects. Give them in the truth's axes: KITTI's are the "
            f"camera's, and not the lidar's. To score only the image, pass {option('iou_type', 'bbox')}.",
        )


def _other_format(truth: Objects, found: Objects, protocol: Protocol) -> Iterator[Notice]:
    """Row for row, the two sides are about the same objects."""
    assert found.cuboids is not None
    stated, rows = CuboidFormat.parse(found.cuboid_format, ""), np.arange(len(found), dtype=np.int32)
    numbers = stated.written(found.cuboids)
    is_solid = protocol.iou_type != "bev" and not np.isnan(found.cuboids[:, SIDES]).any()
    rules = replace(protocol, iou_type="3d" if is_solid else "bev")

    def overlaps(reading: CuboidFormat) -> Floats:
        try:
            measure = geometry_of(
                Scene(truth, replace(found, cuboids=reading.converted(numbers))), rules, 1
            ).measure
        except InputError:  # The engine names a faulty box by its place in the file.
            return np.zeros(len(rows))
        assert measure is not None
        return measure(rows, rows, np.zeros(len(rows), np.bool_), 0.0)

    now = overlaps(stated)
    if now.mean() >= GOOD_FIT:
        return
    best = max(_other_formats(stated), key=lambda reading: overlaps(reading).mean())
    better = overlaps(best)
    gains, changes = np.count_nonzero(better > now), np.count_nonzero(better != now)
    is_far_better = better.mean() >= max(FAR_BETTER * now.mean(), now.mean() + LEAST_GAIN)
    if not is_far_better or gains < max(MOST_PAIRS * changes, FEWEST_PAIRS):
        return
    options = {"pred_cuboid_format": str(best)}
    is_truth_sure = truth.cuboid_format == str(CuboidFormat.parse(KITTI_FORMAT, ""))
    yield Notice(
        "cuboid-format",
        f"The 3D boxes of {found.source} overlap their objects by {now.mean():.2f} on average, and by "
        f"{better.mean():.2f} if {' and '.join(_differences(stated, best))}. Pass {passing(options)}"
        f"{'' if is_truth_sure else ', unless it is the truth that is misread'}.",
        options if is_truth_sure else {},
    )


def _other_formats(stated: CuboidFormat) -> Iterator[CuboidFormat]:
    """Of equals, the one that changes least comes first."""
    own = "".join(letter for letter in stated.order if letter in SIDE_NAMES)
    orders = [stated.order.translate(str.maketrans(own, "".join(sides))) for sides in permutations(own)]
    origins = sorted(ORIGINS, key=stated.origin.__ne__)
    toggled = [set(stated.switches) ^ change for change in (set(), *({word} for word in SWITCHES))]
    for switches, origin, order in product(toggled, origins, orders):
        yield CuboidFormat(order, stated.axes, origin, tuple(word for word in SWITCHES if word in switches))


def _differences(stated: CuboidFormat, best: CuboidFormat) -> Iterator[str]:
    if best.order != stated.order:
        yield f"their sides are written as {_sides(best)}, and not as {_sides(stated)}"
    if best.origin != stated.origin:
        yield f"x, y, z is their {best.origin}"
    for word in set(best.switches) ^ set(stated.switches):
        yield f"their heading is {'not ' * (word in stated.switches)}{'in ' * (word == 'degrees')}{word}"


def _sides(reading: CuboidFormat) -> str:
    return ", ".join(SIDE_NAMES[letter] for letter in reading.order if letter in SIDE_NAMES)
