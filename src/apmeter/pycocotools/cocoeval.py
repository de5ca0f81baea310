"""pycocotools' `COCOeval`."""

import time
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from apmeter.base.geometries import BOUNDARY_RATIO
from apmeter.engine.match_table import MatchTable
from apmeter.errors import InputError, Notice
from apmeter.protocols.choose import MOST_BANDS
from apmeter.protocols.rules import Protocol
from apmeter.pycocotools import mask as maskUtils
from apmeter.pycocotools.hooks import hook, is_overridden, say
from apmeter.pycocotools.loading.annotations import look_up
from apmeter.pycocotools.loading.columns import Record
from apmeter.pycocotools.native_copies import take_over
from apmeter.pycocotools.notices import emptiness_notices, id_notices, input_notices
from apmeter.pycocotools.params import (
    BODY_SHARE,
    MASK_TYPES,
    POSE_TYPES,
    Params,
    category_axis,
    distinct,
    keys_of,
    one_band_protocol,
    protocol_of,
    rising,
    snapshot,
)
from apmeter.pycocotools.scoring import by_image as steps
from apmeter.pycocotools.scoring.accumulate import Curves, add_entries, is_same_run
from apmeter.pycocotools.scoring.at_once import FinishedRun
from apmeter.pycocotools.scoring.scenes import category_ids, read_inputs
from apmeter.pycocotools.summary import FREQUENCIES, Line, by_crowding, cap_notices, coco_lines

__all__ = ["COCOeval", "Params", "maskUtils"]

STEPS = ("_prepare", "computeIoU", "computeOks", "evaluateImg")


