"""torchmetrics' `MeanAveragePrecision`, scored by apmeter: change the import and nothing else."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from typing import Any, Literal, NamedTuple

import numpy as np

from apmeter.batches.ranks import from_every_rank
from apmeter.data.columns import Key
from apmeter.data.rows import key_order
from apmeter.engine.integration import integrate
from apmeter.errors import InputError, import_extra
from apmeter.evaluator import Evaluator
from apmeter.formats.arrays.batches import read_batch
from apmeter.formats.arrays.items import STATED, Item
from apmeter.formats.arrays.tensors import as_array, end_to_end
from apmeter.formats.request import Request
from apmeter.integrations.torchmetrics_ids import Tag, first_copies, tag_of
from apmeter.integrations.torchmetrics_ious import OverlapLog
from apmeter.options import BOX_FORMATS, Options
from apmeter.protocols import COCO
from apmeter.result import Result
from apmeter.spelling import keywords, spelled
from apmeter.stored.plain import from_state, to_state

import_extra("torchmetrics", "torch", "MeanAveragePrecision")
import torch  # noqa: E402
from torchmetrics import Metric  # noqa: E402

UNDEFINED = -1.0
WARNED_NOTICES = ("bfloat16-boxes", "over-cap", "scores-cut", "equal-scores", "empty-boxes")
"""The result is a dict of tensors, so what would be a notice on it becomes a warning."""
HELD = ("_states", "_own_states")
SETTINGS = (
    *("box_format", "iou_type", "iou_thresholds", "rec_thresholds", "max_detection_thresholds"),
    *("average", "extended_summary"),
)
"""The attributes that images are matched by."""
READ_KEYS = ("boxes", "masks", "labels", "scores", "iscrowd", "area", STATED)
"""torchmetrics ignores any other, `difficult` too."""


class State(NamedTuple):
    """For one IoU type."""

    by_class: Evaluator
    pooled: Evaluator | None
    """For the micro average."""
    overlaps: OverlapLog | None
    tags: list[Tag] = []  # noqa: RUF012  Only old pickles lack them, and `_revived` makes their own.
    """The evaluators number the images as they come, since only all the tags show whether the ids hold up."""

    @property
    def evaluators(self) -> list[Evaluator]:
        return [self.by_class] if self.pooled is None else [self.by_class, self.pooled]

    def results(self) -> list[Result]:
        return [each._compute_as(first_copies(self.tags)) for each in self.evaluators]


class MeanAveragePrecision(Metric):
    """COCO's mAP and mAR, with the arguments and result keys of torchmetrics' class of this name.

    Give each target an `image_id` of its own, and an image that a distributed sampler repeats counts once.
    `backend` is accepted and has no effect.
    """

    is_differentiable = False
    higher_is_better = True
    full_state_update = True
    plot_lower_bound = 0.0
    plot_upper_bound = 1.0
    warn_on_many_detections = True
    _forward_cache: Any
    _own_states: dict[str, State] | None

    def __init__(
        self,
        box_format: Literal["xyxy", "xywh", "cxcywh"] = "xyxy",
        iou_type: str | Sequence[str] = "bbox",
        iou_thresholds: Sequence[float] | None = None,
        rec_thresholds: Sequence[float] | None = None,
        max_detection_thresholds: Sequence[int] | None = None,
        class_metrics: bool = False,
        extended_summary: bool = False,
        average: Literal["macro", "micro"] = "macro",
        backend: Literal["pycocotools", "faster_coco_eval"] = "pycocotools",
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.iou_type: Sequence[str] = iou_type
        self.iou_thresholds = _numbers(iou_thresholds, COCO.thresholds)
        self.rec_thresholds = _numbers(rec_thresholds, COCO.integration.levels)
        self.max_detection_thresholds = _numbers(max_detection_thresholds, COCO.max_dets)
        self.box_format, self.average = box_format, average
        self.class_metrics, self.extended_summary = class_metrics, extended_summary
        self._start()

    def update(self, preds: Sequence[Item], target: Sequence[Item]) -> None:
        """Add a batch. If it is refused, nothing of it is kept."""
        self._follow_settings()
        if len(self.iou_type) > 1:  # Bad boxes must not leave the masks counted.
            self._add({"bbox": self._new_state("bbox", as_is=True)}, preds, target)
        self._add(self._states, preds, target)

    def compute(self) -> dict[str, Any]:
        self._follow_settings()
        with spelled(
            lambda options: "max_detection_thresholds" if "max_dets" in options else keywords(options)
        ):
            return self._figures(self._states, warn=True)

    def forward(self, preds: Sequence[Item], target: Sequence[Item]) -> dict[str, Any]:
        """Add a batch, and give its own figures."""
        self.update(preds, target)
        states = self._new_states(as_is=True)
        self._add(states, preds, target)
        if self.dist_sync_on_step:
            states = self._gathered(states, self.process_group)
        self._forward_cache = figures = self._figures(states, warn=False)
        return figures

    def results(self) -> dict[str, Result]:
        """apmeter's own `Result` for each IoU type. Like `compute`, it must be called on every rank."""
        self._follow_settings()
        with self.sync_context(should_sync=self.sync_on_compute and not self._is_synced):
            return {name: state.results()[-1] for name, state in self._states.items()}

    def reset(self) -> None:
        super().reset()
        self._start()

    def merge_state(self, incoming_state: dict[str, Any] | Metric) -> None:
        self._follow_settings()
        if not isinstance(incoming_state, MeanAveragePrecision) or self._layout != incoming_state._layout:
            raise InputError(
                "Only a MeanAveragePrecision with the same arguments can be merged.", "different-rules"
            )
        for name, state in self._states.items():
            other = incoming_state._states[name]
            for ours, theirs in zip(state.evaluators, other.evaluators, strict=True):
                ours.merge(theirs)
            state.tags.extend(other.tags)
            if state.overlaps and other.overlaps:
                state.overlaps.images += other.overlaps.images
        self._computed, self._update_count = None, self._update_count + incoming_state._update_count

    def unsync(self, should_unsync: bool = True) -> None:
        super().unsync(should_unsync)
        if should_unsync and self._own_states is not None:
            self._states, self._own_states = self._own_states, None

    def plot(self, val: Any = None, ax: Any = None) -> Any:
        return self._plot(val, ax)

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        held = {name: state.pop(name) for name in HELD}
        plain = {
            name: states and {key: tuple(each) for key, each in states.items()}
            for name, states in held.items()
        }
        return state | {"apmeter": to_state(plain)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state)
        for name, states in from_state(
            state.pop("apmeter", None) or {name: state[name] for name in HELD}
        ).items():
            state[name] = states and {key: _revived(*each) for key, each in states.items()}
        super().__setstate__(state)
        vars(self).setdefault("_matched_by", deepcopy(self._settings))

    def _sync_dist(self, dist_sync_fn: Callable[..., Any] | None = None, process_group: Any = None) -> None:
        self._follow_settings()
        gathered = self._gathered(self._states, process_group or self.process_group)
        self._states, self._own_states = gathered, self._states

    def _start(self) -> None:
        """With no images, and by the attributes as they are now."""
        self.iou_type = (self.iou_type,) if isinstance(self.iou_type, str) else tuple(self.iou_type)
        self.iou_thresholds = _numbers(self.iou_thresholds, COCO.thresholds)
        self.rec_thresholds = _numbers(self.rec_thresholds, COCO.integration.levels)
        self.max_detection_thresholds = sorted(_numbers(self.max_detection_thresholds, COCO.max_dets))
        _require(
            self.box_format in BOX_FORMATS,
            f"box_format must be one of {BOX_FORMATS}, not {self.box_format!r}.",
        )
        _require(
            self.average in ("macro", "micro"), f"average must be 'macro' or 'micro', not {self.average!r}."
        )
        _require(
            bool(self.iou_type) and set(self.iou_type) <= {"bbox", "segm"},
            f"iou_type must be 'bbox', 'segm' or both, not {self.iou_type!r}. "
            "apmeter.Evaluator has the others.",
        )
        _require(len(self.max_detection_thresholds) == 3, "max_detection_thresholds must have 3 values.")
        self._states, self._matched_by = self._new_states(), deepcopy(self._settings)
        self._own_states = None

    def _follow_settings(self) -> None:
        """Callers set the attributes after construction, and may change a list in place."""
        now, before = self._settings, self._matched_by
        changed = [name for name in SETTINGS if not _are_same(now[name], before[name])]
        if changed and any(state.tags for state in self._states.values()):
            raise InputError(
                f"{', '.join(changed)} changed after update(), and the images so far were matched without "
                "being kept. Set it before the first update(), or call reset().",
                "different-rules",
            )
        if changed:
            self._start()

    @property
    def _settings(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in SETTINGS}

    @property
    def _layout(self) -> tuple[object, ...]:
        return set(self.iou_type), self.average, self.extended_summary

    def _new_states(self, as_is: bool = False) -> dict[str, State]:
        return {name: self._new_state(name, as_is) for name in sorted(self.iou_type, reverse=True)}

    def _new_state(self, iou_type: str, as_is: bool) -> State:
        levels = tuple(map(float, self.rec_thresholds))
        protocol = replace(
            COCO,
            thresholds=tuple(map(float, self.iou_thresholds)),
            max_dets=tuple(dict.fromkeys(self.max_detection_thresholds)),
            integration=replace(COCO.integration, name=f"{len(levels)}-points", levels=levels),
        )
        is_micro = self.average == "micro"
        options = Options(box_format=self.box_format, class_agnostic=is_micro)
        return State(
            Evaluator(protocol, iou_type, box_format=self.box_format, join_classes_by="id", as_is=as_is),
            Evaluator(protocol, iou_type, **(options | {"as_is": True})) if is_micro else None,
            OverlapLog(iou_type, options, protocol.max_dets[-1]) if self.extended_summary else None,
            [],
        )

    def _add(self, states: dict[str, State], preds: Sequence[Item], target: Sequence[Item]) -> None:
        preds, target = _items(preds, "predictions"), _items(target, "targets")
        tags = list(map(tag_of, target))
        preds, target = (
            [{key: item[key] for key in READ_KEYS if key in item} for item in side]
            for side in (preds, target)
        )
        target = _with_areas(target, from_masks=len(self.iou_type) > 1)
        for iou_type, state in states.items():
            # In torchmetrics a predicted mask's size band is its own, whatever its box.
            found = [{**item, "boxes": None} for item in preds] if iou_type == "segm" else preds
            for evaluator in state.evaluators:
                evaluator.update(found, target)
            if state.overlaps:
                state.overlaps.add(found, target)
            state.tags.extend(tags)

    def _gathered(self, states: dict[str, State], group: Any) -> dict[str, State]:
        return {
            name: State(
                state.by_class.gather(group),
                state.pooled and state.pooled.gather(group),
                state.overlaps
                and replace(
                    state.overlaps,
                    images=[
                        image for share in from_every_rank(state.overlaps.images, group) for image in share
                    ],
                ),
                [tag for share in from_every_rank(state.tags, group) for tag in share],
            )
            for name, state in states.items()
        }

    def _figures(self, states: dict[str, State], warn: bool) -> dict[str, Any]:
        figures: dict[str, Any] = {}
        for iou_type in self.iou_type:
            state = states[iou_type]
            results = state.results()
            by_class, overall = results[0], results[-1]
            named = self._summary(overall)
            if state.overlaps:
                named |= _extended_summary(
                    overall, state.overlaps, first_copies(state.tags), self.max_detection_thresholds
                )
            named |= self._class_summary(by_class)
            prefix = f"{iou_type}_" * (len(self.iou_type) > 1)
            figures |= {prefix + name: value for name, value in named.items()}
            if warn:
                self._warn(overall)
        ids = by_class.classes.ids
        classes = np.array([ids[place] for place in key_order(ids)], np.int64)
        return figures | {"classes": torch.tensor(classes, dtype=torch.int32).squeeze()}

    def _summary(self, result: Result) -> dict[str, Any]:
        bands = [band.name for band in COCO.bands[1:]]
        names = ["map", "map_50", "map_75", *(f"map_{band}" for band in bands)]
        names += [f"mar_{suffix}" for suffix in (*result.protocol.max_dets, *bands)]
        return {name: _tensor(value) for name, value in zip(names, result.metrics.values(), strict=True)}

    def _class_summary(self, result: Result) -> dict[str, Any]:
        classes = list(result.per_class.values()) if self.class_metrics else []
        classes = [classes[place] for place in key_order([each.id for each in classes])]
        ap, recall = [each.ap for each in classes], [each.recall for each in classes]
        return {
            "map_per_class": _tensor(ap or UNDEFINED).squeeze(),
            f"mar_{self.max_detection_thresholds[-1]}_per_class": _tensor(recall or UNDEFINED).squeeze(),
        }

    def _warn(self, result: Result) -> None:
        for notice in result.notices:
            if notice.code in WARNED_NOTICES and (notice.code != "over-cap" or self.warn_on_many_detections):
                warnings.warn(f"apmeter [{notice.code}]: {notice.message}", stacklevel=5)


