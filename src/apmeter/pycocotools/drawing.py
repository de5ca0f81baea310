"""`COCO.showAnns`."""

from typing import Any

import numpy as np

from apmeter.errors import import_extra
from apmeter.pycocotools.loading.columns import Record

CROWD_COLOUR = (0.0, 0.65, 0.4)


def draw(coco: Any, annotations: list[Record], with_boxes: bool) -> None:
    pyplot = import_extra("matplotlib.pyplot", "plot", "showAnns")
    axes, palette = pyplot.gca(), pyplot.get_cmap("tab10").colors
    axes.set_autoscale_on(False)
    for number, record in enumerate(annotations):
        colour, shape = palette[number % len(palette)], record.get("segmentation", [])
        if isinstance(shape, dict):
            bitmap = coco.annToMask(record)
            tint = np.broadcast_to(CROWD_COLOUR if record.get("iscrowd") else colour, (*bitmap.shape, 3))
            axes.imshow(np.dstack([tint, bitmap / 2]))
        else:
            for part in shape:
                axes.fill(part[0::2], part[1::2], facecolor=(*colour, 0.4), edgecolor=colour, linewidth=2)
        if record.get("keypoints") is not None:
            _draw_pose(axes, record, coco.loadCats(record["category_id"])[0].get("skeleton", ()), colour)
        if with_boxes:
            left, top, width, height = record["bbox"]
            axes.add_patch(
                pyplot.Rectangle((left, top), width, height, fill=False, color=colour, linewidth=2)
            )


def _draw_pose(axes: Any, record: Record, skeleton: Any, colour: Any) -> None:
    x, y, visibility = np.reshape(record["keypoints"], (-1, 3)).T
    for ends in np.array(skeleton, int).reshape(-1, 2) - 1:
        if (visibility[ends] > 0).all():
            axes.plot(x[ends], y[ends], color=colour, linewidth=3)
    for points, rim in ((visibility == 1, "black"), (visibility > 1, colour)):
        axes.plot(
            x[points], y[points], "o", color=colour, markersize=8, markeredgecolor=rim, markeredgewidth=2
        )
