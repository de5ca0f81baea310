"""Write a scene as the folders of small files that YOLO and VOC use."""

import io
from collections.abc import Iterable
from itertools import pairwise
from pathlib import Path

import numpy as np

from benchmarks import recipes
from benchmarks.coco_files import class_names
from benchmarks.scenes import Boxes, Floats, Scene, detect, make_scene

_VOC_FILE = """<annotation>
\t<folder>VOC2007</folder>
\t<filename>{}.jpg</filename>
\t<source>
\t\t<database>Generated benchmark data</database>
\t\t<annotation>Generated</annotation>
\t\t<image>none</image>
\t\t<flickrid>100000000</flickrid>
\t</source>
\t<owner>
\t\t<flickrid>nobody</flickrid>
\t\t<name>Nobody in particular</name>
\t</owner>
\t<size>
\t\t<width>{}</width>
\t\t<height>{}</height>
\t\t<depth>3</depth>
\t</size>
\t<segmented>0</segmented>
{}</annotation>
"""
_VOC_OBJECT = """\t<object>
\t\t<name>{}</name>
\t\t<pose>Unspecified</pose>
\t\t<truncated>0</truncated>
\t\t<difficult>{:d}</difficult>
\t\t<bndbox>
\t\t\t<xmin>{}</xmin>
\t\t\t<ymin>{}</ymin>
\t\t\t<xmax>{}</xmax>
\t\t\t<ymax>{}</ymax>
\t\t</bndbox>
\t</object>
"""


def write_yolo(folder: Path, seed: int, scale: float) -> None:
    """Ultralytics' layout, with blank pictures of the right sizes and predictions as it saves them."""
    scene = make_scene(recipes.COCO.scaled(scale), seed)
    detections = detect(scene, seed)
    for path, boxes, scores in (
        ("labels/val", scene.objects, []),
        ("predictions", detections, [detections.score]),
    ):
        table = np.column_stack([boxes.label, _normalised(boxes, scene), *scores])
        template = " ".join(["%g"] * table.shape[1]) + "\n"
        texts = _join_by_image([template % tuple(row) for row in table.tolist()], boxes, scene)
        _write_each(folder / path, ".txt", (text.encode() for text in texts))
    pictures = {size: _blank_jpeg(size) for size in scene.recipe.image_sizes}
    _write_each(folder / "images/val", ".jpg", (pictures[width, height] for width, height in scene.sizes))


def write_voc(folder: Path, seed: int, scale: float) -> None:
    """A devkit folder and one result file a class. The scene's crowds stand for difficult objects."""
    scene = make_scene(recipes.VOC.scaled(scale), seed)
    objects, detections, names = scene.objects, detect(scene, seed), class_names(scene.recipe.classes)
    stems = [_stem(image) for image in range(len(scene.sizes))]

    rows = zip(objects.label, objects.crowd.tolist(), (objects.xyxy.astype(int) + 1).tolist(), strict=True)
    elements = [_VOC_OBJECT.format(names[label], difficult, *corners) for label, difficult, corners in rows]
    files = map(_VOC_FILE.format, stems, *scene.sizes.T, _join_by_image(elements, objects, scene))
    _write_each(folder / "VOC2007/Annotations", ".xml", (text.encode() for text in files))
    (folder / "VOC2007/ImageSets/Main").mkdir(parents=True)
    (folder / "VOC2007/ImageSets/Main/test.txt").write_text("\n".join(stems) + "\n")

    (folder / "results").mkdir()
    for label, name in enumerate(names):
        found = detections.take(detections.label == label)
        table = np.column_stack([found.image + 1, found.score, found.xyxy + 1])
        np.savetxt(folder / f"results/comp4_det_test_{name}.txt", table, fmt="%06d" + " %f" * 5)


def _normalised(boxes: Boxes, scene: Scene) -> Floats:
    centred = np.hstack([boxes.xywh[:, :2] + boxes.xywh[:, 2:] / 2, boxes.xywh[:, 2:]])
    return centred / np.tile(scene.sizes[boxes.image], 2)


def _join_by_image(texts: list[str], boxes: Boxes, scene: Scene) -> list[str]:
    return ["".join(texts[first:end]) for first, end in pairwise(boxes.image_bounds(len(scene.sizes)))]


def _write_each(folder: Path, suffix: str, contents: Iterable[bytes]) -> None:
    folder.mkdir(parents=True)
    for image, content in enumerate(contents):
        (folder / (_stem(image) + suffix)).write_bytes(content)


def _stem(image: int) -> str:
    return f"{image + 1:06}"


def _blank_jpeg(size: tuple[int, int]) -> bytes:
    from PIL import Image

    file = io.BytesIO()
    Image.new("L", size).save(file, "JPEG", optimize=True)
    return file.getvalue()
