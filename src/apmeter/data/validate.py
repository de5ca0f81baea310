"""What a side's columns must hold before it can be scored."""

import numpy as np

from apmeter.base.arrays import Flags, Floats
from apmeter.base.geometries import GEOMETRIES, ShapeKind
from apmeter.base.phrases import counted
from apmeter.data.columns import Objects
from apmeter.data.masks.column import MaskKind, Masks
from apmeter.errors import InputError
from apmeter.spelling import option


def check_numbers(objects: Objects, iou_type: str) -> None:
    """Boxes and areas are finite, or NaN where they may be absent. Each geometry checks its own numbers."""
    if objects.boxes is not None and (bad := not_finite(objects.boxes)) is not None:
        if not GEOMETRIES[iou_type].is_box:
            bad &= ~np.isnan(objects.boxes).all(axis=1)
        _refuse(objects, bad, "the box is missing, NaN or infinite")
    if objects.area is not None:
        _refuse(objects, np.isinf(objects.area), "the area is infinite")


def check_geometry(objects: Objects, iou_type: str) -> None:
    """The side has what this IoU type compares."""
    shape = GEOMETRIES[iou_type]
    noun = shape.noun
    if len(objects) and not _has_shapes(objects, shape):
        fitting = [name for name, other in GEOMETRIES.items() if _has_shapes(objects, other)]
        other_type = f", or an {option('iou_type')} that fits this one: {', '.join(fitting)}"
        raise InputError(
            f"{objects.source} has no {noun}, which {option('iou_type', iou_type)} compares. Use a file "
            f"with {noun}{other_type if fitting else ''}.",
            "missing-geometry",
        )


def _has_shapes(objects: Objects, shape: ShapeKind) -> bool:
    column = getattr(objects, shape.column)
    present = (column.kind != MaskKind.ABSENT).any() if isinstance(column, Masks) else column is not None
    return bool(present or (shape.box_will_do and objects.boxes is not None))


def require_scores(predictions: Objects) -> None:
    if len(predictions) and not has_scores(predictions):
        raise InputError(
            f"{predictions.source} has no scores, and this ranks predictions by score. Save each "
            "prediction's confidence with it (in Ultralytics, save_conf=True), and give the truth first.",
            "missing-score",
        )


def check_scores(predictions: Objects) -> None:
    if has_scores(predictions) and predictions.score is not None:
        _refuse(predictions, not_finite(predictions.score), "the score is missing, NaN or infinite")


def has_scores(objects: Objects) -> bool:
    score = objects.score
    return score is not None and len(score) > 0 and not (np.isnan(score[0]) and np.isnan(score).all())


def not_finite(column: Floats) -> Flags | None:
    """Which rows hold a NaN or an infinity. A sum finds that none does without a second array."""
    with np.errstate(over="ignore", invalid="ignore"):
        if np.isfinite(np.einsum("i->", column.ravel())):
            return None
    return np.asarray(~np.isfinite(column.reshape(len(column), -1)).all(axis=1))


def _refuse(objects: Objects, bad: Flags | None, fault: str) -> None:
    if bad is not None and bad.any():
        raise InputError(
            f"{objects.describe(int(bad.argmax()))}: {fault}. This affects "
            f"{counted(int(bad.sum()), 'record')} of {len(objects):,}. Correct or remove them.",
            "not-finite",
        )
