"""Notices read off the match table: what limits the figure, and where a reference would print another."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from apmeter.base.arrays import Counts, Flags
from apmeter.base.phrases import counted, examples
from apmeter.data.columns import Scene
from apmeter.engine.evaluation import Evaluation
from apmeter.engine.match_scene import match
from apmeter.engine.match_table import MatchTable, Tier, lane_flags
from apmeter.engine.matcher import effective_thresholds
from apmeter.engine.raw_curves import FPPI_MARKS
from apmeter.errors import InputError, Notice
from apmeter.protocols import COCO, COCO_KEYPOINTS, VOC07
from apmeter.protocols.rules import Protocol
from apmeter.protocols.unranked import without_ranking
from apmeter.spelling import option

LEAST_CUT = 0.2
"""A lower cut on scores costs too little AP to speak of."""
ENOUGH_SCORES = 20
GLANCE = 1000
"""So many scores nearly always show that the rest needn't be read."""


def table_notices(table: MatchTable, scene: Scene | None = None, threads: int = 1) -> Iterator[Notice]:
    to_find = (table.truth_ignored & 1) == 0
    yield from emptiness_notices(bool(to_find.any()), len(table.score))
    if table.protocol.integration.at_hits:
        from apmeter.checks.cut_notices import cut_notices

        yield from cut_notices(table)
    if to_find.any():
        yield from _over_cap(table, to_find)
    if not (to_find.any() and len(table.score)):
        return
    yield from unranked_notices(table.protocol)
    if table.protocol.is_ranked:
        yield from _scores(table, to_find, scene, threads)
    yield from _caps_unlike_coco(table)
    if table.protocol.miss_rate_at == "last-within-or-end" and len(table.images) * FPPI_MARKS[0] < 1:
        yield Notice(
            "flattering-miss-rate",
            f"With {counted(len(table.images), 'image')}, one false positive is already past the lowest "
            f"mark of {FPPI_MARKS[0]:g} an image. If the best detection is one, these rules read the final "
            "recall there, which flatters. Score 100 images or more.",
        )
    if table.protocol.required_classes:
        yield from _classes_counted_as_zero(table, to_find)
    if table.protocol.name == VOC07.name:
        yield from _classes_unlike_devkit(table, to_find)


def emptiness_notices(has_truth: bool, detection_count: int) -> Iterator[Notice]:
    if not has_truth:
        yield Notice("no-truth", "The truth has no object that must be found, so every figure is undefined.")
    elif not detection_count:
        yield Notice(
            "no-predictions", "There are no predictions, so AP is 0. pycocotools fails on such input."
        )


def unranked_notices(protocol: Protocol) -> Iterator[Notice]:
    if not protocol.is_ranked:
        yield Notice(
            "no-scores",
            "The predictions have no scores, so they can't be ranked and AP is undefined. Precision, recall "
            "and F1 come from a maximum matching, which depends on no order. For AP, save each prediction's "
            "confidence with it (in Ultralytics, save_conf=True).",
        )


def _over_cap(table: MatchTable, to_find: Flags) -> Iterator[Notice]:
    protocol = table.protocol
    if not protocol.max_dets or np.bincount(table.truth_image).max() <= (cap := protocol.max_dets[-1]):
        return
    image, label, class_count = table.truth_image[to_find], table.truth_label[to_find], len(table.classes)
    if protocol.cap_per == "class":
        cells, counts = _cell_counts(image.astype(np.int64) * class_count + label)
        cell_image, cell_label = np.divmod(cells, class_count)
    else:  # which classes lose out is up to the scores, so they are taken together
        cell_image, counts = _cell_counts(image.astype(np.int64))
        cell_label = np.zeros_like(cell_image)
    if counts.max() <= cap:
        return
    findable, present = (np.bincount(cell_label, weights) for weights in (np.minimum(counts, cap), counts))
    ceiling = (findable[present > 0] / present[present > 0]).mean()
    crowded = len(set(cell_image[counts > cap].tolist()))
    yield Notice(
        "over-cap",
        f"Only the top {cap:,} detections per image{' and class' * (protocol.cap_per == 'class')} count, but "
        f"there are more objects than that in {counted(crowded, 'image')}, up to {counts.max():,} in "
        f"{examples([table.images.name(cell_image[counts.argmax()])])}. Recall can't exceed "
        f"{min(ceiling, 0.9999):.4f}, which holds AP down. "
        f"Raise the cap with {option('max_dets')}, to {counts.max()} or more.",
    )


def _cell_counts(cells: Counts) -> tuple[Counts, Counts]:
    if cells.max() > 4 * len(cells):
        return np.unique(cells, return_counts=True)
    counts = np.bincount(cells)
    return np.flatnonzero(counts), counts[counts > 0]


