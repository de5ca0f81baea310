"""Write a scene as COCO or LVIS JSON, in the styles that different programs produce."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeAlias

import msgspec
import numpy as np

from benchmarks import shapes
from benchmarks.cases import Workload
from benchmarks.scenes import Detections, Integers, Recipe, Scene, detect, make_scene

Columns: TypeAlias = dict[str, list[Any]]

COMPACT, SPACED = -1, 0  # msgspec's names for no white space, and for `json.dump`'s default
BATCH = 100_000  # records held as Python objects at a time


@dataclass(frozen=True)
class CocoFiles:
    """A workload's writer. The defaults are COCO's own truth file and Detectron2's results."""

    recipe: Recipe
    iou_type: str = "bbox"
    vertices: int = 28  # of an average truth polygon
    federated: bool = False  # LVIS: negative and not-exhaustive classes, and class frequencies
    decimals: tuple[int, int] | None = None  # of coordinates and of scores; None prints up to 17 digits
    truth_indent: int = COMPACT
    results_indent: int = SPACED
    odd_keys: bool = False  # keys in reverse order, with extra ones among them
    shuffled: bool = False
    text_ids: bool = False
    equal_scores: bool = False

    def __call__(self, folder: Path, seed: int, scale: float) -> None:
        scene = make_scene(self.recipe.scaled(scale), seed)
        self.write_truth(folder / Workload.truth, scene, seed)
        self.write_results(folder / Workload.predictions, scene, detect(scene, seed))

    def write_truth(self, path: Path, scene: Scene, seed: int) -> None:
        rng = np.random.default_rng([seed, 2])
        sections = {
            "info": {"description": "Generated benchmark data", "version": "1.0", "year": 2017},
            "licenses": [{"url": "https://example.org/licence", "id": 1, "name": "Generated"}],
            "images": self._records(self._images(scene, rng)),
            "annotations": self._records(self._annotations(scene, rng)),
            "categories": self._records(self._categories(scene)),
        }
        if self.odd_keys:
            sections = dict(reversed(sections.items()))
        path.write_bytes(msgspec.json.format(msgspec.json.encode(sections), indent=self.truth_indent))

    def write_results(self, path: Path, scene: Scene, detections: Detections) -> None:
        if self.shuffled:
            detections = detections.take(np.random.default_rng(0).permutation(len(detections)))
        if self.equal_scores:
            detections = replace(detections, score=np.ones(len(detections)))
        with path.open("wb") as file:
            file.writelines(self._results_text(scene, detections))

    def _results_text(self, scene: Scene, detections: Detections) -> Iterator[bytes]:
        yield b"["
        for first in range(0, len(detections), BATCH):
            records = self._records(self._results(scene, detections.take(slice(first, first + BATCH))))
            if first:
                yield b", " if self.results_indent == SPACED else b","
            yield msgspec.json.format(msgspec.json.encode(records), indent=self.results_indent)[1:-1].rstrip()
        yield b"\n]" if self.results_indent > 0 else b"]"

    def _results(self, scene: Scene, detections: Detections) -> Columns:
        def printed(values: np.ndarray, of_scores: bool = False) -> Any:
            values = values.astype(np.float32).astype(np.float64)
            return (values.round(self.decimals[of_scores]) if self.decimals else values).tolist()

        columns = {
            "image_id": self._image_ids(detections.image),
            "category_id": category_ids(detections.label).tolist(),
            "bbox": printed(detections.xywh),
            "score": printed(detections.score, of_scores=True),
        }
        if self.iou_type == "segm":
            columns["segmentation"] = shapes.compressed_masks(detections, scene.sizes)
        if self.iou_type == "keypoints":
            points = shapes.poses(detections)
            certainty = detections.score[:, None] ** np.linspace(0.2, 0.6, points.shape[1])
            columns["keypoints"] = printed(np.dstack([points, certainty]).reshape(len(points), -1))
        return columns

    def _images(self, scene: Scene, rng: np.random.Generator) -> Columns:
        count = len(scene.sizes)
        order = rng.permutation(count)  # COCO's own files are not sorted by id
        names = [f"{number:012}.jpg" for number in image_numbers(order).tolist()]
        columns: Columns = {
            "license": [1] * count,
            "file_name": names,
            "coco_url": [f"http://images.example.org/val2017/{name}" for name in names],
            "height": scene.sizes[order, 1].tolist(),
            "width": scene.sizes[order, 0].tolist(),
            "date_captured": ["2013-11-14 17:02:52"] * count,
            "flickr_url": [f"http://farm7.photos.example.org/6116/6255196340_z{name}" for name in names],
            "id": self._image_ids(order),
        }
        if self.federated:
            negative, not_exhaustive = _federated_lists(scene, rng)
            columns["neg_category_ids"] = [negative[image] for image in order]
            columns["not_exhaustive_category_ids"] = [not_exhaustive[image] for image in order]
        return columns

    def _annotations(self, scene: Scene, rng: np.random.Generator) -> Columns:
        # As in COCO's own files, an image's objects lie far apart and the crowds come last.
        objects = scene.objects.take(np.argsort(scene.objects.crowd + rng.random(len(scene.objects))))
        outlines = shapes.outlines(objects, self.vertices)
        occluded = (rng.random(len(objects)) < 0.1).tolist()
        segmentation: list[Any] = [
            _in_two(polygon) if split else [polygon]
            for polygon, split in zip(outlines.lists(), occluded, strict=True)
        ]
        area = outlines.areas().tolist()
        for row in np.flatnonzero(objects.crowd):
            width, height = scene.sizes[objects.image[row]].tolist()
            runs = shapes.crowd_runs(objects.xywh[row], width, height, rng)
            segmentation[row], area[row] = {"counts": runs, "size": [height, width]}, sum(runs[1::2])
        columns: Columns = {
            "segmentation": segmentation,
            "area": area,
            "iscrowd": objects.crowd.astype(int).tolist(),
            "image_id": self._image_ids(objects.image),
            "bbox": objects.xywh.tolist(),
            "category_id": category_ids(objects.label).tolist(),
            "id": list(range(1, len(objects) + 1)),
        }
        if self.federated:
            del columns["iscrowd"]
        if self.iou_type == "keypoints":
            points = shapes.poses(objects).round()
            visibility = rng.choice(3, points.shape[:2], p=[0.3, 0.1, 0.6])
            visibility[objects.crowd | (np.array(area) < 32**2)] = 0  # small people have no labelled points
            triples = np.dstack([points * (visibility > 0)[..., None], visibility]).astype(int)
            columns["num_keypoints"] = np.count_nonzero(visibility, axis=1).tolist()
            columns["keypoints"] = triples.reshape(len(objects), -1).tolist()
        return columns

    def _categories(self, scene: Scene) -> Columns:
        count = scene.recipe.classes
        columns: Columns = {
            "supercategory": [f"group_{label // 8}" for label in range(count)],
            "id": category_ids(np.arange(count)).tolist(),
            "name": class_names(count),
        }
        if self.iou_type == "keypoints":
            columns["keypoints"] = [[f"point_{point}" for point in range(17)]] * count
        if self.federated:
            # LVIS has 405 frequent, 461 common and 337 rare classes; labels here go from frequent to rare.
            bins = np.digitize(np.arange(count) / count, [405 / 1203, 866 / 1203])
            columns["frequency"] = ["fcr"[index] for index in bins]
        return columns

    def _image_ids(self, images: Integers) -> list[Any]:
        numbers: list[int] = image_numbers(images).tolist()
        return [f"frame_{number:08}" for number in numbers] if self.text_ids else numbers

    def _records(self, columns: Columns) -> list[msgspec.Struct]:
        if self.odd_keys:
            count = len(next(iter(columns.values())))
            notes = [{"source": 'run "7"', "tags": ["day", {"id": 3}], "checked": None}] * count
            columns = {"track": list(range(count)), **dict(reversed(columns.items())), "attributes": notes}
        return list(map(msgspec.defstruct("Record", list(columns), gc=False), *columns.values()))


def image_numbers(images: Integers) -> Integers:
    """Rising ids with gaps, as COCO's are."""
    return 139 + 116 * images + images * images % 97


def category_ids(labels: Integers) -> Integers:
    return 1 + labels + labels // 8


def class_names(count: int) -> list[str]:
    return [f"class{label:03}" for label in range(count)]


def _in_two(polygon: list[float]) -> list[list[float]]:
    half = len(polygon) // 4 * 2
    return [polygon[:half], polygon[half:]] if half >= 6 else [polygon]


def _federated_lists(scene: Scene, rng: np.random.Generator) -> tuple[list[list[int]], list[list[int]]]:
    """For each image, the classes known to be absent, and the present ones not labelled exhaustively."""
    images = len(scene.sizes)
    shown = np.split(category_ids(scene.objects.label), scene.objects.image_bounds(images)[1:-1])
    present = [set(ids.tolist()) for ids in shown]
    asked = category_ids(rng.integers(scene.recipe.classes, size=(images, 9))).tolist()
    negative = [sorted(set(ids) - found) for ids, found in zip(asked, present, strict=True)]
    return negative, [[id_ for id_ in sorted(found) if rng.random() < 0.08] for found in present]
