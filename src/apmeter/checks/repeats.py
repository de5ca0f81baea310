"""Input that holds the same objects twice: two runs pooled as shards, or a doubled truth."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import fields
from itertools import combinations

import numpy as np

from apmeter.base.phrases import examples, quoted
from apmeter.checks.misreading.diagnosis import Attempt
from apmeter.checks.misreading.evidence import FEWEST_MATCHES, Fit, beyond_luck, distinct
from apmeter.checks.misreading.trial_images import TrialImages
from apmeter.data.columns import Objects
from apmeter.data.pieces import TracedObjects
from apmeter.data.rows import run_starts
from apmeter.engine.overlap.geometry import Extents, Geometry
from apmeter.errors import Notice
from apmeter.protocols.rules import Protocol

SAME_BOX = 0.9
MOSTLY = 0.6
MOST_OBJECTS = 1200
MOST_RUNS = 8
"""So many of an object's best detections are looked at."""


def repeated_truth(trial: TrialImages, protocol: Protocol, fit: Fit | None = None) -> Iterator[Notice]:
    """If most objects have a twin of their class. A good model's detections would then each lie on two."""
    if fit and 2 * len(fit.pairs.truth) > len(trial.truth):
        found = fit.every_pair.detection
        if len(found) < 1.15 * distinct(found):
            return
    offsets = np.minimum(trial.truth_offsets, MOST_OBJECTS)
    truth = trial.truth.take(np.arange(offsets[-1]))
    if truth.boxes is None or len(truth) < 2 * FEWEST_MATCHES:
        return
    extents = Extents(np.nan_to_num(truth.boxes), truth.box_format)
    pairs = TrialImages(truth, truth, offsets, offsets).pairs(Geometry(extents, extents))
    is_twin = (pairs.overlap >= SAME_BOX) & (pairs.detection != pairs.truth)
    is_twin &= truth.label[pairs.detection] == truth.label[pairs.truth]
    if protocol.drop_repeated_labels and truth.repeated is not None:
        is_twin &= ~(truth.repeated[pairs.detection] | truth.repeated[pairs.truth])
    twins, copies = pairs.detection[is_twin], pairs.detection[is_twin & (pairs.truth < pairs.detection)]
    if distinct(twins) >= MOSTLY * len(truth) and distinct(twins) - distinct(copies) >= FEWEST_MATCHES:
        first = truth.images.name(truth.image[twins[0]])
        yield Notice(
            "repeated-truth",
            f"{distinct(twins) / len(truth):.0%} of the objects in {truth.source} are there more than once, "
            f"as in the image {quoted(first)}. Each copy would have to be found. Keep one copy of the "
            "labels.",
        )


def repeated_predictions(trial: TrialImages) -> Iterator[Notice]:
    """If most of the top detections are there twice, to the last digit."""
    found = trial.predictions
    if found.boxes is None:
        return
    rows = np.column_stack(
        [found.image, found.label, found.boxes, *([] if found.score is None else [found.score])]
    )
    if np.count_nonzero(np.diff(np.sort(rows.sum(axis=1))) == 0) < len(rows) / 4 or np.isnan(rows).any():
        return
    counts = np.unique(rows, axis=0, return_counts=True)[1]
    if counts[counts > 1].sum() >= MOSTLY * len(rows) and np.count_nonzero(counts > 1) >= 2 * FEWEST_MATCHES:
        yield Notice(
            "repeated-predictions",
            f"Most top detections of {found.source} are there more than once, and each copy would be a false "
            "positive. Look for a file that was appended to, or images that were predicted twice.",
        )


def different_runs(attempt: Attempt) -> Iterator[Notice]:
    """If files each find the same objects. Shuffled shards would as often have both finds in one file."""
    truth, predictions = attempt.sides
    are_files = isinstance(predictions, TracedObjects) and len(predictions.files) > 1
    if not are_files and _finds_objects_twice(attempt.fit):
        predictions = _in_passes(predictions)
    if not isinstance(predictions, TracedObjects) or len(predictions.files) < 2:
        return
    depth = min(len(predictions.files), MOST_RUNS)
    trial = TrialImages.of(truth, predictions, attempt.paired, depth=3 * depth)
    found, fit = trial.predictions, attempt.fit_of(trial)
    assert isinstance(found, TracedObjects)
    if fit is None or found.shard is None:
        return
    # A trial's rows are in order of score, so each object's finds of one class come best first.
    pairs = fit.every_pair
    keys = pairs.truth.astype(np.int64) * len(found.classes) + found.label[pairs.detection]
    shards_of: dict[int, list[int]] = {}
    for row in np.lexsort((pairs.detection, keys)).tolist():
        shards_of.setdefault(int(keys[row]), []).append(int(found.shard[pairs.detection[row]]))
    finds = Counter(shard for shards in shards_of.values() for shard in set(shards))
    shared = Counter(shard for shards in shards_of.values() if len(set(shards)) > 1 for shard in set(shards))
    twice = [one != other for shards in shards_of.values() for one, other in combinations(shards[:depth], 2)]
    count = sum(len(set(shards)) > 1 for shards in shards_of.values())
    if count < max(FEWEST_MATCHES, (0.2 if are_files else MOSTLY) * len(shards_of)) or all(
        shared[shard] < MOSTLY * finds[shard] for shard in shared
    ):
        return
    apart = 1 - _same_shard_chance(found)
    is_plain = all(twice) and count >= 0.9 * len(shards_of) and len(predictions.files) == 2
    if is_plain or (np.mean(twice) >= (1 + apart) / 2 and beyond_luck(sum(twice), len(twice), apart, 1e-5)):
        files = examples(predictions.files[shard] for shard in sorted(shared))
        place, cause = (
            ("file", "these are different runs and not shards of one")
            if are_files
            else ("pass through the images", "it seems that a second run was appended")
        )
        yield Notice(
            "different-runs",
            f"{count / len(shards_of):.0%} of the objects that are found are found in more than one {place} "
            f"({files}), so {cause}. Score one of them, or use compare for two.",
        )


def _finds_objects_twice(fit: Fit | None) -> bool:
    return fit is not None and distinct(fit.every_pair.detection) > 1.25 * len(fit.pairs.truth)


def _in_passes(predictions: Objects) -> Objects:
    """As several files, if it goes through its images several times, as a file that was appended to does."""
    starts = run_starts(predictions.image)
    if len(starts) > MOST_RUNS * len(predictions.images):
        return predictions
    edges, seen = [0], set[int]()
    for row, image in zip(starts.tolist(), predictions.image[starts].tolist(), strict=True):
        if image in seen:
            edges.append(row)
            seen.clear()
        seen.add(image)
    sizes = np.diff([*edges, len(predictions)])
    if len(edges) > MOST_RUNS or len(seen) < 2 * FEWEST_MATCHES or 2 * sizes.min() < sizes.max():
        return predictions
    return TracedObjects(
        **{field.name: getattr(predictions, field.name) for field in fields(Objects)},
        files=[f"{predictions.source} from record {row + 1:,}" for row in edges],
        shard=np.repeat(np.arange(len(edges)), sizes),
    )


def _same_shard_chance(found: TracedObjects) -> float:
    """For two detections of one image, if its rows were dealt at random to the files that have it."""
    assert found.shard is not None
    cells, counts = np.unique(found.image.astype(np.int64) << 32 | found.shard, return_counts=True)
    totals, shares = np.bincount(cells >> 32, counts), np.bincount(found.shard) / len(found)
    return float(max(counts @ (counts - 1) / max(float(totals @ (totals - 1)), 1), shares @ shares))