def _extended_summary(
    result: Result, overlaps: OverlapLog, copies: dict[Key, Key], max_dets: Sequence[int]
) -> dict[str, Any]:
    caps = list(map(result.protocol.max_dets.index, max_dets))
    tables_of = {image: overlaps.images[int(place)][1] for place, image in copies.items()}
    ids: Sequence[Key] = [0] if result.protocol.class_agnostic else result.classes.ids
    order = key_order(ids)
    scores = [
        integrate(result.matches, result.ranking, result.threads, cap=cap, keep_samples=True).sample_scores
        for cap in caps
    ]
    return {
        "ious": {
            (image, ids[place]): _tensor(tables[ids[place]]) if ids[place] in tables else []
            for image, tables in tables_of.items()
            for place in order
        },
        "precision": _tensor(result.precision[:, :, order][..., caps], torch.float64),
        "recall": _tensor(result.recall[:, order][..., caps], torch.float64),
        "scores": _tensor(np.array(scores).transpose(3, 4, 1, 2, 0)[:, :, order], torch.float64),
    }


def _revived(
    by_class: Evaluator, pooled: Evaluator | None, overlaps: OverlapLog | None, tags: list[Tag] | None = None
) -> State:
    """Earlier releases gave the ids to the evaluators, and kept no checksums."""
    if not tags:
        ids = by_class._number_images()
        tags = [None] * by_class.image_count if ids is None else [(key, 0) for key in ids]
        if pooled:
            pooled._number_images()
        if overlaps and ids:
            first = dict(reversed(overlaps.images))
            overlaps.images = [(key, first[key]) for key in ids]
    return State(by_class, pooled, overlaps, tags)


