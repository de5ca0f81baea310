"""Detection metrics for the `Trainer` of Hugging Face's transformers."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any, Unpack

import numpy as np

from apmeter.data.boxes import to_xyxy
from apmeter.errors import InputError, import_extra
from apmeter.evaluator import Evaluator
from apmeter.formats.arrays.items import Item
from apmeter.formats.arrays.tensors import as_array
from apmeter.options import Options
from apmeter.protocols.rules import Protocol
from apmeter.result import Result

import_extra("torch", "torch", "compute_metrics")
import torch  # noqa: E402

# An image travels through the Trainer as rows of a box, a score, a class and one of these. 0 is padding.
START, PREDICTED, TRUE = 1, 2, 3
SCORE, LABEL, KIND = 4, 5, 6
REMEDY = "Give the Trainer this object's `pack` too: preprocess_logits_for_metrics=metrics.pack."


def compute_metrics(
    image_processor: Any,
    protocol: str | Protocol | None = None,
    *,
    per_class: bool | str | Sequence[str] = False,
    f1: bool = False,
    keep_shapes: bool = False,
    **options: Unpack[Options],
) -> "TrainerMetrics":
    """Make a `Trainer`'s `compute_metrics`, for DETR and the other models with `logits` and `pred_boxes`.

    Args:
        image_processor: The one that made the labels. Its `post_process_object_detection` gives the boxes.
        protocol: A benchmark's name, or a `Protocol` of your own. By default "coco".
        per_class: As for `Result.flat`, and so is `f1`.
        keep_shapes: As for `Evaluator`, and so are the options: `classes=model.config.id2label`.
    """
    evaluator = Evaluator(protocol, "bbox", keep_shapes=keep_shapes, **options)
    return TrainerMetrics(image_processor, evaluator, per_class, f1)


@dataclass(eq=False)
class TrainerMetrics:
    """Pass it as `compute_metrics`, and its `pack` as `preprocess_logits_for_metrics`."""

    image_processor: Any
    evaluator: Evaluator
    per_class: bool | str | Sequence[str] = False
    f1: bool = False
    result: Result | None = None
    """That of the last evaluation."""
    _batch_size: int = 0

    def __call__(self, prediction: Any, compute_result: bool | None = None) -> dict[str, float]:
        """The `Trainer` gives `compute_result` only with `batch_eval_metrics`, and then a batch at a time."""
        is_last = compute_result is None or bool(compute_result)
        try:
            for packed in self._packed(prediction.predictions, prediction.label_ids, is_last):
                self.evaluator.update(*zip(*map(_unpacked, packed), strict=True))
            if is_last:
                self.result = self.evaluator.compute()
        except InputError:
            self.evaluator.reset()
            raise
        if not (is_last and self.result):
            return {}
        self.evaluator.reset()
        return self.result.flat(per_class=self.per_class, f1=self.f1)

    def pack(self, outputs: Sequence[Any], labels: Sequence[Item]) -> torch.Tensor:
        """A batch's detections and truth as one tensor, with an axis of images that the `Trainer` respects.

        It takes the first axis of each label for that of the images too, and cuts and joins along it.
        """
        arrays = [torch.as_tensor(each) for each in outputs if getattr(each, "ndim", 0) == 3][:2]
        has_labels = isinstance(labels, Sequence) and all(
            isinstance(each, Mapping) and {"boxes", "class_labels", "orig_size"} <= each.keys()
            for each in labels
        )
        if len(arrays) < 2 or arrays[1].shape[2] != 4 or not has_labels:
            raise InputError(
                "compute_metrics needs a model that gives logits and pred_boxes, and for each image the "
                "labels of its image processor: boxes, class_labels and orig_size.",
                "bad-batch",
            )
        sizes = [as_array(each["orig_size"]).tolist() for each in labels]
        found = self.image_processor.post_process_object_detection(
            SimpleNamespace(logits=arrays[0].float(), pred_boxes=arrays[1].float()),
            threshold=0.0,
            target_sizes=sizes,
        )
        images = list(map(_rows, found, labels, sizes))
        packed = np.zeros((len(images), max(map(len, images)), KIND + 1), np.float32)
        for padded, rows in zip(packed, images, strict=True):
            padded[: len(rows)] = rows
        return torch.from_numpy(packed).to(arrays[0].device)

    def _packed(self, outputs: Any, labels: Any, is_last: bool) -> Iterator[Any]:
        """Batches as `pack` gives them, whichever way the `Trainer` has gathered them."""
        if getattr(outputs, "ndim", 0):
            yield as_array(outputs) if outputs.ndim == 3 else as_array(outputs)[None]
        elif isinstance(outputs, list):
            for number, (batch, own) in enumerate(zip(outputs, labels, strict=True), 1):
                yield from self._packed(batch, own, is_last and number == len(outputs))
        else:
            self._refuse_damaged(outputs, labels, is_last)
            yield as_array(self.pack(outputs, labels))

    def _refuse_damaged(self, outputs: Sequence[Any], labels: Sequence[Item], is_last: bool) -> None:
        """Without `pack`, the labels come as the `Trainer` left them."""
        count = next((len(each) for each in outputs if getattr(each, "ndim", 0) == 3), 0)
        if count != len(labels) or any(len(each.get("orig_size", ())) > 2 for each in labels):
            raise InputError(f"The Trainer has joined the labels of different images. {REMEDY}", "bad-batch")
        earlier = self.evaluator.image_count
        is_full = count == self._batch_size and earlier
        self._batch_size = self._batch_size if earlier else count
        if is_last and not is_full and (count == 1 or any(len(each["boxes"]) == count for each in labels)):
            raise InputError(
                f"In a last batch that isn't full, the Trainer cuts each image's labels to the number of "
                f"images, here {count}, so objects may be lost. {REMEDY}",
                "bad-batch",
            )


def _rows(found: Item, labels: Item, size: Sequence[int]) -> Any:
    count, truth = len(found["scores"]), as_array(labels["boxes"]).reshape(-1, 4)
    rows = np.zeros((1 + count + len(truth), KIND + 1), np.float32)
    predicted, true = rows[1 : 1 + count], rows[1 + count :]
    rows[0, KIND], predicted[:, KIND], true[:, KIND] = START, PREDICTED, TRUE
    for key, place in (("boxes", slice(4)), ("scores", SCORE), ("labels", LABEL)):
        predicted[:, place] = as_array(found[key])
    true[:, :4] = to_xyxy(truth, "cxcywh") * np.tile(size[::-1], 2)
    true[:, LABEL] = as_array(labels["class_labels"])
    return rows


def _unpacked(rows: Any) -> tuple[Item, Item]:
    if np.count_nonzero(rows[:, KIND] == START) != 1:
        raise InputError(
            "The Trainer has joined different images. With eval_use_gather_object, set "
            "eval_do_concat_batches=False.",
            "bad-batch",
        )
    found, truth = (rows[rows[:, KIND] == kind] for kind in (PREDICTED, TRUE))
    return (
        {"boxes": found[:, :4], "scores": found[:, SCORE], "labels": found[:, LABEL]},
        {"boxes": truth[:, :4], "labels": truth[:, LABEL]},
    )
