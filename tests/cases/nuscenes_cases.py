"""Small nuScenes tables and submissions, full of ties and edges, and a slow, obvious scorer of them."""

import json
import math

import numpy as np

RANGES = {"car": 50, "truck": 50, "bus": 50, "trailer": 50, "construction_vehicle": 50, "pedestrian": 40}
RANGES |= {"motorcycle": 40, "bicycle": 40, "traffic_cone": 30, "barrier": 30}
RACK = "static_object.bicycle_rack"
CATEGORIES = {
    "vehicle.car": "car",
    "vehicle.bus.bendy": "bus",
    "vehicle.bus.rigid": "bus",
    "human.pedestrian.child": "pedestrian",
    "vehicle.bicycle": "bicycle",
    "vehicle.motorcycle": "motorcycle",
    "movable_object.trafficcone": "traffic_cone",
    "movable_object.barrier": "barrier",
    "animal": None,
    RACK: None,
}
STATES = ["", "vehicle.moving", "vehicle.parked", "cycle.with_rider"]
SCENES = {"scene-0103": "Night, rain", "scene-0061": "Parking lot", "scene-0916": "Sun"}
"""The second is outside mini_val."""
LEVELS = np.linspace(0, 1, 101)[11:]


def generated(seed, samples=4, objects=24):
    """The tables by name, and the results for mini_val. Places lie on a grid, so that distances tie."""
    rng = np.random.default_rng(seed)

    def rotation():
        """Mostly level, and never of length 1."""
        return (rng.normal(size=4) * [1, *[rng.choice([0, 0, 0.2])] * 2, 1]).tolist()

    tables = {
        "attribute": [{"token": f"is {name}", "name": name} for name in STATES[1:]],
        "category": [{"token": f"a {name}", "name": name} for name in CATEGORIES],
        "sensor": [{"token": name, "channel": name, "modality": "lidar"} for name in ("CAM", "LIDAR_TOP")],
        "calibrated_sensor": [{"token": f"on {name}", "sensor_token": name} for name in ("CAM", "LIDAR_TOP")],
        "scene": [
            {"token": f"in {k}", "name": k, "description": v, "log_token": "l"} for k, v in SCENES.items()
        ],
        "log": [{"token": "l", "location": "boston-seaport"}],
        "map": [{"token": "m", "filename": "map.png", "log_tokens": ["l"]}],
        **{
            name: []
            for name in ("visibility", "sample", "sample_data", "ego_pose", "instance", "sample_annotation")
        },
    }
    results = {}
    for scene in SCENES:
        tokens = [rng.bytes(16).hex() for _ in range(samples)]
        times = 1_533_151_603_547_590 + rng.choice([499_871, 500_313, 1_700_000], samples).cumsum()
        for number, token in enumerate(tokens):
            tables["sample"].append(
                {"token": token, "scene_token": f"in {scene}", "timestamp": int(times[number])}
            )
            for off, (sensor, is_key) in enumerate(
                [("LIDAR_TOP", True), ("CAM", True), ("LIDAR_TOP", False)]
            ):
                own = f"{token} {off}"
                tables["ego_pose"].append(
                    {"token": own, "translation": [600.0 + number + 9 * off, 1600.0, 0.0]}
                )
                tables["sample_data"].append(
                    {"token": own, "sample_token": token, "ego_pose_token": own, "is_key_frame": is_key}
                    | {"calibrated_sensor_token": f"on {sensor}"}
                )
        found = {token: [] for token in tokens}
        for number in range(objects):
            category, own = str(rng.choice(list(CATEGORIES))), f"{scene} {number}"
            tables["instance"].append({"token": own, "category_token": f"a {category}"})
            start = rng.integers(-2, 3, 3) * [1, 1, 0.25] + [600 + rng.choice([0, 0, 0, 30, 40, 50]), 1600, 0]
            steps = np.flatnonzero(rng.random(samples) < 0.8).tolist()
            for place, step in enumerate(steps):
                box = {
                    "sample_token": tokens[step],
                    "translation": (start + rng.integers(0, 2, 3) * [1, 0.5, 0]).tolist(),
                    "size": (
                        rng.uniform(1, 5, 3) if category == RACK else rng.integers(1, 5, 3) / 2
                    ).tolist(),
                    "rotation": rotation(),
                }
                tables["sample_annotation"].append(
                    box
                    | {"token": f"{own} {step}", "instance_token": own, "visibility_token": str(1 + step % 4)}
                    | {"prev": f"{own} {steps[place - 1]}" if place else ""}
                    | {"next": f"{own} {steps[place + 1]}" if step != steps[-1] else ""}
                    | {"attribute_tokens": [f"is {name}" for name in [rng.choice(STATES)] if name]}
                    | {"num_lidar_pts": int(rng.integers(3)), "num_radar_pts": int(rng.integers(2))}
                )
                found[tokens[step]] += [
                    box
                    | {
                        "translation": (
                            box["translation"] + rng.integers(-2, 3, 3) * rng.choice([0.25, 1])
                        ).tolist()
                    }
                    | {"size": rng.uniform(0.5, 2, 3).tolist(), "rotation": rotation()}
                    | {"velocity": np.where(rng.random(2) < 0.1, np.nan, rng.normal(size=2)).tolist()}
                    | {"detection_name": CATEGORIES[category] or "truck"}
                    | {
                        "detection_score": int(rng.integers(12)) / 11,
                        "attribute_name": str(rng.choice(STATES)),
                    }
                    for _ in range(rng.integers(3))
                ]
        if scene != "scene-0061":
            results |= found
    rng.shuffle(tables["sample_annotation"])
    return tables, {token: results[token] for token in rng.permutation(list(results)).tolist()}


