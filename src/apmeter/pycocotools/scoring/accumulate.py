"""`accumulate`: COCO's arrays of precision, recall and scores, from the engine's integrator."""

import time
from collections.abc import Hashable, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from apmeter.base.arrays import Counts, Floats
from apmeter.base.parallel import thread_count
from apmeter.base.phrases import counted, examples
from apmeter.data.columns import Classes, Images
from apmeter.engine.integration import ClassScores, integrate, rank
from apmeter.engine.match_table import MatchTable, pack_lanes
from apmeter.errors import InputError, Notice
from apmeter.protocols.rules import Protocol
from apmeter.pycocotools.loading.columns import Record
from apmeter.pycocotools.params import Params, category_axis, keys_of, numbers, one_band_protocol
from apmeter.pycocotools.scoring.eval_imgs import Block, Entry, EntrySource, block_of_dicts, joined

UNDEFINED = -1.0
NOT_EVALUATED = -1


class Curves:
    """Each area range's curves. The summary needs few of them, so the full arrays wait until asked for."""

    def __init__(self, params: Params) -> None:
        self.has_detections = False
        self._params, self._caps = params, [int(cap) for cap in params.maxDets]
        self._date = time.strftime("%Y-%m-%d %H:%M:%S")
        self._shape = (np.size(params.iouThrs), np.size(params.recThrs), len(category_axis(params)))
        self._parts: list[tuple[_Integrals, int] | None] = [None] * len(params.areaRng)

    def add(self, table: MatchTable, first_band: int = 0) -> None:
        """Take the table's bands as the area ranges from this one on."""
        integrals = _Integrals(table)
        for band in range(len(table.protocol.bands)):
            self._parts[first_band + band] = integrals, band
        self.has_detections |= len(table.score) > 0

    def read(self, name: str, band: int, cap: int) -> Floats:
        """`eval[name][..., band, cap]`."""
        thresholds, _, categories = self._shape
        if (part := self._parts[band]) is None or self._caps[cap] not in part[0].caps:
            return np.full((thresholds, categories) if name == "recall" else self._shape, UNDEFINED)
        return part[0].read(name, part[1], part[0].caps.index(self._caps[cap]))

    def as_dict(self) -> Record:
        counts = [*self._shape, len(self._parts), len(self._caps)]
        arrays = {
            "precision": np.empty(counts),
            "recall": np.empty(counts[:1] + counts[2:]),
            "scores": np.empty(counts),
        }
        for (name, array), (band, cap) in product(arrays.items(), np.ndindex(*counts[3:])):
            array[..., band, cap] = self.read(name, band, cap)
        return {"params": self._params, "counts": counts, "date": self._date, **arrays}


class _Integrals:
    def __init__(self, table: MatchTable) -> None:
        self.caps = table.protocol.max_dets
        self._table, self._ranking = table, rank(table, thread_count())
        self._by_cap: dict[int, ClassScores] = {}
        self._at_largest_cap = self._scores(len(self.caps) - 1)

    def _scores(self, cap: int) -> ClassScores:
        if cap not in self._by_cap:
            self._by_cap[cap] = integrate(
                self._table, self._ranking, thread_count(), cap=cap, keep_samples=True
            )
        return self._by_cap[cap]

    def read(self, name: str, band: int, cap: int) -> Floats:
        values: Floats | None = self._at_largest_cap.recall[..., cap]
        if name != "recall":
            values = self._scores(cap).samples if name == "precision" else self._scores(cap).sample_scores
        assert values is not None
        by_category = values[:, band].transpose(*range(1, values.ndim - 1), 0)
        return np.where(self._at_largest_cap.truth_counts[:, band] > 0, by_category, UNDEFINED)


def is_same_run(asked: Params, evaluated: Params) -> bool:
    """Whether the settings that `accumulate` reads are those that `evaluate` had."""
    return (
        list(asked.imgIds) == list(evaluated.imgIds)
        and category_axis(asked) == category_axis(evaluated)
        and all(
            numbers(getattr(asked, name)) == numbers(getattr(evaluated, name))
            for name in ("iouThrs", "recThrs", "maxDets", "areaRng")
        )
    )


