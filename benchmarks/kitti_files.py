"""Files in the shape of KITTI's validation set, and a script that only loads them."""

import os
from pathlib import Path

import numpy as np

from benchmarks.job import Figures, Job

IMAGES, OBJECTS, REGIONS, FALSE_ALARMS = 3769, 5.5, 1.6, 5.0
SIDES = {
    "Car": (1.5, 1.6, 3.9),
    "Pedestrian": (1.8, 0.7, 0.8),
    "Cyclist": (1.7, 0.6, 1.8),
    "Van": (2.2, 1.9, 5.1),
}
SHARES = (0.75, 0.12, 0.05, 0.08)
FOCAL_LENGTH, CENTRE_X, CENTRE_Y = 720, 610, 173
REGION = "DontCare -1 -1 -10 {:.2f} {:.2f} {:.2f} {:.2f} -1 -1 -1 -1000 -1000 -1000 -10\n"


def write_kitti(folder: Path, seed: int, scale: float) -> None:
    rng, names = np.random.default_rng(seed), list(SIDES)

    def objects(mean: float) -> tuple[np.ndarray, np.ndarray]:
        """Classes, and height, width, length, x, y, z and rotation."""
        count = rng.poisson(mean)
        kinds, z = rng.choice(len(names), count, p=SHARES), rng.uniform(6, 60, count)
        sides = np.array(list(SIDES.values()))[kinds] * rng.normal(1, 0.06, (count, 3))
        place = [z * rng.uniform(-0.6, 0.6, count), rng.normal(1.7, 0.1, count), z]
        return kinds, np.column_stack([sides, *place, rng.uniform(-np.pi, np.pi, count)])

    def lines(kinds: np.ndarray, cuboids: np.ndarray, is_truth: bool) -> str:
        text = []
        for kind, cuboid in zip(kinds, cuboids, strict=True):
            numbers = [cuboid[6] - np.arctan2(cuboid[3], cuboid[5]), *_in_image(cuboid), *cuboid]
            state = f"{rng.choice([0, 0, 0, 0.2, 0.6]):.2f} {rng.integers(3)}" if is_truth else "-1 -1"
            score = "" if is_truth else f" {rng.random():.8f}"
            written = " ".join(f"{each:.{2 if is_truth else 4}f}" for each in numbers)
            text.append(f"{names[kind]} {state} {written}{score}\n")
        return "".join(text)

    for name in ("label_2", "results"):
        (folder / name).mkdir()
    for image in range(max(round(IMAGES * scale), 2)):
        kinds, cuboids = objects(OBJECTS)
        regions = "".join(REGION.format(*_in_image(each)) for each in objects(REGIONS)[1])
        (folder / "label_2" / f"{image:06}.txt").write_text(lines(kinds, cuboids, True) + regions)
        seen = rng.random(len(kinds)) < 0.9
        found = lines(kinds[seen], cuboids[seen] + rng.normal(0, 0.05, cuboids[seen].shape), False)
        (folder / "results" / f"{image:06}.txt").write_text(found + lines(*objects(FALSE_ALARMS), False))


def _in_image(cuboid: np.ndarray) -> list[float]:
    height, width, length, x, y, z, rotation = cuboid
    half = (abs(length * np.cos(rotation)) + abs(width * np.sin(rotation))) / 2
    return list(np.array([x - half, y - height, x + half, y]) * FOCAL_LENGTH / z + [CENTRE_X, CENTRE_Y] * 2)


def load_kitti(job: Job) -> Figures:
    """Load both folders as a plain script does, and score nothing."""
    loaded = {}
    with job.timed():
        for folder in (job.truth, job.predictions):
            for name in os.listdir(folder):
                with open(os.path.join(folder, name)) as lines:
                    rows = (line.split() for line in lines)
                    loaded[folder, name] = [(row[0], list(map(float, row[1:]))) for row in rows if row]
    return []
