"""faster-coco-eval's two PyTorch classes, from which RT-DETR v2 derives its data set and evaluator."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import redirect_stdout
from copy import deepcopy
from importlib import import_module
from typing import Any

import numpy as np
import torch
import torch.distributed

from apmeter.pycocotools import mask
from apmeter.pycocotools.coco import COCO
from apmeter.pycocotools.faster.cocoeval import COCOeval_faster
from apmeter.pycocotools.hooks import say
from apmeter.pycocotools.loading.columns import Record
from apmeter.pycocotools.params import distinct, plain, snapshot

MASK_THRESHOLD = 0.5


class FasterCocoEvaluator:
    """Scores a model's outputs batch by batch, and merges the batches of all processes."""

    def __init__(
        self,
        coco_gt: COCO,
        iou_types: Sequence[str],
        lvis_style: bool = False,
        ranges: Mapping[str, Any] | None = None,
    ) -> None:
        self.coco_gt, self.iou_types = deepcopy(coco_gt), iou_types
        self.lvis_style, self.ranges = lvis_style, ranges
        self.stats_as_dict: dict[str, Any] = {iou_type: [] for iou_type in iou_types}
        self.cleanup()

    def cleanup(self) -> None:
        """Forget the batches so far."""
        self.coco_eval = {
            iou_type: COCOeval_faster(
                self.coco_gt, None, iou_type, self.ranges, say, lvis_style=self.lvis_style
            )
            for iou_type in self.iou_types
        }
        self.img_ids: list[Any] = []
        self.eval_imgs: dict[str, list[Any]] = {iou_type: [] for iou_type in self.iou_types}

    def update(self, predictions: Mapping[Any, Mapping[str, Any]]) -> None:
        """Score one batch: by image id, its "labels", "scores", and "boxes", "masks" or "keypoints"."""
        image_ids = distinct(list(predictions))
        self.img_ids += image_ids
        for iou_type, evaluation in self.coco_eval.items():
            evaluation.params.imgIds = image_ids
            with redirect_stdout(None):
                evaluation.cocoDt = COCO.loadRes(self.coco_gt, self.prepare(predictions, iou_type))
                evaluation.evaluate()
            shape = (-1, len(evaluation.params.areaRng), len(image_ids))
            self.eval_imgs[iou_type] += [np.reshape(evaluation.evalImgs, shape)] if image_ids else []

    def prepare(self, predictions: Mapping[Any, Mapping[str, Any]], iou_type: str) -> list[Record]:
        """The outputs as COCO results."""
        kind = {"bbox": "detection", "segm": "segmentation", "keypoints": "keypoint"}[iou_type]
        return list(getattr(self, f"prepare_for_coco_{kind}")(predictions))

    def prepare_for_coco_detection(self, predictions: Mapping[Any, Mapping[str, Any]]) -> list[Record]:
        return [*_results(predictions, "bbox", "boxes")]

    def prepare_for_coco_segmentation(self, predictions: Mapping[Any, Mapping[str, Any]]) -> list[Record]:
        return [*_results(predictions, "segmentation", "masks")]

    def prepare_for_coco_keypoint(self, predictions: Mapping[Any, Mapping[str, Any]]) -> list[Record]:
        return [*_results(predictions, "keypoints", "keypoints")]

    def synchronize_between_processes(self) -> None:
        """Give every process all the batches. Of an image that came twice, the first copy counts."""
        shares: list[Any] = [(self.img_ids, self.eval_imgs)]
        if torch.distributed.is_available() and torch.distributed.is_initialized():
            shares *= torch.distributed.get_world_size()
            torch.distributed.all_gather_object(shares, shares[0])
        given = plain(key for image_ids, _ in shares for key in image_ids)
        first_place = {key: place for place, key in reversed(list(enumerate(given)))}
        for iou_type, evaluation in self.coco_eval.items():
            evaluation.params.imgIds = distinct(given)
            places = [first_place[key] for key in evaluation.params.imgIds]
            batches = [batch for _, by_type in shares for batch in by_type[iou_type]]
            evaluation.evalImgs = (
                np.concatenate(batches, axis=2)[..., places].ravel().tolist() if given else []
            )
            evaluation._paramsEval = snapshot(evaluation.params)

    def accumulate(self) -> None:
        for evaluation in self.coco_eval.values():
            evaluation.accumulate()

    def summarize(self) -> None:
        for iou_type, evaluation in self.coco_eval.items():
            print(f"IoU metric: {iou_type}")
            evaluation.summarize()
            self.stats_as_dict[iou_type] = evaluation.stats_as_dict


def _results(predictions: Mapping[Any, Mapping[str, Any]], key: str, output: str) -> Iterator[Record]:
    for image_id, found in predictions.items():
        if len(found):
            rows = zip(
                found["labels"].tolist(),
                found["scores"].tolist(),
                _shapes(found[output], output),
                strict=True,
            )
            for label, score, shape in rows:
                yield {"image_id": image_id, "category_id": int(label), key: shape, "score": score}


def _shapes(values: torch.Tensor, output: str) -> list[Any]:
    if output == "boxes":
        return torch.cat([values[:, :2], values[:, 2:] - values[:, :2]], dim=1).tolist()
    if output == "keypoints":
        return values.flatten(start_dim=1).tolist()
    rles = (
        mask.encode(bitmap.reshape(bitmap.shape[-2:])) for bitmap in (values > MASK_THRESHOLD).cpu().numpy()
    )
    return [{**rle, "counts": rle["counts"].decode()} for rle in rles]


def __getattr__(name: str) -> type:
    """`FasterCocoDetection` is torchvision's data set, which under the patch reads with this `COCO`."""
    if name != "FasterCocoDetection":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    base = import_module("torchvision.datasets").CocoDetection
    globals()[name] = made = type(name, (base,), {"__module__": __name__})
    return made