def add_entries(curves: Curves, entries: Sequence[Any], asked: Params, evaluated: Params) -> list[Notice]:
    """Accumulate `evalImgs`, which is laid out by `evaluated`, for the part that `asked` names."""
    shape = (len(category_axis(evaluated)), len(evaluated.areaRng), len(evaluated.imgIds))
    grid = np.fromiter(entries, object, len(entries))
    notices: list[Notice] = []
    if len(grid) == np.prod(shape):
        grid = grid.reshape(shape)
    elif (once := _each_image_once(grid, evaluated)) is not None:
        repeats = counted((len(grid) - once.size) // (shape[0] * shape[1]), "repeat")
        message = f"evalImgs has {repeats} of images, as a sampler's padding gives. Each image counts once."
        grid, notices = once, [Notice("repeated-images", message)]
    else:
        raise InputError(
            f"evalImgs has {len(entries):,} entries, but _paramsEval has {shape} categories, area ranges and "
            "images. After merging batches, set _paramsEval to a copy of the params that they make up.",
            "bad-input",
        )

    def places(name: str, wanted: Sequence[Hashable], known: Sequence[Hashable]) -> list[int]:
        if wanted == known:
            return list(range(len(known)))
        place_of = {key: place for place, key in enumerate(known)}
        if missing := [key for key in wanted if key not in place_of]:
            message = f"params.{name} has {examples(missing)}, which evaluate() didn't cover. Run it again."
            notices.append(Notice("not-evaluated", message))
        return [place_of.get(key, NOT_EVALUATED) for key in wanted]

    images = places("imgIds", keys_of(asked.imgIds), keys_of(evaluated.imgIds))
    categories = places("catIds", keys_of(category_axis(asked)), keys_of(category_axis(evaluated)))
    bands = places("areaRng", *([*map(numbers, params.areaRng)] for params in (asked, evaluated)))
    thresholds = places("iouThrs", numbers(asked.iouThrs), numbers(evaluated.iouThrs))
    highest_cap = max(evaluated.maxDets)
    places("maxDets", [cap for cap in asked.maxDets if cap > highest_cap], [])
    protocol = one_band_protocol(asked)
    protocol = replace(protocol, max_dets=tuple(cap for cap in protocol.max_dets if cap <= highest_cap))
    if NOT_EVALUATED in thresholds:
        raise InputError("params.iouThrs changed after evaluate(). Run it again.", "not-evaluated")

    labels = np.flatnonzero(np.array(categories) != NOT_EVALUATED)
    chosen = np.ix_(
        *(axis[axis != NOT_EVALUATED] for axis in (np.array(categories, int), np.array(images, int)))
    )
    for place, band in enumerate(bands):
        if band != NOT_EVALUATED and protocol.max_dets:
            cells = grid[:, band][chosen].ravel().tolist()
            present = [at for at, entry in enumerate(cells) if entry is not None]
            block, order = _gathered([cells[at] for at in present], np.size(evaluated.iouThrs))
            block = block._replace(hit=block.hit[..., thresholds], excused=block.excused[..., thresholds])
            label = labels[np.array(present, np.int64) // max(chosen[1].size, 1)]
            curves.add(_table(block, order, label, len(categories), protocol), place)
    return notices


def _each_image_once(entries: NDArray[Any], evaluated: Params) -> NDArray[Any] | None:
    """The grid of entries that were merged with their repeats, as D-FINE does; None if that isn't the cause.

    The ids then say nothing of the columns, but a column's entries name its image. The first copy counts.
    """
    rows = list(product(keys_of(category_axis(evaluated)), map(numbers, evaluated.areaRng)))
    place_of = {key: place for place, key in enumerate(keys_of(evaluated.imgIds))}
    if not rows or len(entries) % len(rows) or len(entries) < len(rows) * len(place_of):
        return None
    given = entries.reshape(len(rows), -1)
    grid = np.full((len(rows), len(place_of)), None)
    for column in given.T[::-1]:
        if (
            row := next((row for row, entry in enumerate(column.tolist()) if entry is not None), None)
        ) is None:
            continue
        image, category = keys_of(column[row][name] for name in ("image_id", "category_id"))
        if image not in place_of or (category, numbers(column[row]["aRng"])) != rows[row]:
            return None
        grid[:, place_of[image]] = column
    return grid.reshape(-1, len(evaluated.areaRng), len(place_of))


def _gathered(entries: list[Any], threshold_count: int) -> tuple[Block, Counts]:
    """One band's entries as one block, and where each of them is in it."""
    first_of: dict[tuple[EntrySource, int], int] = {}
    blocks, dicts, order = [], [], []
    count = 0
    for entry in entries:
        origin = entry.origin if type(entry) is Entry else None
        if origin is None:
            dicts.append(entry)
            order.append(-len(dicts))
            continue
        if (first := first_of.get(origin)) is None:
            first = first_of[origin] = count
            blocks.append(origin[0].block.band(origin[1]))
            count += len(blocks[-1].lengths)
        order.append(first + entry.cell)
    # Negative places count from the end, so the dicts go last, and backwards.
    return joined([*blocks, block_of_dicts(dicts[::-1], threshold_count)]), np.array(order, np.int64)


def _table(block: Block, order: Counts, label: Counts, class_count: int, protocol: Protocol) -> MatchTable:
    """The block's entries in this order, each of this class. Their order alone breaks score ties."""
    lengths = block.lengths[order]
    place_in_entry = np.arange(lengths.sum()) - (lengths.cumsum() - lengths).repeat(lengths)
    rows = (block.lengths.cumsum() - block.lengths)[order].repeat(lengths) + place_in_entry
    if not np.isfinite(score := block.score[rows]).all():
        raise InputError("evalImgs has a NaN or infinite score. Correct or remove that result.", "not-finite")
    truth_label = label.repeat(block.to_find[order, 0]).astype(np.int32)
    return MatchTable(
        protocol=protocol,
        images=Images([0]),
        classes=Classes(range(class_count)),
        image=np.zeros(len(rows), np.int32),
        label=label.repeat(lengths).astype(np.int32),
        score=score,
        tier=np.searchsorted(protocol.max_dets, place_in_entry, "right").astype(np.uint8),
        outside=block.outside[rows],
        slot=block.slot[rows],
        hit=pack_lanes(block.hit[:, 0]),
        excused=pack_lanes(block.excused[:, 0]),
        truth_image=np.zeros_like(truth_label),
        truth_label=truth_label,
        truth_ignored=np.zeros(len(truth_label), np.uint16),
    )
