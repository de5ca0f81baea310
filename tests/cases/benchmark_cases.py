"""Writes the images of `benchmark_oracles` as each benchmark's own files."""

import json
import random

import benchmark_oracles as oracles
import numpy as np
from scipy.io import savemat


def stem(number):
    return f"{number + 1}_Scene_{number + 1}"


def text(rows, separator):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def write_visdrone(folder, images):
    for side in ("annotations", "results"):
        (folder / side).mkdir()
    for number, image in enumerate(images):
        truth = [
            [*row["box"], int(0 < row["label"] < 11 and not row["ignore"]), row["label"], 0, 1]
            for row in image["objects"]
        ]
        found = [[*row["box"], row["score"], row["label"], -1, -1] for row in image["detections"]]
        (folder / "annotations" / f"{number:04}.txt").write_text(text(truth, ","))
        (folder / "results" / f"{number:04}.txt").write_text(text(found, ","))
    sizes = {f"{number:04}": image["size"] for number, image in enumerate(images)}
    return (folder / "annotations", folder / "results"), {"image_sizes": sizes}


def cells(values):
    column = np.empty((len(values), 1), object)
    for place, value in enumerate(values):
        column[place, 0] = value
    return column


def write_widerface(folder, images):
    (folder / "truth").mkdir()
    (folder / "results" / "0--Scene").mkdir(parents=True)
    boxes = [np.array([row["box"] for row in image["objects"]], np.int32).reshape(-1, 4) for image in images]
    lists = {
        "event_list": cells(["0--Scene"]),
        "file_list": cells([cells([stem(number) for number in range(len(images))])]),
        "face_bbx_list": cells([cells(boxes)]),
    }
    savemat(folder / "truth" / "wider_face_val.mat", lists, do_compression=True)
    for name, level in (("hard", 1), ("medium", 2), ("easy", 3)):
        listed = [
            np.array(
                [place for place, row in enumerate(image["objects"], 1) if row["level"] >= level], np.uint8
            ).reshape(-1, 1)
            for image in images
        ]
        savemat(folder / "truth" / f"wider_{name}_val.mat", {**lists, "gt_list": cells([cells(listed)])})
    for number, image in enumerate(images):
        rows = [
            [stem(number)],
            [len(image["detections"])],
            *([*row["box"], row["score"]] for row in image["detections"]),
        ]
        (folder / "results" / "0--Scene" / f"{stem(number)}.txt").write_text(text(rows, " "))
    return (folder / "truth", folder / "results"), {}


def write_crowdhuman(folder, images):
    truth, found = [], []
    for number, image in enumerate(images):
        key, (width, height) = (
            f"{999_999 - number},abcdef012",
            image["size"],
        )  # Not in the order of their names.
        objects = [
            {"tag": "mask" if row["ignore"] and row["level"] % 2 else "person", "fbox": row["box"]}
            | ({"extra": {"ignore": 1}} if row["ignore"] and not row["level"] % 2 else {})
            for row in image["objects"]
        ]
        boxes = [{"box": row["box"], "score": row["score"], "tag": 1} for row in image["detections"]]
        truth.append({"ID": key, "gtboxes": objects})
        found.append({"ID": key, "width": width, "height": height, "dtboxes": boxes})
    for name, lines in (("truth.odgt", truth), ("results.odgt", found[::-1])):
        (folder / name).write_text("".join(json.dumps(line) + "\n" for line in lines))
    return (folder / "truth.odgt", folder / "results.odgt"), {}


def write_citypersons(folder, images):
    truth = {
        "categories": [
            {"id": 1, "name": "pedestrian"},
            {"id": 3, "name": "sitting person"},
            {"id": 5, "name": "people group"},
        ],
        "images": [
            {"id": key, "im_name": f"town_{key}_leftImg8bit.png"} for key in range(1, len(images) + 1)
        ],
        "annotations": [
            {
                "image_id": key,
                "category_id": 1,
                "iscrowd": 0,
                "ignore": int(row["ignore"]),
                "bbox": row["box"],
                "vis_ratio": row["visible"],
            }
            for key, image in enumerate(images, 1)
            for row in image["objects"]
        ],
    }
    found = [
        {"image_id": key, "category_id": 1, "bbox": row["box"], "score": row["score"]}
        for key, image in enumerate(images, 1)
        for row in image["detections"]
    ]
    for name, content in (("val_gt.json", truth), ("results.json", found)):
        (folder / name).write_text(json.dumps(content))
    return (folder / "val_gt.json", folder / "results.json"), {}


WRITERS = {
    "visdrone": write_visdrone,
    "widerface": write_widerface,
    "crowdhuman": write_crowdhuman,
    "citypersons": write_citypersons,
}


def images_for(protocol, seed, count=6):
    """With each benchmark's own oddities. CrowdHuman's have fractions, or two assignments could tie."""
    rng, decimals = random.Random(seed), {"visdrone": seed % 2, "crowdhuman": 3}.get(protocol, 0)
    images = oracles.made_images(seed, count, 3 if protocol == "visdrone" else 1, decimals)
    for image in images:
        if protocol == "visdrone":
            for row in (*image["objects"], *image["detections"]):
                row["label"] = rng.choices([row["label"], 0, 11], [10, 1, 1])[0]
        if protocol == "widerface" and rng.random() < 0.15:
            image["objects"] = []
    return images
