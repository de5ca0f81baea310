"""A match table regrouped as `evalImgs` has it. A cell is one category in one image."""

from itertools import repeat
from typing import Any

import numpy as np

from apmeter.base.arrays import Counts
from apmeter.engine.grouping import Groups
from apmeter.engine.match_table import MatchTable
from apmeter.pycocotools.loading.columns import Ids, Record
from apmeter.pycocotools.params import Params, category_axis, plain
from apmeter.pycocotools.scoring.eval_imgs import Block, Entry, Won, entry_dict, unfilled, unpack_lanes


class ImageCategories:
    """The cells that hold something. It has no shapes and no `COCO`, so that pickled entries stay small."""

    def __init__(self, table: MatchTable, params: Params, truth_ids: Ids, detection_ids: Ids) -> None:
        self._images, self._categories = plain(params.imgIds), plain(category_axis(params))
        self._ranges, self._cap = params.areaRng, params.maxDets[-1]
        lanes = len(table.protocol.bands), len(table.protocol.thresholds)

        place = table.label * np.int64(len(self._images)) + table.image
        truth_place = table.truth_label * np.int64(len(self._images)) + table.truth_image
        counted = np.flatnonzero(table.counted)
        rows = counted[np.lexsort((-table.score[counted], place[counted]))].astype(np.int32)
        truth_rows = np.argsort(truth_place, kind="stable").astype(np.int32)
        places = np.sort(np.concatenate([place[rows], truth_place]))
        self._places = places[np.diff(places, prepend=-1) > 0]
        self.detections = Groups(rows, self._offsets(place[rows]))
        self.truth = Groups(truth_rows, self._offsets(truth_place[truth_rows]))

        self._ids, self._truth_ids = detection_ids[rows], truth_ids[truth_rows]
        self._ignored = (table.truth_ignored[truth_rows, None] >> np.arange(lanes[0]) & 1).astype(np.bool_)
        counted_before = np.zeros((len(truth_rows) + 1, lanes[0]), np.int64)
        np.cumsum(~self._ignored, axis=0, out=counted_before[1:])
        self.block = Block(
            lengths=np.diff(self.detections.offsets),
            to_find=np.diff(counted_before[self.truth.offsets], axis=0),
            score=table.score[rows],
            outside=table.outside[rows],
            slot=table.slot[rows],
            hit=unpack_lanes(table.hit, *lanes),
            excused=unpack_lanes(table.excused, *lanes),
        )

        assert table.links is not None
        position, truth_position = np.empty(len(place), np.int32), np.argsort(truth_rows)
        position[rows] = np.arange(len(rows))
        order = np.argsort(linked := position[table.links.detection], kind="stable")
        self._link_offsets = np.searchsorted(linked[order], self.detections.offsets)
        self._linked, self._linked_truth = linked[order], truth_position[table.links.truth[order]]
        self._won = table.links.won[order]

    def _offsets(self, places: Counts) -> Counts:
        return np.append(np.searchsorted(places, self._places), len(places))

    def key(self, cell: int) -> tuple[Any, Any]:
        category, image = divmod(int(self._places[cell]), len(self._images))
        return self._images[image], self._categories[category]

    def entries(self) -> list[Entry | None]:
        """`evalImgs`: by category, then area range, then image, with None where there is nothing."""
        count, image_count, band_count = len(self._places), len(self._images), len(self._ranges)
        entries = np.full(len(self._categories) * band_count * image_count, None)
        category, image = np.divmod(self._places, max(image_count, 1))
        for band in range(band_count):
            of_band = np.fromiter(map(unfilled, repeat((self, band)), range(count)), object, count)
            entries[(category * band_count + band) * image_count + image] = of_band
        listed: list[Entry | None] = entries.tolist()
        return listed

    def entry(self, cell: int, band: int) -> Record:
        rows, truth_rows, links = (
            slice(*offsets[cell : cell + 2].tolist())
            for offsets in (self.detections.offsets, self.truth.offsets, self._link_offsets)
        )
        block, won = self.block, None
        band_count, threshold_count = block.hit.shape[1:]
        if links.stop > links.start:
            thresholds = unpack_lanes(self._won[links], band_count, threshold_count)[:, band]
            won = Won(
                self._linked[links] - rows.start, self._linked_truth[links] - truth_rows.start, thresholds
            )
        outside = [bool(bands >> band & 1) for bands in block.outside[rows].tolist()]
        return entry_dict(
            (*self.key(cell), self._ranges[band], self._cap),
            threshold_count,
            (self._ids[rows].tolist(), block.score[rows].tolist(), outside),
            (self._truth_ids[truth_rows].tolist(), self._ignored[truth_rows, band].tolist()),
            won,
        )
