"""Writes nuScenes' tables at the size of trainval, and a submission for its val split.

A few drives are generated, and their text is repeated under other tokens. Every detection is new.
"""

import json
from contextlib import ExitStack
from hashlib import md5
from pathlib import Path
from typing import Any

import numpy as np

from apmeter.formats.nuscenes.names import CLASS_OF_CATEGORY, CLASSES, RACK, STATES
from apmeter.formats.nuscenes.splits import official_scenes

DRIVES, OBJECTS, DETECTIONS = 8, 76, 200
"""Of 40 samples each, but 41 in the first. An object is there for 18 of them, as in the real tables."""
SCENE = "@@@@@@"
"""Stands for the scene in a drive's tokens."""
CATEGORIES = [*CLASS_OF_CATEGORY, RACK, "movable_object.debris"]
SHARES = np.array([42, 8, 1, 1, 2, 1, 17, 1, 1, 1, 1, 1, 8, 12, 1, 2]) / 100
CHANNELS = {"LIDAR_TOP": 10, **{f"CAM_{n}": 6 for n in range(6)}, **{f"RADAR_{n}": 6.2 for n in range(5)}}
"""Frames a sample."""
START, HALF_A_SECOND = 1_533_151_603_547_590, 500_000


def token(*parts: object, scene: str = SCENE) -> str:
    return scene + md5(repr(parts).encode()).hexdigest()[len(scene) :]


def _links(kind: object, place: int, count: int) -> dict[str, str]:
    return {
        "prev": token(kind, place - 1) if place else "",
        "next": token(kind, place + 1) if place + 1 < count else "",
    }


def _rotation(heading: Any) -> Any:
    return np.stack([np.cos(heading / 2), 0 * heading, 0 * heading, np.sin(heading / 2)], axis=-1)


def _car_at(time: Any) -> Any:
    return np.stack([600 + 2.0123456789 * time, 1600 + 0.987654321 * time, 0 * time], axis=-1)


class Drive:
    def __init__(self, rng: np.random.Generator, length: int, has_sweeps: bool) -> None:
        self.length = length
        self.category = rng.choice(len(CATEGORIES), OBJECTS, p=SHARES)
        self.first = rng.integers(0, length - 17, OBJECTS)
        start = _car_at(self.first + 9) + rng.normal(0, (20, 20, 0.5), (OBJECTS, 3))
        self.velocity = rng.normal(0, (1, 1, 0), (OBJECTS, 3))
        self.places = (start[:, None] + self.velocity[:, None] * np.arange(18)[:, None] / 2).round(3)
        self.size, self.heading = rng.uniform(0.5, 4, (OBJECTS, 3)).round(3), rng.uniform(-3, 3, OBJECTS)
        self.state = rng.integers(len(STATES), size=OBJECTS)
        tables = {**self._samples(), **self._frames(has_sweeps), **self._objects(rng)}
        self.texts = {name: json.dumps(rows, indent=0)[2:-2].encode() for name, rows in tables.items()}

    def _samples(self) -> dict[str, list[dict[str, Any]]]:
        samples = [
            {"token": token("sample", n), "timestamp": START + n * HALF_A_SECOND}
            | _links("sample", n, self.length)
            | {"scene_token": token("scene")}
            for n in range(self.length)
        ]
        mounts = [
            {"token": token(channel), "sensor_token": token(channel, scene="")}
            | {"translation": [0.94, 0.0, 1.84], "rotation": [1.0, 0.0, 0.0, 0.0], "camera_intrinsic": []}
            for channel in CHANNELS
        ]
        return {"sample": samples, "calibrated_sensor": mounts}

    def _frames(self, has_sweeps: bool) -> dict[str, list[dict[str, Any]]]:
        frames, poses = [], []
        for channel, rate in CHANNELS.items():
            count = int(self.length * rate) if has_sweeps else self.length
            times = np.arange(count) * self.length / count
            is_key = np.diff(times.astype(int), prepend=-1) > 0
            for n, time in enumerate(times.tolist()):
                own, stamp = token(channel, n), START + int(time * HALF_A_SECOND)
                place, turn = _car_at(np.float64(time)), _rotation(np.float64(time / 99)) + 1e-3 / 7
                poses.append(
                    {
                        "token": own,
                        "timestamp": stamp,
                        "rotation": turn.tolist(),
                        "translation": place.tolist(),
                    }
                )
                frames.append(
                    {"token": own, "sample_token": token("sample", int(time)), "ego_pose_token": own}
                    | {"calibrated_sensor_token": token(channel), "timestamp": stamp, "fileformat": "jpg"}
                    | {"is_key_frame": bool(is_key[n]), "height": 900, "width": 1600}
                    | {"filename": f"sweeps/{channel}/n015-2018-07-18-11-07-57+0800__{channel}__{stamp}.jpg"}
                    | _links(channel, n, count)
                )
        return {"sample_data": frames, "ego_pose": poses}

    def _objects(self, rng: np.random.Generator) -> dict[str, list[dict[str, Any]]]:
        instances = [
            {"token": token("instance", n), "category_token": token(CATEGORIES[category], scene="")}
            | {
                "nbr_annotations": 18,
                "first_annotation_token": token(n, 0),
                "last_annotation_token": token(n, 17),
            }
            for n, category in enumerate(self.category)
        ]
        annotations = [
            {"token": token(n, step), "sample_token": token("sample", int(self.first[n]) + step)}
            | {"instance_token": token("instance", n), "visibility_token": str(rng.integers(1, 5))}
            | {"attribute_tokens": [token(STATES[self.state[n]], scene="")] * bool(self.state[n])}
            | {"translation": self.places[n, step].tolist(), "size": self.size[n].tolist()}
            | {"rotation": _rotation(self.heading[n]).tolist()}
            | _links(n, step, 18)
            | {"num_lidar_pts": int(rng.integers(12)), "num_radar_pts": 0}
            for n in range(OBJECTS)
            for step in range(18)
        ]
        return {"instance": instances, "sample_annotation": annotations}

    def detect(self, rng: np.random.Generator, sample: int, own: str) -> list[dict[str, Any]]:
        """Boxes on most objects, then repeats, then clutter. They have single precision, as a model's do."""
        present = np.flatnonzero((self.first <= sample) & (sample < self.first + 18))
        objects = np.resize(rng.permutation(present) if len(present) else [0], DETECTIONS)
        quality = rng.random(DETECTIONS) * np.where(np.arange(DETECTIONS) < 0.9 * len(present), 1, 0.3)
        spread = np.where(np.arange(DETECTIONS) < 2 * len(present), 1.1 - quality, 12)[:, None]
        places = self.places[objects, (sample - self.first[objects]).clip(0, 17)]
        columns = {
            "translation": places + rng.normal(0, (0.6, 0.6, 0.1), (DETECTIONS, 3)) * spread,
            "size": (self.size[objects] * rng.uniform(0.8, 1.2, (DETECTIONS, 3))).astype(np.float32),
            "rotation": _rotation(self.heading[objects] + rng.normal(0, 0.3, DETECTIONS)) + 1e-3 / 7,
            "velocity": self.velocity[objects, :2] + rng.normal(0, 0.3, (DETECTIONS, 2)),
            "detection_name": np.array([CLASS_OF_CATEGORY.get(name, CLASSES[0]) for name in CATEGORIES])[
                self.category[objects]
            ],
            "detection_score": quality.astype(np.float32),
            "attribute_name": np.array(STATES)[self.state[objects] * (rng.random(DETECTIONS) < 0.8)],
        }
        rows = zip(*(column.tolist() for column in columns.values()), strict=True)
        return [{"sample_token": own, **dict(zip(columns, row, strict=True))} for row in rows]


