"""Write a large scene as folders of Parquet shards, without ever holding all of it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.scenes import Boxes, Recipe, detect, make_scene

TRUTH, PREDICTIONS = "truth", "predictions"
CARRIED_ROWS = 1050
"""Each shard hands its last detections to the next, so that some image lies in both."""


@dataclass(frozen=True)
class ParquetShards:
    """A workload's writer. `recipe` is that of one shard."""

    recipe: Recipe
    shards: int

    def __call__(self, folder: Path, seed: int, scale: float) -> None:
        import pyarrow
        from pyarrow.parquet import write_table

        recipe, carried = self.recipe.scaled(scale), []
        for side in (TRUTH, PREDICTIONS):
            (folder / side).mkdir()
        for shard in range(self.shards):
            shard_seed, name = seed * self.shards + shard, f"part-{shard}.parquet"
            scene = make_scene(recipe, shard_seed)
            found, first_image = detect(scene, shard_seed), shard * recipe.images
            truth = _columns(scene.objects, first_image) | {"iscrowd": scene.objects.crowd}
            write_table(pyarrow.table(truth), folder / TRUTH / name)
            rows = pyarrow.table(_columns(found, first_image) | {"score": found.score.astype(np.float32)})
            rows = pyarrow.concat_tables([*carried, rows])
            kept = len(rows) if shard == self.shards - 1 else max(len(rows) - CARRIED_ROWS, 0)
            write_table(rows[:kept], folder / PREDICTIONS / name)
            carried = [rows[kept:]]


def _columns(boxes: Boxes, first_image: int) -> dict[str, Any]:
    sides = dict(zip("xywh", np.ascontiguousarray(boxes.xywh.T, np.float32), strict=True))
    return {"image_id": boxes.image + first_image, "category_id": boxes.label, **sides}