def _items(source: Any, name: str) -> Sequence[Item]:
    is_plain = isinstance(source, Sequence) and all(isinstance(item, Mapping) for item in source)
    return source if is_plain else read_batch(source, name, Request()).items


def _numbers(given: Any, default: Sequence[Any]) -> list[Any]:
    return list(default) if given is None or not len(given) else as_array(given).tolist()


def _are_same(now: Any, before: Any) -> bool:
    return type(now) is type(before) and bool(now == before)


def _with_areas(targets: Sequence[Item], from_masks: bool) -> Sequence[Item]:
    """In torchmetrics an area of 0 stands for none. With boxes and masks, an object's area is its mask's."""
    stated = [item["area"] for item in targets if item.get("area") is not None]
    joined = end_to_end(stated) if stated else np.empty(0)
    if not from_masks and joined is not None and (joined > 0).all():
        return targets

    def area(item: Item) -> Any:
        measured: Any = np.nan
        if from_masks and getattr(item.get("masks"), "ndim", 0) == 3:
            measured = as_array((item["masks"] != 0).sum((1, 2))).astype(np.float64)
        if item.get("area") is None:
            return measured if np.ndim(measured) else None
        given = as_array(item["area"]).astype(np.float64)
        return np.where(given > 0, given, measured) if np.shape(measured) in ((), given.shape) else given

    return [{**item, "area": area(item)} for item in targets]


def _tensor(values: Any, dtype: torch.dtype = torch.float32) -> torch.Tensor:
    return torch.tensor(np.nan_to_num(values, nan=UNDEFINED), dtype=dtype)


def _require(condition: bool, message: str) -> None:
    if not condition:
        raise InputError(message, "bad-option")