def write_trainval(folder: Path, seed: int, scale: float, splits: tuple[str, ...] = ("train", "val")) -> None:
    rng, tables = np.random.default_rng(seed), folder / "v1.0-trainval"
    drives = [Drive(rng, 40 + (number == 0), "train" in splits) for number in range(DRIVES)]
    scenes = {}
    for split in splits:
        names = sorted(official_scenes(split))
        scenes |= {
            name: (split, drives[n % DRIVES]) for n, name in enumerate(names[: int(len(names) * scale) or 1])
        }
    tables.mkdir()
    with ExitStack() as stack:
        files = {name: stack.enter_context((tables / f"{name}.json").open("wb")) for name in drives[0].texts}
        for number, (name, (_, drive)) in enumerate(sorted(scenes.items())):
            for table, text in drive.texts.items():
                files[table].write(
                    (b",\n" if number else b"[\n") + text.replace(SCENE.encode(), _tag(name).encode())
                )
        for file in files.values():
            file.write(b"\n]")
    for name, rows in _small_tables(sorted(scenes)).items():
        (tables / f"{name}.json").write_text(json.dumps(rows, indent=0))
    (folder / "map.png").touch()
    with (folder / "results.json").open("w") as file:
        file.write('{"meta": {"use_camera": false, "use_lidar": true}, "results": {')
        separator = ""
        for name, (split, drive) in scenes.items():
            for sample in range(drive.length if split == "val" else 0):
                own = token("sample", sample, scene=_tag(name))
                file.write(f'{separator}"{own}": {json.dumps(drive.detect(rng, sample, own))}')
                separator = ", "
        file.write("}}")


def write_val(folder: Path, seed: int, scale: float) -> None:
    """Only the val split's scenes, and only their key frames."""
    write_trainval(folder, seed, scale, ("val",))


def _tag(scene: str) -> str:
    return f"ab{scene[-4:]}"


def _small_tables(scenes: list[str]) -> dict[str, list[dict[str, Any]]]:
    """The devkit opens the last three too, and looks for the map's picture."""

    def named(names: Any, key: str = "name") -> list[dict[str, Any]]:
        return [{"token": token(name, scene=""), key: name} for name in names]

    return {
        "scene": [
            {"token": token("scene", scene=_tag(name)), "name": name, "log_token": "log"} for name in scenes
        ],
        "category": named(CATEGORIES),
        "attribute": named(STATES[1:]),
        "sensor": [row | {"modality": "lidar"} for row in named(CHANNELS, "channel")],
        "visibility": [],
        "log": [{"token": "log", "location": "boston-seaport"}],
        "map": [{"token": "map", "filename": "map.png", "log_tokens": ["log"]}],
    }