def written(folder, tables, results, **style):
    """The paths of the tables and of the submission."""
    (version := folder / "v1.0-mini").mkdir(parents=True, exist_ok=True)
    for name, rows in tables.items():
        (version / f"{name}.json").write_text(json.dumps(rows, indent=0))
    (folder / "map.png").touch()
    (folder / "results.json").write_text(
        json.dumps({"meta": {"use_lidar": True}, "results": results}, **style)
    )
    return version, folder / "results.json"


def _turned(quaternion, vector):
    w, *axis = np.array(quaternion) / np.linalg.norm(quaternion)
    return vector + 2 * np.cross(axis, np.cross(axis, vector) + w * np.array(vector))


def _is_in(box, rack):
    w, x, y, z = rack["rotation"]
    inside = _turned([w, -x, -y, -z], np.subtract(box["translation"], rack["translation"]))
    return (np.abs(inside) <= np.array(rack["size"])[[1, 0, 2]] / 2).all()


def _truth(tables):
    by_token = {row["token"]: row for rows in tables.values() for row in rows if "sample_token" not in row}
    by_token |= {row["token"]: row for row in tables["sample_annotation"]}
    for box in tables["sample_annotation"]:
        first, last = (by_token[box[link] or box["token"]] for link in ("prev", "next"))
        start, stop = (1e-6 * by_token[each["sample_token"]]["timestamp"] for each in (first, last))
        is_known = 0 < stop - start <= 1.5 * (bool(box["prev"]) + bool(box["next"]))
        category = by_token[box["instance_token"]]["category_token"].removeprefix("a ")
        yield box | {
            "detection_name": CATEGORIES[category] or category,
            "velocity": np.subtract(last["translation"], first["translation"])[:2]
            / (stop - start if is_known else math.nan),
            "attribute_name": "".join(box["attribute_tokens"]).removeprefix("is "),
            "num_pts": box["num_lidar_pts"] + box["num_radar_pts"],
        }


def _distance(one, other):
    return math.sqrt(sum((one["translation"][axis] - other["translation"][axis]) ** 2 for axis in (0, 1)))


def _errors(true, found):
    shared = np.minimum(true["size"], found["size"]).prod()
    one, other = (math.atan2(*_turned(box["rotation"], [1, 0, 0])[1::-1]) for box in (true, found))
    return [
        _distance(true, found),
        1 - shared / (math.prod(true["size"]) + math.prod(found["size"]) - shared),
        abs(math.remainder(one - other, math.pi if true["detection_name"] == "barrier" else math.tau)),
        math.dist(true["velocity"], found["velocity"]),
        true["attribute_name"] != found["attribute_name"] if true["attribute_name"] else math.nan,
    ]


def _one_class(truth, ranked, threshold):
    """AP and the five errors."""
    free, hits, errors = list(truth), [], []
    for box in ranked:
        near = [each for each in free if each["sample_token"] == box["sample_token"]]
        best = min(near, key=lambda each: _distance(each, box), default=None)
        hits.append(best is not None and _distance(best, box) < threshold)
        if hits[-1]:
            free = [each for each in free if each is not best]
            errors.append(_errors(best, box))
    if not errors:
        return 0, [1] * 5
    recall, scores = np.cumsum(hits) / len(truth), np.array([box["detection_score"] for box in ranked])
    precision = np.interp(LEVELS, recall, np.cumsum(hits) / np.arange(1, len(hits) + 1), right=0)
    reached = [score for score in np.interp(LEVELS, recall, scores, right=0) if score]
    means = []
    for column in np.array(errors, float).T:
        known = [column[: end + 1][~np.isnan(column[: end + 1])] for end in range(len(column))]
        running = [each.mean() if len(each) else 0 for each in known]
        is_read = reached and len(known[-1])
        means.append(np.interp(reached, scores[hits][::-1], running[::-1]).mean() if is_read else 1)
    return np.maximum(precision - 0.1, 0).mean() / 0.9, means


def slow_figures(tables, results):
    """For the samples that the results list: mAP, NDS and the five errors."""
    truth = [box for box in _truth(tables) if box["sample_token"] in results]
    car = {row["token"]: row for row in tables["ego_pose"]}

    def kept(boxes, name):
        return [
            box
            for box in boxes
            if box["detection_name"] == name
            and _distance(box, car[f"{box['sample_token']} 0"]) < RANGES[name]
            and box.get("num_pts") != 0
            and not any(
                name.endswith("cycle") and rack["sample_token"] == box["sample_token"] and _is_in(box, rack)
                for rack in truth
                if rack["detection_name"] == RACK
            )
        ]

    aps, errors = [], []
    for name in RANGES:
        found = kept((box for boxes in results.values() for box in boxes), name)
        ranked = sorted(found, key=lambda box: box["detection_score"])[::-1]
        scored = [_one_class(kept(truth, name), ranked, threshold) for threshold in (0.5, 1, 2, 4)]
        aps += [ap for ap, _ in scored]
        defined = {"traffic_cone": 2, "barrier": 3}.get(name, 5)
        errors.append(scored[2][1][:defined] + [math.nan] * (5 - defined))
    means = np.nanmean(errors, axis=0)
    return [np.mean(aps), (5 * np.mean(aps) + np.maximum(1 - means, 0).sum()) / 10, *means]