def _scores(table: MatchTable, to_find: Flags, scene: Scene | None, threads: int) -> Iterator[Notice]:
    score, glance = table.score, table.score[:: len(table.score) // GLANCE + 1]
    if glance.min() == glance.max() and len(score) > 1 and score.min() == score.max():
        yield from () if table.protocol.truth_first else _equal_scores(table, scene, threads)
    elif glance.min() >= LEAST_CUT and len(set(glance.tolist())) >= ENOUGH_SCORES:
        lowest, strictest = float(score.min()), table.lane(int(effective_thresholds(table.protocol).argmax()))
        some_missed = np.count_nonzero(lane_flags(table.hit, strictest)) < np.count_nonzero(to_find)
        if lowest >= LEAST_CUT and score.max() <= 1 and some_missed:
            yield Notice(
                "scores-cut",
                f"The lowest of {counted(len(score), 'score')} is {lowest:.3g}, so they were probably cut at "
                "a confidence threshold before saving. The curve then ends early, and AP is understated. "
                "Save the predictions with a threshold near 0, such as 0.001.",
            )


def _equal_scores(table: MatchTable, scene: Scene | None, threads: int) -> Iterator[Notice]:
    protocol = table.protocol
    order_matters = table.verdicts()[0].any() and _has_wrong(table)
    advice = "F1 can depend on it too. For one that doesn't, score the predictions at once, from one file."
    if scene is not None:
        try:
            best = Evaluation.of_scene(scene, without_ranking(protocol), threads)
            order_matters = best.metrics["recall"] > 0 and (
                best.metrics["precision"] < 1
                or _has_wrong(table)
                or _has_wrong(match(_reversed(scene), protocol, threads))
            )
            uncapped = " and no cap" * bool((table.tier == Tier.OVER_CAP).any())
            advice = (
                f"F1 doesn't, with a maximum matching{uncapped}: it is {best.metrics['F1']:.4f} over all "
                f"classes, at an overlap of {best.protocol.thresholds[0]:g}."
            )
        except InputError:  # without the cap there are too many pairs
            advice = "F1 can depend on it too."
    if order_matters:
        yield Notice(
            "equal-scores",
            f"All {len(table.score):,} scores are {table.score[0]:g}, so AP depends on the order of the "
            f"predictions. {advice}",
        )


def _has_wrong(table: MatchTable) -> bool:
    return any(table.verdicts(index)[1].any() for index in {0, len(table.protocol.thresholds) - 1})


def _reversed(scene: Scene) -> Scene:
    """Every detection may be right only because the order is lucky."""
    return replace(scene, predictions=scene.predictions.take(np.arange(len(scene.predictions))[::-1]))


def _caps_unlike_coco(table: MatchTable) -> Iterator[Notice]:
    protocol, caps = table.protocol, table.protocol.max_dets
    usual = (COCO_KEYPOINTS if protocol.iou_type == "keypoints" else COCO).max_dets[-1]
    if protocol.name != COCO.name or not caps or caps[-1] == usual:
        return
    ours = f"AP is for the top {caps[-1]:,} detections, the largest cap."
    if usual not in caps:
        yield Notice("cap-differs", f"{ours} pycocotools looks for a cap of {usual}, and would print -1.")
    elif ((table.tier > caps.index(usual)) & (table.tier < Tier.OVER_CAP)).any():
        yield Notice("cap-differs", f"{ours} pycocotools would print the AP of the top {usual}.")


def _classes_counted_as_zero(table: MatchTable, to_find: Flags) -> Iterator[Notice]:
    classes, protocol = table.classes, table.protocol
    is_empty = np.bincount(table.truth_label[to_find], minlength=len(classes)) == 0
    if labels := np.flatnonzero(is_empty & classes.among(protocol.required_classes)).tolist():
        yield Notice(
            "class-without-truth",
            f"There is no object to find in {counted(len(labels), 'class')} "
            f"({examples(map(classes.name, labels))}). The {protocol.name} rules count such a class as 0. "
            f"To leave it out, name the others in {option('only_classes')}.",
        )


def _classes_unlike_devkit(table: MatchTable, to_find: Flags) -> Iterator[Notice]:
    class_count, name = len(table.classes), table.classes.name
    has_truth = np.bincount(table.truth_label[to_find], minlength=class_count) > 0
    if not has_truth.all():
        labels = np.flatnonzero(~has_truth).tolist()
        yield Notice(
            "class-without-truth",
            f"There is no object to find in {counted(len(labels), 'class')} ({examples(map(name, labels))}). "
            "The mean leaves such a class out; the VOC 2007 devkit would count it as 0.",
        )
    found = lane_flags(table.hit, 0)
    if to_find.all() or found.all():
        return
    right, wrong = table.verdicts()
    only_ignored = has_truth & (np.bincount(table.label, minlength=class_count) > 0)
    only_ignored[table.label[right | wrong]] = False
    if only_ignored.any():
        labels = np.flatnonzero(only_ignored).tolist()
        yield Notice(
            "detections-all-ignored",
            f"In {counted(len(labels), 'class')} ({examples(map(name, labels))}), every detection lies on an "
            "ignored object. Such a class scores 0; the VOC 2007 devkit would give NaN.",
        )
