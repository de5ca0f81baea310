"""nuScenes' predictions batch by batch: a part of a submission, or arrays with attributes' names."""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from apmeter.base.arrays import Indices
from apmeter.formats.arrays.items import STATED, Item, Stated
from apmeter.formats.nuscenes.boxes import places_among
from apmeter.formats.nuscenes.names import CLASSES, STATES
from apmeter.formats.nuscenes.submission import read_submission
from apmeter.formats.request import Request
from apmeter.parsing.keys import Keys, factorise


def submission_items(content: Any, request: Request) -> list[Item]:
    found = read_submission(content, request)
    columns: dict[str, Any] = {
        "cuboids": found.cuboids,
        "scores": found.score,
        "labels": np.array(CLASSES)[found.label],
        "velocity": found.velocity,
        "attribute_name": np.array(STATES)[found.state],
    }
    if found.point_count is not None:
        columns["num_pts"] = found.point_count
    starts = found.image.searchsorted(np.arange(len(found.images) + 1)).tolist()
    return [
        {key: column[start:stop] for key, column in columns.items()}
        | {"image_id": token, STATED: Stated(has_own_cuboids=True)}
        for token, (start, stop) in zip(found.images.ids, pairwise(starts), strict=True)
    ]


def state_codes(names: NDArray[Any], source: str) -> Indices:
    def where(row: int) -> str:
        return f"{source}, record {row + 1}"

    return places_among(STATES, Keys(*factorise(names)), "attribute", where, "bad-batch")
