"""Slow and obvious scorers for VisDrone, WIDER FACE, CrowdHuman and CityPersons, and cases to try them on.

An image is a dict of its `size`, its `objects` and its `detections`, each a dict with a `box` of x, y, w, h.
"""

import math
import random
from itertools import pairwise

import numpy as np
from scipy.optimize import linear_sum_assignment

MARKS = [0.01, 0.0178, 0.0316, 0.0562, 0.1, 0.1778, 0.3162, 0.5623, 1]


def made_images(seed, count=6, labels=1, decimals=0):
    """Crowded, with ties, boxes past the edge, and detections in no order."""
    rng = random.Random(seed)

    def near(box):
        moved = [round(value + rng.gauss(0, 0.1 * box[2 + k % 2]), decimals) for k, value in enumerate(box)]
        return [*moved[:2], max(moved[2], 1), max(moved[3], 1)]

    def anywhere():
        return [rng.randrange(-5, 110), rng.randrange(-5, 70), rng.randrange(6, 50), rng.randrange(15, 100)]

    images = []
    for _ in range(count):
        objects = []
        for _ in range(rng.randint(1, 8)):
            box = near(objects[-1]["box"]) if objects and rng.random() < 0.3 else anywhere()
            objects.append(
                {
                    "box": [round(value) for value in box],
                    "label": rng.randint(1, labels),
                    "ignore": rng.random() < 0.15,
                    "visible": rng.choice([0.1, 0.2, 0.5, 0.65, 0.9, 1.0, 1.0]),
                    "level": rng.randrange(4),
                }
            )
        aims = [each for each in objects for _ in range(rng.randrange(3))]
        aims += [{"box": anywhere(), "label": rng.randint(1, labels)} for _ in range(rng.randrange(4))]
        rng.shuffle(aims)
        detections = [
            {"box": near(aim["box"]), "label": aim["label"], "score": round(rng.random(), 2)} for aim in aims
        ]
        images.append({"size": (140, 120), "objects": objects, "detections": detections})
    return images


def overlap(box, other, is_region=False, pixel=0, epsilon=0):
    width = min(box[0] + box[2], other[0] + other[2]) - max(box[0], other[0]) + pixel
    height = min(box[1] + box[3], other[1] + other[3]) - max(box[1], other[1]) + pixel
    if width <= 0 or height <= 0:
        return 0
    own, others = ((each[2] + pixel) * (each[3] + pixel) for each in (box, other))
    return width * height / ((own if is_region else own + others - width * height) + epsilon)


def best_first(detections):
    return sorted(detections, key=lambda each: -each["score"])


def outcomes(detections, boxes, regions, passes, last_wins, epsilon=0):
    """The score of each detection that is right or wrong, and which."""
    free, found = list(boxes), []
    for detection in best_first(detections):
        overlaps = [overlap(detection["box"], box, epsilon=epsilon) for box in free]
        if overlaps and passes(max(overlaps)):
            best = [place for place, value in enumerate(overlaps) if value == max(overlaps)]
            del free[best[-1 if last_wins else 0]]
            found.append((detection["score"], True))
        elif not any(passes(overlap(detection["box"], box, True, epsilon=epsilon)) for box in regions):
            found.append((detection["score"], False))
    return found


def running(found):
    """TP and FP at each rank."""
    right = np.array([is_right for _, is_right in sorted(found, key=lambda each: -each[0])], bool)
    return right.cumsum(), (~right).cumsum()


def envelope_area(recall, precision):
    steps = zip(pairwise([0, *recall]), range(len(recall)), strict=True)
    return sum((high - low) * max(precision[rank:]) for (low, high), rank in steps)


def geometric_mean(values):
    return math.prod(values) ** (1 / len(values))


def outside_painted_regions(image):
    (width, height), painted = image["size"], set()
    regions = [each["box"] for each in image["objects"] if each["label"] == 0]
    for x, y, w, h in ([max(1, value) for value in box] for box in regions):
        painted |= {(i, j) for i in range(x, min(x + w, width) + 1) for j in range(y, min(y + h, height) + 1)}

    def stays(row):
        x, y, w, h = (max(1, math.floor(value + 0.5)) for value in row["box"])
        x, y = min(x, width), min(y, height)
        count = sum((i, j) in painted for i in range(x + 1, x + w + 1) for j in range(y + 1, y + h + 1))
        return count / (w * h) < 0.5

    objects = [each for each in image["objects"] if each["label"] and stays(each)]
    return objects, list(filter(stays, image["detections"]))


def visdrone(images):
    kept, thresholds, rows = list(map(outside_painted_regions, images)), np.linspace(0.5, 0.95, 10), []
    for label in range(1, 11):
        truth = [[each for each in objects if each["label"] == label] for objects, _ in kept]
        if not (total := sum(map(len, truth))):
            continue
        ap, recall = [], {}
        for cap in (1, 10, 100, 500):
            for threshold in thresholds:
                found = []
                for objects, (_, detections) in zip(truth, kept, strict=True):
                    own = [each for each in detections[:cap] if each["label"] == label]
                    boxes, regions = (
                        [each["box"] for each in objects if each["ignore"] == flag] for flag in (0, 1)
                    )
                    found += outcomes(own, boxes, regions, threshold.__le__, last_wins=True)
                tp, fp = running(found)
                recall.setdefault(cap, []).append(tp.max(initial=0) / total)
                if cap == 500:
                    ap.append(envelope_area(tp / total, tp / (tp + fp)))
        rows += [[np.mean(ap), ap[0], ap[5], *map(np.mean, recall.values())]] * sum(map(bool, truth))
    names = ["AP", "AP50", "AP75", "AR1", "AR10", "AR100", "AR500"]
    return dict(zip(names, np.mean(rows, axis=0) if rows else [math.nan] * 7, strict=True))


