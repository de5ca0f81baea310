"""The quick route: one call of the engine for all that `evaluate` was asked."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any, Self

import numpy as np

from apmeter.base.parallel import thread_count
from apmeter.data.columns import Scene
from apmeter.engine.match_scene import SceneMatcher
from apmeter.engine.match_table import MatchTable
from apmeter.engine.overlap.by_type import geometry_of
from apmeter.engine.overlap.geometry import first_known
from apmeter.protocols.rules import Protocol
from apmeter.pycocotools.loading.columns import Ids
from apmeter.pycocotools.params import Params, category_axis, keys_of, snapshot
from apmeter.pycocotools.scoring.cells import ImageCategories
from apmeter.pycocotools.scoring.scenes import Inputs, category_ids, check, overlap_table


@dataclass(frozen=True, eq=False)
class FinishedRun:
    """A finished `evaluate`, from which `evalImgs` and `ious` can be built."""

    params: Params
    cocoGt: Any
    cocoDt: Any
    scene: Scene
    table: MatchTable
    truth_ids: Ids
    detection_ids: Ids

    @classmethod
    def of(cls, inputs: Inputs, truth: Any, results: Any, params: Params, protocol: Protocol) -> Self:
        categories = list(dict.fromkeys(keys_of(category_ids(params, truth))))
        scene, truth_side, side = inputs.join(keys_of(params.imgIds), categories, protocol.class_agnostic)
        check(scene, protocol.iou_type)
        matching = SceneMatcher(scene, protocol, thread_count())
        if (stated := scene.predictions.area) is not None:
            extents = matching.geometry.predictions
            area = stated if extents.area is None else first_known(stated, extents.area)
            matching.geometry = replace(matching.geometry, predictions=replace(extents, area=area))
        table = matching.table(keep_links=True)
        return cls(snapshot(params), truth, results, scene, table, truth_side.ids, side.ids)

    @cached_property
    def cells(self) -> ImageCategories:
        return ImageCategories(self.table, self.params, self.truth_ids, self.detection_ids)

    def ious(self) -> dict[tuple[Any, Any], Any]:
        cells, truth = self.cells, self.scene.truth
        geometry = geometry_of(self.scene, self.table.protocol, thread_count())
        is_crowd = np.zeros(len(truth), np.bool_) if truth.crowd is None else truth.crowd
        ious: dict[tuple[Any, Any], Any] = {
            key: [] for key in product(self.params.imgIds, category_axis(self.params))
        }
        for cell in np.flatnonzero(cells.block.lengths * np.diff(cells.truth.offsets)).tolist():
            ious[cells.key(cell)] = overlap_table(
                geometry, cells.detections[cell], cells.truth[cell], is_crowd
            )
        return ious
