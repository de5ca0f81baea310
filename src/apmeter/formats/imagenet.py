"""The ImageNet devkit's results: one file of `image_index class_index score xmin ymin xmax ymax` lines."""

from apmeter.data.columns import Classes, Images, Objects
from apmeter.formats.request import Request
from apmeter.parsing.files import as_path
from apmeter.parsing.keys import factorise
from apmeter.parsing.text.rows import read_rows


def read_imagenet_results(source: object, request: Request) -> Objects:
    path = as_path(source, "ImageNet results")
    rows = read_rows([path])
    rows.expect(6, "image_index class_index score xmin ymin xmax ymax")
    indices = rows.columns(0, 1).ravel()
    rows.refuse(indices % 1 != 0, "the second field must be a class index, and the third the score")
    images, image = rows.labels, rows.label
    classes, label = factorise(indices)
    return Objects(
        source=path,
        images=Images(images, complete=False),
        classes=Classes(classes, first_index=1),
        image=image,
        label=label,
        boxes=rows.columns(2, 4),
        box_format="xyxy",
        score=rows.columns(1, 1).ravel(),
    )
