"""faster-coco-eval's evaluator: `COCOeval`, with that package's summary and its logging."""

import logging
from collections.abc import Callable
from typing import Any

import numpy as np

from apmeter.pycocotools.cocoeval import COCOeval as Base
from apmeter.pycocotools.cocoeval import Params
from apmeter.pycocotools.hooks import say
from apmeter.pycocotools.params import POSE_TYPES
from apmeter.pycocotools.summary import FREQUENCIES, RECALL_NAMES, Line, group, pose_lines

__all__ = ["COCOeval", "COCOeval_faster", "Params"]


class COCOeval_faster(Base):
    """Its summary is at the largest cap, has a line for each cap and size, and ends with AR50 and AR75."""

    print_function: Callable[[str], object] = staticmethod(logging.getLogger("faster_coco_eval").info)

    @property
    def _evalImgs_cpp(self) -> Any:
        """What RT-DETR's kin reshape and merge, in the place of `evalImgs`."""
        return self.evalImgs

    @_evalImgs_cpp.setter
    def _evalImgs_cpp(self, entries: Any) -> None:
        self.evalImgs = entries

    def summarize(self) -> None:
        caps, sizes = list(self.params.maxDets), self.params.areaRngLbl[1:]
        if self.params.iouType in POSE_TYPES:
            lines = pose_lines(self.params.iouType, caps[-1])
            self.stats_as_dict = self._summarize_lines(lines) | self._summarize_crowding(caps[-1])
            self.stats = self.all_stats = np.array(list(self.stats_as_dict.values()))
            return
        by_cap = [f"AR_{cap}" for cap in caps]
        if self.lvis_style or caps == [1, 10, 100]:
            by_cap[:3] = RECALL_NAMES
        precisions, (_, at_50, at_75, *by_size) = group("AP", caps[-1], sizes), group("AR", caps[-1], sizes)
        figures = self._summarize_lines([*precisions, *map(Line, by_cap, caps), *by_size, at_50, at_75])
        names = [*(line.name for line in precisions), *by_cap, *(line.name for line in by_size)]
        # LVIS's summary keeps the places of three caps, and leaves 0 in those that it doesn't use.
        self.stats_as_dict = dict.fromkeys([*names, at_50.name, at_75.name], 0.0) | figures
        self.all_stats = np.array(list(self.stats_as_dict.values()))
        self.stats = np.array([self.stats_as_dict[name] for name in names])

    def _summarize(
        self,
        ap: int = 1,
        iouThr: float | None = None,
        areaRng: str = "all",
        maxDets: int = 100,
        freq_group_idx: int | None = None,
        catIds: Any = None,
    ) -> float:
        """Print one line, of AP or else AR, and give its figure. `catIds` are places in `params.catIds`."""
        frequency = FREQUENCIES[freq_group_idx] if self.lvis_style and freq_group_idx is not None else None
        line = Line("AP" if ap == 1 else "AR", maxDets, iouThr, areaRng, frequency)
        return self._summarize_line(line, None if frequency else catIds)

    def __str__(self) -> str:
        """Callers print the evaluator to see its summary."""
        if vars(self).get("eval", self._curves):
            self.summarize()
        return repr(self)


class PrintingCOCOeval(COCOeval_faster):
    print_function: Callable[[str], object] = staticmethod(say)


COCOeval = PrintingCOCOeval