class COCOeval:
    """Scores `cocoDt` against `cocoGt`: set `params`, then `evaluate`, `accumulate` and `summarize`.

    The keywords are faster-coco-eval's: `ranges` names the sizes beside "all", `lvis_style` scores a
    category only where it was looked for, and `print_function` takes each line of output. Without
    `use_area`, OKS is scaled by a share of the truth's box. `separate_eval` is always so, and the two
    counts of workers have no effect.
    """

    print_function: Callable[[str], object] = staticmethod(say)
    lvis_style = False
    use_area = True
    boundary_dilation_ratio = BOUNDARY_RATIO
    _batch: FinishedRun | None = None
    _curves: Curves | None = None
    _warned: frozenset[str] = frozenset()

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        take_over(cls, COCOeval)

    def __init__(
        self,
        cocoGt: Any = None,
        cocoDt: Any = None,
        iouType: str = "segm",
        ranges: Mapping[str, Any] | None = None,
        print_function: Callable[[str], object] | None = None,
        extra_calc: bool = False,
        kpt_oks_sigmas: Any = None,
        use_area: bool = True,
        lvis_style: bool = False,
        separate_eval: bool = True,
        boundary_dilation_ratio: float = BOUNDARY_RATIO,
        boundary_cpu_count: int | None = None,
        rle_iou_max_workers: int | None = None,
    ) -> None:
        if extra_calc:
            raise InputError(
                "apmeter has no extra_calc. For each detection's match, use apmeter.evaluate.", "bad-option"
            )
        self.cocoGt, self.cocoDt = cocoGt, cocoDt
        self.params = Params(iouType, kpt_oks_sigmas, ranges)
        self.stats: Any = []
        self._paramsEval: Any = {}
        self.lvis_style = lvis_style and iouType not in POSE_TYPES
        self.use_area, self.boundary_dilation_ratio = use_area, boundary_dilation_ratio
        if print_function is not None:
            self.print_function = print_function
        if cocoGt is not None:
            self.params.imgIds, self.params.catIds = rising(cocoGt.getImgIds()), rising(cocoGt.getCatIds())

    # After the quick route, these are built when first touched.

    @cached_property
    def eval(self) -> Record:
        return self._curves.as_dict() if self._curves else {}

    @cached_property
    def evalImgs(self) -> Any:
        return self._batch.cells.entries() if self._batch else defaultdict(list)

    @cached_property
    def ious(self) -> dict[tuple[Any, Any], Any]:
        return self._batch.ious() if self._batch else {}

    @cached_property
    def _gts(self) -> steps.Grouped:
        batch = self._batch
        return _grouped_truth(batch.cocoGt, batch.params) if batch else defaultdict(list)

    @cached_property
    def _dts(self) -> steps.Grouped:
        batch = self._batch
        return self._grouped_results(batch.cocoGt, batch.cocoDt, batch.params) if batch else defaultdict(list)

    def evaluate(self) -> None:
        """Match the detections to the truth, in each image and category."""
        start, params = time.time(), self.params
        self.print_function("Running per image evaluation...")
        if self.cocoGt is None or self.cocoDt is None:
            raise InputError("Set cocoGt and cocoDt before evaluate().", "bad-input")
        if getattr(params, "useSegm", None) is not None:
            params.iouType = "segm" if params.useSegm == 1 else "bbox"
            self.print_function(f"useSegm (deprecated) is not None. Running {params.iouType} evaluation")
        self.print_function(f"Evaluate annotation type *{params.iouType}*")
        params.imgIds, params.maxDets = distinct(params.imgIds), sorted(params.maxDets)
        if params.useCats:
            params.catIds = distinct(params.catIds)
        self._batch = self._curves = None
        if self._needs_steps():
            self._evaluate_by_steps()
        else:
            self._evaluate_at_once()
        self._paramsEval = snapshot(self.params)
        self.print_function(f"DONE (t={time.time() - start:0.2f}s).")

    def _needs_steps(self) -> bool:
        has_masks = self.params.iouType in MASK_TYPES
        return (
            is_overridden(self, *STEPS)
            or is_overridden(maskUtils, "iou")
            or (has_masks and any(is_overridden(coco, "annToRLE") for coco in (self.cocoGt, self.cocoDt)))
            or len(self.params.areaRng) > MOST_BANDS
        )

    def _with_own_overlap(self, protocol: Protocol) -> Protocol:
        """Add the two rules that faster-coco-eval keeps outside `params`."""
        if protocol.iou_type == "boundary":
            return replace(protocol, boundary_ratio=self._boundary_ratio())
        if protocol.iou_type == "keypoints" and not self.use_area:
            return replace(protocol, box_share=BODY_SHARE)
        return protocol

    def _boundary_ratio(self) -> float:
        if not (ratio := self.boundary_dilation_ratio) > 0:
            raise InputError(f"boundary_dilation_ratio must be above 0, not {ratio}.", "bad-option")
        return ratio

    def _evaluate_at_once(self) -> None:
        protocol = self._with_own_overlap(protocol_of(self.params, federated=self.lvis_style))
        inputs = read_inputs(self.cocoGt, self.cocoDt, self.params, protocol)
        self._batch = FinishedRun.of(inputs, self.cocoGt, self.cocoDt, self.params, protocol)
        for name in ("evalImgs", "ious", "_gts", "_dts"):
            vars(self).pop(name, None)
        self.eval = {}
        self._warn(inputs.truth.objects.notices + inputs.results.objects.notices)
        if not self._paramsEval:  # the first batch of many tells as much as the rest
            self._warn(id_notices("cocoGt", vars(self.cocoGt).get("imgToAnns", {})))
            self._warn(input_notices(self.cocoGt, self.cocoDt, self.params, inputs, self._batch.scene))

    def _evaluate_by_steps(self) -> None:
        self._prepare()
        params, categories = self.params, category_axis(self.params)
        overlaps = self.computeOks if params.iouType in POSE_TYPES else self.computeIoU
        self.ious = {
            (image, category): overlaps(image, category) for image in params.imgIds for category in categories
        }
        self.evalImgs = [
            self.evaluateImg(image, category, area_range, params.maxDets[-1])
            for category in categories
            for area_range in params.areaRng
            for image in params.imgIds
        ]

    @hook
    def _prepare(self) -> None:
        """Fill `_gts` and `_dts`: each side's annotations by image and category."""
        self._gts = _grouped_truth(self.cocoGt, self.params)
        self._dts = self._grouped_results(self.cocoGt, self.cocoDt, self.params)
        self.evalImgs, self.eval = defaultdict(list), {}
        if not self._paramsEval:
            self._warn(id_notices("cocoGt", vars(self.cocoGt).get("imgToAnns", {})))
            self._warn(id_notices("cocoDt", self._dts))
            if not is_overridden(self, "computeIoU", "computeOks"):
                self._warn(input_notices(self.cocoGt, self.cocoDt, self.params))

    def _grouped_results(self, truth: Any, results: Any, params: Params) -> steps.Grouped:
        groups = steps.grouped(results, params, category_ids(params, truth))
        return steps.federated(groups, self._gts, truth.imgs) if self.lvis_style else groups

    def _cell(self, imgId: Any, catId: Any, cap: int) -> tuple[list[Record], list[Record]]:
        """One image's detections of a category, best first and capped, and its truth."""
        if self.params.useCats:
            detections, truth = self._dts.get((imgId, catId), []), self._gts.get((imgId, catId), [])
        else:
            keys = [(imgId, category) for category in category_ids(self.params, self.cocoGt)]
            detections, truth = (
                [one for key in keys for one in side.get(key, ())] for side in (self._dts, self._gts)
            )
        return detections and steps.best_first(detections, cap), truth

    @hook
    def computeIoU(self, imgId: Any, catId: Any) -> Any:
        """The (detections, truth) table of IoUs in one image and category; [] if either side is empty."""
        detections, truth = self._cell(imgId, catId, self.params.maxDets[-1])
        if not (detections and truth):
            return []
        key = "segmentation" if self.params.iouType in MASK_TYPES else "bbox"
        shapes, truth_shapes = ([record[key] for record in side] for side in (detections, truth))
        is_crowd = [int(record.get("iscrowd", 0)) for record in truth]
        ious = maskUtils.iou(shapes, truth_shapes, is_crowd)
        if self.params.iouType != "boundary":
            return ious
        edges = steps.boundary_ious(shapes, truth_shapes, self._boundary_ratio())
        return np.where(is_crowd, ious, np.minimum(ious, edges))

    @hook
    def computeOks(self, imgId: Any, catId: Any) -> Any:
        """As `computeIoU`, with object keypoint similarities."""
        detections, truth = self._cell(imgId, catId, self.params.maxDets[-1])
        if not (detections and truth):
            return []
        protocol = self._with_own_overlap(one_band_protocol(self.params, "keypoints"))
        return steps.keypoint_similarities(detections, truth, protocol)

    @hook
    def evaluateImg(self, imgId: Any, catId: Any, aRng: Any, maxDet: int) -> Record | None:
        """One entry of `evalImgs`, matched by the table in `ious`; None if there is nothing to match."""
        detections, truth = self._cell(imgId, catId, maxDet)
        if not (detections or truth):
            return None
        setting = (imgId, catId, aRng, maxDet)
        return steps.match_image(setting, detections, truth, self.ious[imgId, catId], self.params)

    def accumulate(self, p: Params | None = None) -> None:
        """Fill `eval` with precision, recall and scores. `p` may name any part of what was evaluated."""
        start, params = time.time(), self.params if p is None else p
        self.print_function("Accumulating evaluation results...")
        if not self._paramsEval:
            raise InputError("Please run evaluate() first.", "not-evaluated")
        params.catIds = params.catIds if params.useCats else category_axis(params)
        curves = Curves(params)
        if table := self._untouched_table(params):
            curves.add(table)
        else:
            self._warn(add_entries(curves, self.evalImgs, params, self._paramsEval))
        if not curves.has_detections:
            self._warn(emptiness_notices(self.cocoDt))
        self._curves = curves
        vars(self).pop("eval", None)
        self.print_function(f"DONE (t={time.time() - start:0.2f}s).")

    def _untouched_table(self, params: Params) -> MatchTable | None:
        batch = self._batch
        if batch is None or "evalImgs" in vars(self):
            return None
        return (
            batch.table if all(is_same_run(one, batch.params) for one in (params, self._paramsEval)) else None
        )

    def summarize(self) -> None:
        """Print the summary, and put its figures in `stats` and `stats_as_dict`."""
        lines = coco_lines(self.params)
        figures, by_group = self._summarize_lines(lines), self._summarize_crowding(lines[0].cap)
        self.stats = np.array([figures[line.name] for line in lines] + list(by_group.values()))
        self.stats_as_dict = figures | by_group
        self._warn(cap_notices(self.params))

    def _summarize_lines(self, lines: list[Line]) -> dict[str, float]:
        """Print the lines, and give their figures by name. LVIS's three follow the other APs."""
        if self.lvis_style and self.params.useCats:
            added = [Line(f"AP{one}", max(self.params.maxDets), frequency=one) for one in FREQUENCIES]
            lines = sorted([*lines, *added], key=lambda line: line.is_recall)
        return {line.name: self._summarize_line(line) for line in lines}

    def _summarize_line(self, line: Line, places: Any = None) -> float:
        """Print a line and give its figure, over all categories or those at `places` in `params.catIds`."""
        if not vars(self).get("eval", self._curves):
            raise InputError("Please run accumulate() first.", "not-evaluated")
        params, note = self.params, "" if places is None else f"catIds=={places!s:>3}"
        if line.frequency:
            places = [one.get("frequency") == line.frequency for one in self.cocoGt.loadCats(params.catIds)]
        figure = line.value(self._read, params, slice(None) if places is None else places)
        self.print_function(line.text(figure, params, self.lvis_style, note))
        return figure

    def _summarize_crowding(self, cap: int) -> dict[str, float]:
        """For keypoints_crowd, print and give the AP in each group of images, rounded as CrowdPose does."""
        if self.params.iouType != "keypoints_crowd":
            return {}
        images = [look_up(self.cocoGt.imgs, key) for key in keys_of(self.params.imgIds)]
        part, figures = snapshot(self.params), {}
        for name, image_ids in by_crowding([image for image in images if image]).items():
            part.imgIds, curves = image_ids, Curves(part)
            add_entries(curves, self.evalImgs, part, self._paramsEval)
            line = Line(f"AP_{name}", cap)
            figures[line.name] = round(line.value(curves.read, part, slice(None)), 4)
            shown = line._replace(area=name, grouping="type")
            self.print_function(shown.text(figures[line.name], part, False))
        return figures

    def _read(self, name: str, band: int, cap: int) -> Any:
        if self._curves and "eval" not in vars(self):
            return self._curves.read(name, band, cap)
        return self.eval[name][..., band, cap]

    def run(self) -> None:
        self.evaluate()
        self.accumulate()
        self.summarize()

    def _warn(self, notices: Iterable[Notice]) -> None:
        """Each kind once: a training loop evaluates thousands of times."""
        for notice in notices:
            if notice.code not in self._warned:
                self._warned |= {notice.code}
                warnings.warn(f"apmeter [{notice.code}]: {notice.message}", stacklevel=3)


def _grouped_truth(truth: Any, params: Params) -> steps.Grouped:
    groups = steps.grouped(truth, params, category_ids(params, truth))
    steps.flag_ignored(groups, params.iouType)
    return groups