def widerface(images):
    scores = np.float32([each["score"] for image in images for each in image["detections"]])
    figures = {}
    for name, level in (("hard", 1), ("medium", 2), ("easy", 3)):
        found = []
        for image in images:
            faces, taken = image["objects"], set()
            for detection in best_first(image["detections"]) if faces else ():
                overlaps = [overlap(detection["box"], face["box"], pixel=1) for face in faces]
                best = int(np.argmax(overlaps))
                score = float((np.float32(detection["score"]) - scores.min()) / (scores.max() - scores.min()))
                if overlaps[best] < 0.5:
                    found.append((score, False))
                elif faces[best]["level"] >= level:
                    found.append((score, best not in taken))
                    taken.add(best)
        total = sum(face["level"] >= level for image in images for face in image["objects"])
        admitted = [[is_right for score, is_right in found if score >= 1 - t / 1000] for t in range(1, 1001)]
        points = list(dict.fromkeys((sum(each), len(each)) for each in admitted if each))
        figures[name] = (
            envelope_area([tp / total for tp, _ in points], [tp / count for tp, count in points])
            if total
            else math.nan
        )
    return figures


def clipped(row, size):
    x, y, w, h = row["box"]
    left, top = min(max(x, 0), size[0] - 1), min(max(y, 0), size[1] - 1)
    right, bottom = min(max(x + w, 0), size[0]), min(max(y + h, 0), size[1])
    return {**row, "box": [left, top, right - left, bottom - top]}


def jaccard(boxes, people, regions):
    """None for an image that doesn't count."""
    overlaps = np.array([[overlap(box, each, epsilon=1e-6) for each in people] for box in boxes])
    overlaps = overlaps.reshape(len(boxes), len(people))
    overlaps[overlaps <= 0.5] = 0
    pairs = [pair for pair in zip(*linear_sum_assignment(-overlaps), strict=True) if overlaps[pair]]
    sizes = [
        sum(
            place in [pair[side] for pair in pairs]
            or not any(overlap(box, region, True, epsilon=1e-6) > 0.5 for region in regions)
            for place, box in enumerate(rows)
        )
        for side, rows in enumerate((boxes, people))
    ]
    return len(pairs) / (sum(sizes) - len(pairs) + 1e-6) if any(sizes) else None


def crowdhuman(images):
    found, total, by_cut = [], 0, [[] for _ in range(10)]
    for image in images:
        objects, detections = (
            [clipped(row, image["size"]) for row in image[side]] for side in ("objects", "detections")
        )
        people, regions = ([each["box"] for each in objects if each["ignore"] == flag] for flag in (0, 1))
        found += outcomes(detections, people, regions, lambda value: value > 0.5, False, 1e-6)
        total += len(people)
        for step, values in enumerate(by_cut):
            boxes = [each["box"] for each in detections if each["score"] > 0.1 * step]
            values += [value for value in [jaccard(boxes, people, regions)] if value is not None]
    tp, fp = running(found)
    points = list(zip(tp / total, tp / (tp + fp), strict=True))
    ranks = [next((rank for rank in range(len(fp)) if fp[rank] / len(images) >= mark), -1) for mark in MARKS]
    return {
        "AP": sum((r1 - r0) * (p0 + p1) / 2 for (r0, p0), (r1, p1) in pairwise(points)),
        "MR": geometric_mean([1 - tp[rank] / total for rank in ranks]),
        "JI": max(np.mean(values) for values in by_cut if values),
    }


CITYPERSONS = {
    "reasonable": ((50, math.inf), (0.65, math.inf)),
    "small": ((50, 75), (0.65, math.inf)),
    "heavy": ((50, math.inf), (0.2, 0.65)),
    "all": ((20, math.inf), (0.2, math.inf)),
}


def citypersons(images, settings=CITYPERSONS):
    figures = {}
    for name, ((low, high), (least, most)) in settings.items():
        found, total = [], 0
        for image in images:
            people, regions = [], []
            for each in image["objects"]:
                counts = (
                    not each["ignore"] and low <= each["box"][3] <= high and least <= each["visible"] <= most
                )
                (people if counts else regions).append(each["box"])
            kept = [each for each in image["detections"] if low / 1.25 <= each["box"][3] < high * 1.25]
            found += outcomes(kept, people, regions, lambda value: value >= 0.5, last_wins=True)
            total += len(people)
        tp, fp = running(found)
        ranks = [sum(fp / len(images) <= mark) - 1 for mark in MARKS]
        figures[name] = (
            math.nan
            if not total
            else geometric_mean([1 - tp[rank] / total for rank in ranks])
            if found
            else 1
        )
    return figures
