"""Crowded scenes in KITTI's format, and KITTI's rules the slow way: every cut is matched afresh."""

import math
from collections import namedtuple

import numpy as np

Row = namedtuple(
    "Row", "type truncated occluded alpha left top right bottom h w l x y z r score", defaults=[None]
)
SIDES = {"Car": (1.5, 1.6, 4.0), "Van": (2.0, 1.8, 4.6), "Pedestrian": (1.7, 0.6, 0.9)}
SIDES |= {"Person_sitting": (1.3, 0.6, 0.9), "Cyclist": (1.7, 0.6, 1.8), "Truck": (3.0, 2.5, 9.0)}
THRESHOLDS = {"Car": 0.7, "Pedestrian": 0.5, "Cyclist": 0.5}
NEIGHBOURS = {"Car": "Van", "Pedestrian": "Person_sitting"}
LEVELS = {"easy": (40, 0, 0.15), "moderate": (25, 1, 0.3), "hard": (25, 2, 0.5)}
NO_CUBOID = {"h": -1, "w": -1, "l": -1, "x": -1000, "y": -1000, "z": -1000, "r": -10}


def scene(seed, images=12, knots=3, spread=1.0):
    """Labels and results by image. Objects come in knots, and scores and heights tie often."""
    rng = np.random.default_rng(seed)

    def near(row, kind):
        left, top = row.left + rng.integers(-4, 5), row.top + rng.integers(-2, 3)
        step = rng.normal(0, 0.06 * spread, 4)
        return row._replace(
            type=kind,
            alpha=round(rng.uniform(-3, 3), 2),
            left=left,
            top=top,
            right=left + 60,
            bottom=row.bottom + rng.integers(-3, 4),
            **{key: round(getattr(row, key) + change, 3) for key, change in zip("xyzr", step, strict=True)},
        )

    labels, results = {}, {}
    for image in range(images):
        truth, found = labels[f"{image:06}"], results[f"{image:06}"] = [], []
        for knot in range(knots):
            kind, left = rng.choice([*THRESHOLDS]), 20 + 90 * knot + 7 * (image * image % 60)
            box = (left, 100, left + 60, 100 + rng.choice([26, 40, 60, 60]))
            place = (4 * knot - 4, 1.6, round(rng.uniform(5, 60), 2), round(rng.uniform(-3, 3), 2))
            first = Row(kind, 0, 0, 0, *box, *SIDES[kind], *place)
            for _ in range(rng.integers(4)):
                row = near(first, rng.choice([kind] * 5 + [NEIGHBOURS.get(kind, "Truck")]))
                truth.append(
                    row._replace(truncated=rng.choice([0, 0, 0.15, 0.4]), occluded=rng.choice([0, 0, 1, 2]))
                )
            if rng.random() < 0.3:
                truth.append(
                    near(first, "DontCare")._replace(truncated=-1, occluded=-1, alpha=-10, **NO_CUBOID)
                )
            for _ in range(rng.integers(5)):
                row = near(first, rng.choice([kind] * 8 + [*SIDES]))
                found.append(row._replace(score=rng.integers(40) / 40))
    return labels, results


def line(row):
    return " ".join(str(value) for value in row if value is not None) + "\n"


def write(folder, labels, results):
    """Each image is its rows, or its text."""
    for name, side in (("label_2", labels), ("results", results)):
        (folder / name).mkdir(parents=True)
        for image, rows in side.items():
            (folder / name / f"{image}.txt").write_text(
                rows if isinstance(rows, str) else "".join(map(line, rows))
            )
    return folder / "label_2", folder / "results"


def as_arrays(side):
    def item(image, rows):
        numbers = np.array([row[1:15] for row in rows], float).reshape(-1, 14)
        own = {"truncated": numbers[:, 0], "occluded": numbers[:, 1]}
        if not rows or rows[0].score is not None:
            own |= {"scores": [row.score for row in rows]}
        shapes = {"alpha": numbers[:, 2], "boxes": numbers[:, 3:7], "cuboids": numbers[:, 7:]}
        return {"image_id": image, "labels": [str(row.type) for row in rows], **shapes, **own}

    return [item(*each) for each in side.items()]


