"""The MATLAB files of WIDER FACE and CityPersons."""

import io
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from apmeter.base.arrays import Floats, Indices
from apmeter.base.attribute_names import VISIBILITY, WIDER_SETTINGS
from apmeter.base.phrases import examples
from apmeter.data.attributes import records
from apmeter.data.columns import Classes, Images, Objects
from apmeter.errors import InputError
from apmeter.formats.request import Request
from apmeter.parsing.files import is_file, is_folder, read_stored

WIDER_FILE = "wider_{}_val.mat"
WIDER_FLAGS = ("blur", "expression", "illumination", "invalid", "occlusion", "pose")
WIDER_LISTS = ["event_list", "file_list", "face_bbx_list"]
PEDESTRIAN = 1
CITYSCAPES_SIZE = (2048.0, 1024.0)


def read_matlab(path: str, request: Request) -> Objects:
    from scipy.io import whosmat

    if is_folder(path):
        path = next(
            filter(
                is_file, (os.path.join(path, WIDER_FILE.format(name)) for name in ("face", *WIDER_SETTINGS))
            ),
            path,
        )
    if re.fullmatch(r"wider_\w+\.mat", os.path.basename(path), re.IGNORECASE):
        return _wider_face(path, request)
    with _faults(path, "a MATLAB file"):
        names = [name for name, _, _ in whosmat(io.BytesIO(read_stored(path)))]
    if set(WIDER_LISTS) <= set(names):
        return _wider_face(path, request)
    if len(names) == 1 and names[0].startswith("anno_"):
        return _city_persons(path, names[0], request)
    raise InputError(
        f"{path} holds {examples(names) or 'nothing'}. The MATLAB files that can be read are WIDER FACE's "
        "wider_face_val.mat and CityPersons' anno_val.mat.",
        "unknown-format",
    )


@contextmanager
def _faults(path: str, kind: str) -> Iterator[None]:
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:  # SciPy's errors for a damaged file are of many kinds.
        raise InputError(
            f"{path} can't be read as {kind} ({type(error).__name__}: {error}). Download it again.",
            "malformed-file",
        ) from None


def _variables(path: str, names: list[str]) -> dict[str, Any]:
    from scipy.io import loadmat

    return dict(loadmat(io.BytesIO(read_stored(path)), variable_names=names))


def _by_image(events: NDArray[Any]) -> list[NDArray[Any]]:
    return [cell for event in events.ravel() for cell in event.ravel()]


def _stacked(cells: list[NDArray[Any]], width: int) -> tuple[Floats, Indices]:
    """The rows of every image's cell, widened so that an area can't overflow, and each row's image."""
    rows = [cell.reshape(-1, width) for cell in cells]
    if any(cell.size and cell.shape[-1] != width for cell in cells):
        raise ValueError(f"a row doesn't have {width} numbers")
    image = np.repeat(np.arange(len(rows), dtype=np.int32), [len(each) for each in rows])
    return np.ascontiguousarray(np.concatenate(rows, dtype=np.float64)), image


def _wider_face(path: str, request: Request) -> Objects:
    """The settings are in three more files beside it."""
    flags = [f"{name}_label_list" for name in request.attributes if name in WIDER_FLAGS]
    with _faults(path, "WIDER FACE's labels"):
        found = _variables(path, WIDER_LISTS + flags)
        names = [
            f"{event.item()}/{name.item()}.jpg"
            for event, files in zip(found["event_list"].ravel(), found["file_list"].ravel(), strict=True)
            for name in files.ravel()
        ]
        cells = _by_image(found["face_bbx_list"])
        boxes, image = _stacked(cells, 4)
        if len(cells) != len(names):
            raise ValueError(f"it has {len(names)} images and {len(cells)} lists of faces")

        def values(name: str) -> list[int] | None:
            if name in WIDER_SETTINGS:
                return _is_listed(
                    os.path.join(os.path.dirname(path), WIDER_FILE.format(name)), image, len(names)
                )
            known = found.get(f"{name}_label_list")
            return None if known is None else _stacked(_by_image(known), 1)[0].ravel().astype(int).tolist()

        attributes = records(request.attributes, len(image), values)
    return Objects(
        path, Images(names), Classes(["face"]), image, np.zeros_like(image), boxes, attributes=attributes
    )


def _is_listed(path: str, image: Indices, image_count: int) -> list[int]:
    """1 for each face that counts in a setting. An image's faces are numbered from 1."""
    if not is_file(path):
        raise InputError(
            f"{path} is missing. WIDER FACE's settings are the lists in its easy, medium and hard files: "
            "keep all four files of eval_tools/ground_truth in one folder.",
            "missing-file",
        )
    counts = np.bincount(image, minlength=image_count)
    with _faults(path, "one of WIDER FACE's settings"):
        cells = _by_image(_variables(path, ["gt_list"])["gt_list"])
        numbers, their_image = _stacked([cell.reshape(-1, 1) for cell in cells], 1)
        if (
            len(cells) != image_count
            or not ((numbers[:, 0] >= 1) & (numbers[:, 0] <= counts[their_image])).all()
        ):
            raise ValueError("it lists faces that the labels lack")
    listed = np.zeros(len(image), np.int64)
    listed[(counts.cumsum() - counts)[their_image] + numbers[:, 0].astype(np.int64) - 1] = 1
    return list(listed.tolist())


def _city_persons(path: str, variable: str, request: Request) -> Objects:
    """A row is a class, the full box, an instance and the visible box. All but pedestrians are regions."""
    with _faults(path, "CityPersons' labels"):
        pictures = [cell.ravel()[0] for cell in _variables(path, [variable])[variable].ravel()]
        names = [picture["im_name"].item() for picture in pictures]
        rows, image = _stacked([picture["bbs"] for picture in pictures], 10)
    boxes, visible, is_region = rows[:, 1:5].copy(), rows[:, 6:], rows[:, 0] != PEDESTRIAN
    with np.errstate(divide="ignore", invalid="ignore"):
        known = {
            VISIBILITY: visible[:, 2:].prod(axis=1) / boxes[:, 2:].prod(axis=1),
            "kind": rows[:, 0].astype(int),
        }
    return Objects(
        path,
        Images(list(range(1, len(names) + 1)), names, np.tile(CITYSCAPES_SIZE, (len(names), 1))),
        Classes([PEDESTRIAN], ["pedestrian"]),
        image,
        np.zeros_like(image),
        boxes,
        crowd=is_region,
        ignore=is_region,
        attributes=records(
            request.attributes, len(image), lambda name: known[name].tolist() if name in known else None
        ),
    )
