"""Write COCO's detections in the nested layouts of other tools."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np

from benchmarks import recipes
from benchmarks.cases import Workload
from benchmarks.coco_files import SPACED, CocoFiles, category_ids, class_names, image_numbers
from benchmarks.scenes import detect, make_scene

XYWH = ("x", "y", "width", "height")


class Shot(NamedTuple):
    """One image's detections."""

    name: str
    size: dict[str, int]
    class_ids: list[int]
    classes: list[str]
    scores: list[float]
    xywh: np.ndarray

    def boxes(self, layout: str, scale: float | None = None) -> list[list[float]]:
        corner, sides = self.xywh[:, :2], self.xywh[:, 2:]
        parts = {
            "xywh": (corner, sides),
            "xyxy": (corner, corner + sides),
            "cxcywh": (corner + sides / 2, sides),
        }
        boxes = np.hstack(parts[layout])
        return list(
            (boxes if scale is None else scale * boxes / [*self.size.values(), *self.size.values()]).tolist()
        )

    def named(self, keys: tuple[str, ...], layout: str, scale: float | None = None) -> list[dict[str, float]]:
        return [dict(zip(keys, box, strict=True)) for box in self.boxes(layout, scale)]


def records(**columns: list[Any]) -> list[dict[str, Any]]:
    keys = [key.removesuffix("_") for key in columns]
    return [dict(zip(keys, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def darknet(shot: Shot) -> Any:
    boxes = shot.named(("center_x", "center_y", "width", "height"), "cxcywh", 1)
    found = records(
        class_id=shot.class_ids, name=shot.classes, relative_coordinates=boxes, confidence=shot.scores
    )
    return {"filename": shot.name, "objects": found}


def createml(shot: Shot) -> Any:
    found = records(label=shot.classes, coordinates=shot.named(XYWH, "cxcywh"), confidence=shot.scores)
    return {"image": shot.name, "annotations": found}


def detectron2(shot: Shot) -> Any:
    modes = [1] * len(shot.scores)
    found = records(bbox=shot.boxes("xywh"), bbox_mode=modes, category_id=shot.class_ids, score=shot.scores)
    return {"file_name": shot.name, **shot.size, "annotations": found}


def megadetector(shot: Shot) -> Any:
    found = records(category=list(map(str, shot.class_ids)), conf=shot.scores, bbox=shot.boxes("xywh", 1))
    return {"file": shot.name, "detections": found}


def via(shot: Shot) -> Any:
    shapes = [{"name": "rect", **box} for box in shot.named(XYWH, "xywh")]
    found = records(shape_attributes=shapes, region_attributes=records(label=shot.classes, score=shot.scores))
    return {"filename": shot.name, "size": 1000, "regions": found}


def roboflow(shot: Shot) -> Any:
    ids = [f"{shot.name[:12]}-0000-4000-8000-{number:08}" for number in range(len(shot.scores))]
    rest = records(confidence=shot.scores, class_=shot.classes, class_id=shot.class_ids, detection_id=ids)
    found = [box | more for box, more in zip(shot.named(XYWH, "cxcywh"), rest, strict=True)]
    return {"image": shot.size, "predictions": found}


def ultralytics(shot: Shot) -> Any:
    boxes = shot.named(("x1", "y1", "x2", "y2"), "xyxy")
    return records(name=shot.classes, class_=shot.class_ids, confidence=shot.scores, box=boxes)


def hugging_face(shot: Shot) -> Any:
    objects = {"bbox": shot.boxes("xywh"), "category": shot.class_ids, "score": shot.scores}
    return {"file_name": shot.name, **shot.size, "objects": objects}


def pipeline(shot: Shot) -> Any:
    return records(
        score=shot.scores, label=shot.classes, box=shot.named(("xmin", "ymin", "xmax", "ymax"), "xyxy")
    )


def gemini(shot: Shot) -> Any:
    boxes = [[top, left, bottom, right] for left, top, right, bottom in shot.boxes("xyxy", 1000)]
    return records(box_2d=boxes, label=shot.classes, confidence=shot.scores)


def lists(shot: Shot) -> Any:
    return {"boxes": shot.boxes("xyxy"), "labels": shot.class_ids, "scores": shot.scores}


def _text(content: Any) -> bytes:
    return msgspec.json.format(msgspec.json.encode(content), indent=SPACED)


@dataclass(frozen=True)
class NestedFiles:
    """The name's suffix gives the form. Without one it is a folder, with a file an image."""

    entry: Callable[[Shot], Any]
    name: str
    is_keyed: bool = False
    around: tuple[bytes, bytes] = (b"[", b"]")

    def __call__(self, folder: Path, seed: int, scale: float) -> None:
        path = folder / self.name
        entries = ((shot.name, self.entry(shot)) for shot in _shots(folder, seed, scale))
        if not path.suffix:
            path.mkdir()
            for name, entry in entries:
                (path / name).with_suffix(".json").write_bytes(_text(entry))
        elif path.suffix == ".parquet":
            import pyarrow.parquet

            pyarrow.parquet.write_table(pyarrow.Table.from_pylist([entry for _, entry in entries]), path)
        elif path.suffix == ".jsonl":
            path.write_bytes(b"\n".join(_text(entry) for _, entry in entries))
        elif self.is_keyed:
            path.write_bytes(b"{%s}" % b", ".join(_text({name: entry})[1:-1] for name, entry in entries))
        else:
            path.write_bytes(b", ".join(_text(entry) for _, entry in entries).join(self.around))


def _shots(folder: Path, seed: int, scale: float) -> Iterator[Shot]:
    """Writes the truth first."""
    scene = make_scene(recipes.COCO.scaled(scale), seed)
    CocoFiles(recipes.COCO).write_truth(folder / Workload.truth, scene, seed)
    found, names = detect(scene, seed), class_names(scene.recipe.classes)
    numbers = image_numbers(np.arange(len(scene.sizes))).tolist()
    for image, (first, end) in enumerate(pairwise(found.image_bounds(len(numbers)))):
        label, size = found.label[first:end], scene.sizes[image].tolist()
        yield Shot(
            f"{numbers[image]:012}.jpg",
            {"width": size[0], "height": size[1]},
            category_ids(label).tolist(),
            [names[place] for place in label],
            found.score[first:end].astype(np.float32).tolist(),
            found.xywh[first:end].astype(np.float32).astype(np.float64),
        )
