"""Writes scenes as the files of VisDrone, WIDER FACE, CrowdHuman and CityPersons, and loads them plainly."""

import json
from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.job import Figures, Job
from benchmarks.scenes import Boxes, Detections, Recipe, Scene, detect, make_scene

CROWDED = {"side_spread": 0.6, "unevenness": 0.6, "class_skew": 0.7}
VISDRONE = Recipe(548, 10, 40_000, 139_000, ((1360, 765), (1920, 1080)), 0.03, crowd_share=0.035, **CROWDED)
WIDERFACE = Recipe(3_226, 1, 39_700, 123_500, ((1024, 768), (1024, 683)), 0.03, crowd_share=0, **CROWDED)
CROWDHUMAN = Recipe(4_370, 1, 128_000, 437_000, ((1280, 853), (1600, 1067)), 0.12, crowd_share=0.2, **CROWDED)
CITYPERSONS = Recipe(500, 1, 5_800, 13_400, ((2048, 1024),), 0.06, crowd_share=0.45, **CROWDED)


def _made(recipe: Recipe, seed: int, scale: float) -> tuple[Scene, Detections]:
    scene = make_scene(recipe.scaled(scale), seed)
    return scene, detect(scene, seed)


def _by_image(boxes: Boxes, scene: Scene, *columns: Any) -> Iterator[list[tuple[Any, ...]]]:
    rows = list(zip(*(column.tolist() for column in columns), strict=True))
    return (rows[start:stop] for start, stop in pairwise(boxes.image_bounds(len(scene.sizes))))


def _lines(rows: Iterable[Iterable[Any]], separator: str) -> str:
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def write_visdrone(folder: Path, seed: int, scale: float) -> None:
    scene, found = _made(VISDRONE, seed, scale)
    objects = scene.objects
    whole = np.maximum(objects.xywh.round(), 1).astype(int)
    sides = {
        "annotations": _by_image(
            objects, scene, *whole.T, 1 - objects.crowd, (objects.label + 1) * ~objects.crowd
        ),
        "results": _by_image(found, scene, *found.xywh.round(2).T, found.score.round(4), found.label + 1),
    }
    for (name, images), ending in zip(sides.items(), ((0, 1), (-1, -1)), strict=True):
        (folder / name).mkdir()
        for number, rows in enumerate(images):
            (folder / name / f"{number:07}.txt").write_text(_lines((row + ending for row in rows), ","))
    sizes = ((f"{number:07}.jpg", *size) for number, size in enumerate(scene.sizes.tolist()))
    (folder / "sizes.csv").write_text(_lines([("name", "width", "height"), *sizes], ","))


def write_widerface(folder: Path, seed: int, scale: float) -> None:
    from scipy.io import savemat

    def cells(values: list[Any]) -> Any:
        return np.fromiter(values, object).reshape(-1, 1)

    scene, found = _made(WIDERFACE, seed, scale)
    faces = np.split(
        scene.objects.xywh.round().astype(np.int32), scene.objects.image_bounds(len(scene.sizes))[1:-1]
    )
    names = [f"0_Scene_{number}" for number in range(len(faces))]
    lists = {
        "event_list": cells(["0--Scene"]),
        "file_list": cells([cells(names)]),
        "face_bbx_list": cells([cells(faces)]),
    }
    for part in ("ground_truth", "results/0--Scene"):
        (folder / part).mkdir(parents=True)
    for name, least in (("face", None), ("hard", 10), ("medium", 25), ("easy", 50)):
        listed = [np.flatnonzero(own[:, 3] >= (least or 0)).astype(np.uint16)[:, None] + 1 for own in faces]
        more = {"gt_list": cells([cells(listed)])} if least else {}
        savemat(folder / "ground_truth" / f"wider_{name}_val.mat", lists | more, do_compression=True)
    for name, rows in zip(
        names, _by_image(found, scene, *found.xywh.round(1).T, found.score.round(3)), strict=True
    ):
        (folder / "results/0--Scene" / f"{name}.txt").write_text(_lines([(name,), (len(rows),), *rows], " "))


def write_crowdhuman(folder: Path, seed: int, scale: float) -> None:
    scene, found = _made(CROWDHUMAN, seed, scale)
    objects = scene.objects
    people = _by_image(objects, scene, np.maximum(objects.xywh.round(), 1).astype(int), objects.crowd)
    detections = _by_image(found, scene, found.xywh.round(1), found.score.round(5))
    with open(folder / "truth.odgt", "w") as truth, open(folder / "results.odgt", "w") as results:
        for number, (rows, boxes, (width, height)) in enumerate(
            zip(people, detections, scene.sizes.tolist(), strict=True)
        ):
            key = f"273271,{number:015x}"
            true = [
                {
                    "tag": "mask" if is_region else "person",
                    "fbox": box,
                    "vbox": box,
                    "hbox": box,
                    "extra": {"ignore": int(is_region)},
                }
                for box, is_region in rows
            ]
            predicted = [{"box": box, "score": score, "tag": 1} for box, score in boxes]
            print(json.dumps({"ID": key, "gtboxes": true}), file=truth)
            print(
                json.dumps({"ID": key, "width": width, "height": height, "dtboxes": predicted}), file=results
            )


def write_citypersons(folder: Path, seed: int, scale: float) -> None:
    scene, found = _made(CITYPERSONS, seed, scale)
    objects = scene.objects
    visible = np.random.default_rng(seed).beta(2, 0.7, len(objects)).round(12)
    columns = (objects.image + 1, objects.xywh.round().astype(int), objects.crowd.astype(int), visible)
    truth = {
        "categories": [{"id": 1, "name": "pedestrian"}],
        "images": [
            {"id": key + 1, "im_name": f"town_{key:06}_leftImg8bit.png"} for key in range(len(scene.sizes))
        ],
        "annotations": [
            {
                "image_id": image,
                "category_id": 1,
                "iscrowd": 0,
                "ignore": flag,
                "bbox": box,
                "vis_ratio": share,
            }
            for image, box, flag, share in zip(*(column.tolist() for column in columns), strict=True)
        ],
    }
    rows = zip((found.image + 1).tolist(), found.xywh.round(2).tolist(), found.score.tolist(), strict=True)
    results = [
        {"image_id": image, "category_id": 1, "bbox": box, "score": score} for image, box, score in rows
    ]
    (folder / "val_gt.json").write_text(json.dumps(truth))
    (folder / "results.json").write_text(json.dumps(results))


def _numbers(files: Iterable[Path], skipped: int = 0) -> list[list[list[float]]]:
    return [
        [list(map(float, line.replace(",", " ").split())) for line in file.read_text().splitlines()[skipped:]]
        for file in files
    ]


def load_visdrone(job: Job) -> Figures:
    with job.timed():
        _numbers([*Path(job.truth).glob("*.txt"), *Path(job.predictions).glob("*.txt")])
    return []


def load_widerface(job: Job) -> Figures:
    with job.timed():
        from scipy.io import loadmat  # apmeter's import of it is timed too.

        [loadmat(file) for file in Path(job.truth).glob("*.mat")]
        _numbers(Path(job.predictions).glob("*/*.txt"), skipped=2)
    return []


def load_crowdhuman(job: Job) -> Figures:
    with job.timed():
        [list(map(json.loads, Path(path).read_text().splitlines())) for path in (job.truth, job.predictions)]
    return []


def load_citypersons(job: Job) -> Figures:
    with job.timed():
        [json.loads(Path(path).read_text()) for path in (job.truth, job.predictions)]
    return []