def overlap(one, other, kind, of_one=False):
    if kind == "bbox":
        width = min(one.right, other.right) - max(one.left, other.left)
        shared = max(width, 0) * max(min(one.bottom, other.bottom) - max(one.top, other.top), 0)
        sizes = [(row.right - row.left) * (row.bottom - row.top) for row in (one, other)]
    elif of_one or math.hypot(one.x - other.x, one.z - other.z) > 5:
        return 0
    else:
        shared, sizes = (
            _footprint(one).intersection(_footprint(other)).area,
            [one.l * one.w, other.l * other.w],
        )
        if kind == "3d":
            shared *= max(0, min(one.y, other.y) - max(one.y - one.h, other.y - other.h))
            sizes = [sizes[0] * one.h, sizes[1] * other.h]
    return shared / (sizes[0] if of_one else sum(sizes) - shared)


def _footprint(row):
    from shapely import Polygon

    cos, sin = math.cos(row.r), math.sin(row.r)
    halves = [(a * row.l / 2, b * row.w / 2) for a, b in ((1, 1), (1, -1), (-1, -1), (-1, 1))]
    return Polygon([(row.x + a * cos + b * sin, row.z - a * sin + b * cos) for a, b in halves])


class Oracle:
    """One class at one level, by one overlap. `inside` chooses a slice of the objects and detections."""

    def __init__(self, labels, results, name, level, kind, threshold=None, inside=lambda row: True):
        height, occluded, truncated = LEVELS[level]
        threshold, self.images = threshold or THRESHOLDS[name], []
        for image, found in results.items():
            truth = [row for row in labels[image] if row.type in (name, NEIGHBOURS.get(name))]
            regions = [row for row in labels[image] if row.type == "DontCare"]
            counts = [
                row.type == name
                and inside(row)
                and row.bottom - row.top > height
                and row.occluded <= occluded
                and row.truncated <= truncated
                for row in truth
            ]
            found = [row for row in found if row.type == name or row.bottom - row.top < height]
            tall = [row.bottom - row.top >= height for row in found]
            forgiven = [
                not inside(row) or any(overlap(row, each, kind, True) > threshold for each in regions)
                for row in found
            ]
            overlaps = [{j: overlap(row, each, kind) for j, row in enumerate(found)} for each in truth]
            passing = [{j: value for j, value in own.items() if value > threshold} for own in overlaps]
            self.images.append((truth, counts, found, tall, forgiven, passing))
        self.count = sum(sum(image[1]) for image in self.images)

    def match(self, cut=None):
        """The hits, as pairs of rows, and the number of false positives. Without a cut, by score."""
        hits, wrong = [], 0
        for truth, counts, found, tall, forgiven, passing in self.images:
            free = {j for j, row in enumerate(found) if cut is None or row.score >= cut}
            for row, does_count, own in zip(truth, counts, passing, strict=True):
                merits = {j: found[j].score if cut is None else own[j] * tall[j] for j in own if j in free}
                if merits:
                    free.remove(best := max(merits, key=merits.get))
                    hits += [(row, found[best])] * bool(does_count and tall[best])
            wrong += sum(tall[j] and not forgiven[j] for j in free)
        return hits, wrong

    def figures(self, slots=range(1, 41)):
        """AP and AOS."""
        scores, target, shares = sorted((row.score for _, row in self.match()[0]), reverse=True), 0, []
        for k, score in enumerate(scores, 1):
            if k == len(scores) or (k + 1) / self.count - target >= target - k / self.count:
                target += 1 / 40
                hits, wrong = self.match(score)
                likeness = sum(1 + math.cos(a.alpha - b.alpha) for a, b in hits) / 2
                shares.append(np.array([len(hits), likeness]) / (len(hits) + wrong or math.nan))
        shares = np.array(shares + [(0, 0)] * (41 - len(shares)))
        best = [np.where(np.isnan(shares[k]), np.nan, np.fmax.reduce(shares[k:])) for k in slots]
        return np.mean(best, axis=0).tolist()
