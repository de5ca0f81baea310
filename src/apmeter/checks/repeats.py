"""Input that was put together from several: two runs pooled or appended, or a doubled truth."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import fields
from itertools import combinations

import numpy as np

from apmeter.base.arrays import Counts, Flags
from apmeter.base.phrases import examples, quoted
from apmeter.checks.misreading.diagnosis import Attempt
from apmeter.checks.misreading.evidence import EXACT, FEWEST_MATCHES, Fit, beyond_luck, distinct
from apmeter.checks.misreading.trial_images import TrialImages
from apmeter.data.columns import Objects
from apmeter.data.pieces import TracedObjects
from apmeter.data.rows import run_starts
from apmeter.engine.overlap.geometry import Extents, Geometry
from apmeter.errors import Notice
from apmeter.join.file_names import split_name
from apmeter.protocols.rules import Protocol

SAME_BOX = 0.9
MOSTLY = 0.6
SOME_IMAGES = 0.05
"""A sampler that pads its last batch repeats fewer."""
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
    is_most = distinct(twins) >= MOSTLY * len(truth) and distinct(twins) - distinct(copies) >= FEWEST_MATCHES
    is_copy = np.bincount(pairs.detection[is_twin & (pairs.overlap >= EXACT)], minlength=len(truth)) > 0
    if is_most or _fill_whole_images(is_copy, offsets):
        first = truth.images.name(truth.image[twins[0]])
        yield Notice(
            "repeated-truth",
            f"{distinct(twins) / len(truth):.0%} of the objects in {truth.source} are there more than once, "
            f"as in the image {quoted(first)}. Each copy would have to be found. Keep one copy of the "
            "labels.",
        )


def repeated_predictions(trial: TrialImages) -> Iterator[Notice]:
    """If most of the top detections, or all those of some images, are there twice, to the last digit."""
    found = trial.predictions
    if found.boxes is None:
        return
    rows = np.column_stack(
        [found.image, found.label, found.boxes, *([] if found.score is None else [found.score])]
    )
    if np.count_nonzero(np.diff(np.sort(rows.sum(axis=1))) == 0) < FEWEST_MATCHES or np.isnan(rows).any():
        return
    _, kind, counts = np.unique(rows, axis=0, return_inverse=True, return_counts=True)
    is_copy = counts[kind.ravel()] > 1
    is_most = is_copy.mean() >= MOSTLY and np.count_nonzero(counts > 1) >= 2 * FEWEST_MATCHES
    if is_most or _fill_whole_images(is_copy, trial.offsets, cut=1):
        yield Notice(
            "repeated-predictions",
            f"{is_copy.mean():.0%} of the top detections of {found.source} are there more than once, as in "
            f"the image {quoted(found.images.name(found.image[is_copy.argmax()]))}, and each copy would be a "
            "false positive. Look for a file that was appended to, or images that were predicted twice.",
        )


def _fill_whole_images(is_copy: Flags, offsets: Counts, cut: int = 0) -> bool:
    """As after a run that was begun again. A sample may have `cut` rows of an image without their twins."""
    copies, counts = np.diff(np.append(0, is_copy.cumsum())[offsets]), np.diff(offsets)
    whole = np.count_nonzero((copies > 0) & (copies >= counts - cut * (counts % 2)))
    return bool(whole >= max(FEWEST_MATCHES, SOME_IMAGES * len(counts)))


def mixed_scores(attempt: Attempt) -> Iterator[Notice]:
    """If the detections that find an object have high fractions and high percentages, and little between."""
    found = attempt.trial.predictions
    if attempt.fit is None or found.score is None or found.score.max(initial=0) <= 1:
        return
    rows = attempt.fit.pairs.detection
    below, low, between, high = np.histogram(found.score[rows], [-np.inf, 0.25, 1 + 1e-9, 10, np.inf])[0]
    if min(low, high) >= FEWEST_MATCHES * (1 + between) and low > below:
        yield Notice(
            "mixed-scores",
            f"{found.source} seems to have scores on two scales: of {len(rows):,} sampled detections that "
            f"find an object, {low + below:,} have a score up to 1, and {high:,} one from 10 to "
            f"{found.score.max():g}. All are ranked together, so write them on one scale.",
        )


def different_runs(attempt: Attempt) -> Iterator[Notice]:
    """If files each find the same objects. Shuffled shards would as often have both finds in one file."""
    truth, predictions = attempt.sides
    are_files = isinstance(predictions, TracedObjects) and len(predictions.files) > 1
    if not are_files and _finds_objects_twice(attempt.fit):
        predictions = _in_passes(predictions, attempt.paired.places)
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
            else ("pass", "it seems that a second run was appended")
        )
        yield Notice(
            "different-runs",
            f"{count / len(shards_of):.0%} of the objects that are found are found in more than one {place} "
            f"({files}), so {cause}. Score one of them, or use compare for two.",
        )


def _finds_objects_twice(fit: Fit | None) -> bool:
    return fit is not None and distinct(fit.every_pair.detection) > 1.25 * len(fit.pairs.truth)


def _in_passes(predictions: Objects, places: Sequence[int] | None) -> Objects:
    """As several files, if it goes through its images several times, as a file that was appended to does."""
    starts = run_starts(predictions.image)
    if len(starts) > MOST_RUNS * len(predictions.images):
        return predictions
    has_a_file_each = predictions.images.names and not split_name(predictions.images.name(0)).extension
    if has_a_file_each and (passes := _by_score(predictions, starts)) is not None:
        return _traced(
            predictions, [f"pass {each + 1} in each file" for each in range(passes.max() + 1)], passes
        )
    images = predictions.image[starts]
    if places is not None:  # A second run may spell the images' names in another way.
        images = np.where((paired := np.array(places)[images]) < 0, -1 - images, paired)
    edges, seen = [0], set[int]()
    for row, image in zip(starts.tolist(), images.tolist(), strict=True):
        if image in seen:
            edges.append(row)
            seen.clear()
        seen.add(image)
    sizes = np.diff([*edges, len(predictions)])
    if len(edges) > MOST_RUNS or len(seen) < FEWEST_MATCHES or 2 * sizes.min() < sizes.max():
        return predictions
    names = [f"{predictions.source} from record {row + 1:,}" for row in edges]
    return _traced(predictions, names, np.repeat(np.arange(len(edges)), sizes))


def _by_score(predictions: Objects, starts: Counts) -> Counts | None:
    """Each row's pass, if the order of score begins again in most images. YOLO's tools append to a file."""
    if predictions.score is None:
        return None
    steps = np.diff(predictions.score, prepend=0)
    steps[starts] = 0
    breaks = min(steps > 0, steps < 0, key=np.count_nonzero).cumsum()
    passes: Counts = breaks - np.repeat(breaks[starts], np.diff(starts, append=len(breaks)))
    last = np.maximum.reduceat(passes, starts)
    return passes if 0 < last.max() < MOST_RUNS and np.mean(last == last.max()) >= 0.5 else None


def _traced(predictions: Objects, files: list[str], shard: Counts) -> TracedObjects:
    columns = {field.name: getattr(predictions, field.name) for field in fields(Objects)}
    return TracedObjects(**columns, files=files, shard=shard)


def _same_shard_chance(found: TracedObjects) -> float:
    """For two detections of one image, if its rows were dealt at random to the files that have it."""
    assert found.shard is not None
    cells, counts = np.unique(found.image.astype(np.int64) << 32 | found.shard, return_counts=True)
    totals, shares = np.bincount(cells >> 32, counts), np.bincount(found.shard) / len(found)
    return float(max(counts @ (counts - 1) / max(float(totals @ (totals - 1)), 1), shares @ shares))
