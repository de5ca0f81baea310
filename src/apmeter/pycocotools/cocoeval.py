"""pycocotools' `COCOeval`."""

import time
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from apmeter.engine.match_table import MatchTable
from apmeter.errors import InputError, Notice
from apmeter.protocols.choose import MOST_BANDS
from apmeter.pycocotools import mask as maskUtils
from apmeter.pycocotools.hooks import hook, is_overridden, say
from apmeter.pycocotools.loading.columns import Record
from apmeter.pycocotools.notices import emptiness_notices, id_notices, input_notices
from apmeter.pycocotools.params import Params, category_axis, distinct, protocol_of, rising, snapshot
from apmeter.pycocotools.scoring import by_image as steps
from apmeter.pycocotools.scoring.accumulate import Curves, add_entries, is_same_run
from apmeter.pycocotools.scoring.at_once import FinishedRun
from apmeter.pycocotools.scoring.scenes import category_ids, read_inputs
from apmeter.pycocotools.summary import FREQUENCIES, Line, cap_notices, coco_lines

__all__ = ["COCOeval", "Params", "maskUtils"]

STEPS = ("_prepare", "computeIoU", "computeOks", "evaluateImg")


class COCOeval:
    """Scores `cocoDt` against `cocoGt`: set `params`, then `evaluate`, `accumulate` and `summarize`.

    The keywords are faster-coco-eval's: `ranges` names the sizes beside "all", `lvis_style` scores a
    category only where it was looked for, and `print_function` takes each line of output. `separate_eval`
    is always so.
    """

    print_function: Callable[[str], object] = staticmethod(say)
    lvis_style = False
    _batch: FinishedRun | None = None
    _curves: Curves | None = None
    _warned: frozenset[str] = frozenset()

    def __init__(
        self,
        cocoGt: Any = None,
        cocoDt: Any = None,
        iouType: str = "segm",
        ranges: Mapping[str, Any] | None = None,
        print_function: Callable[[str], object] | None = None,
        *,
        kpt_oks_sigmas: Any = None,
        lvis_style: bool = False,
        separate_eval: bool = True,
    ) -> None:
        self.cocoGt, self.cocoDt = cocoGt, cocoDt
        self.params = Params(iouType)
        self.stats: Any = []
        self._paramsEval: Any = {}
        self.lvis_style = lvis_style and iouType != "keypoints"
        if print_function is not None:
            self.print_function = print_function
        if kpt_oks_sigmas is not None:
            self.params.kpt_oks_sigmas = np.array(kpt_oks_sigmas)
        if ranges is not None and iouType != "keypoints":
            self.params.areaRngLbl[1:], self.params.areaRng[1:] = ranges, map(list, ranges.values())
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
        is_segm = self.params.iouType == "segm"
        return (
            is_overridden(self, *STEPS)
            or is_overridden(maskUtils, "iou")
            or (is_segm and any(is_overridden(coco, "annToRLE") for coco in (self.cocoGt, self.cocoDt)))
            or len(self.params.areaRng) > MOST_BANDS
        )

    def _evaluate_at_once(self) -> None:
        protocol = protocol_of(self.params, federated=self.lvis_style)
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
        overlaps = self.computeOks if params.iouType == "keypoints" else self.computeIoU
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
        key = "segmentation" if self.params.iouType == "segm" else "bbox"
        shapes, truth_shapes = ([record[key] for record in side] for side in (detections, truth))
        return maskUtils.iou(shapes, truth_shapes, [int(record.get("iscrowd", 0)) for record in truth])

    @hook
    def computeOks(self, imgId: Any, catId: Any) -> Any:
        """As `computeIoU`, with object keypoint similarities."""
        detections, truth = self._cell(imgId, catId, self.params.maxDets[-1])
        return steps.keypoint_similarities(detections, truth, self.params) if detections and truth else []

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
        figures = self._summarize_lines(lines)
        self.stats = np.array([figures[line.name] for line in lines])
        self.stats_as_dict = figures
        self._warn(cap_notices(self.params))

    def _summarize_lines(self, lines: list[Line]) -> dict[str, float]:
        """Print the lines, and give their figures by name. LVIS's three follow the other APs."""
        if not vars(self).get("eval", self._curves):
            raise InputError("Please run accumulate() first.", "not-evaluated")
        params, figures = self.params, {}
        if self.lvis_style and params.useCats:
            rated = np.array([category.get("frequency") for category in self.cocoGt.loadCats(params.catIds)])
            added = [Line(f"AP{one}", max(params.maxDets), frequency=one) for one in FREQUENCIES]
            lines = sorted([*lines, *added], key=lambda line: line.is_recall)
        for line in lines:
            categories = rated == line.frequency if line.frequency else slice(None)
            figures[line.name] = line.value(self._read, params, categories)
            self.print_function(line.text(figures[line.name], params, self.lvis_style))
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
