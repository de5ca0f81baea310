"""Write a scene's detections in the layouts without a header, and again as COCO JSON."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.coco_files import CocoFiles, category_ids, class_names, image_numbers
from benchmarks.scenes import Recipe, detect, make_scene

LIST, FOLDER = "predictions.txt", "predictions"


class Image(NamedTuple):
    stem: str
    boxes: list[str]


@dataclass(frozen=True)
class RowFiles:
    """A workload's writer. Coordinates are multiples of `step`, so that every layout holds the same boxes."""

    recipe: Recipe
    box: str
    image: Callable[[Image], str] = lambda image: "".join(image.boxes)
    header: str = ""
    path: str = LIST
    step: float = 0.25
    score_digits: int = 6

    def __call__(self, folder: Path, seed: int, scale: float) -> None:
        scene = make_scene(self.recipe.scaled(scale), seed)
        found = detect(scene, seed)
        xywh = np.round(found.xywh / self.step) * self.step
        found = replace(found, xywh=xywh, score=found.score.round(self.score_digits))
        coco = CocoFiles(self.recipe, decimals=(2, self.score_digits))
        coco.write_truth(folder / "truth.json", scene, seed)
        coco.write_results(folder / "predictions.json", scene, found)

        numbers, names = image_numbers(np.arange(len(scene.sizes))).tolist(), class_names(self.recipe.classes)
        columns = (found.image, found.label, category_ids(found.label), found.score, xywh)
        boxes = [
            self.box.format(
                frame=numbers[image],
                name=names[label],
                id=key,
                score=score,
                percent=100 * score,
                x=x,
                y=y,
                w=w,
                h=h,
                x2=x + w,
                y2=y + h,
            )
            for image, label, key, score, (x, y, w, h) in zip(*(own.tolist() for own in columns), strict=True)
        ]
        bounds = pairwise(found.image_bounds(len(numbers)))
        images = (Image(f"{key:012}", boxes[a:b]) for key, (a, b) in zip(numbers, bounds, strict=True))
        self._write(folder / self.path, images)

    def _write(self, path: Path, images: Iterable[Image]) -> None:
        if self.path != FOLDER:
            path.write_text(self.header + "".join(map(self.image, images)))
            return
        path.mkdir()
        for image in images:
            (path / f"{image.stem}.txt").write_text(self.image(image))
