"""Results for 3D boxes, of one image and one class."""

import numpy as np

from apmeter.data.columns import Classes, Images, Objects, Scene
from apmeter.protocols.choose import choose_protocol
from apmeter.result import Result


def cuboid_result(truth, predictions, iou_type):
    """Every detection scores 0.75."""
    lists = Images([0]), Classes(["car"])
    sides = (
        Objects("", *lists, *np.zeros((2, len(rows)), np.int32), cuboids=np.array(rows, float), score=score)
        for rows, score in ((truth, None), (predictions, np.full(len(predictions), 0.75)))
    )
    return Result.of_scene(Scene(*sides), choose_protocol("voc12", iou_type, {}), 1)
