"""Generated masks and polygons, and a quick way to put shapes in a scene."""

import numpy as np

from apmeter.data.columns import Classes, Images, Objects, Scene


def random_polygon(rng, height, width):
    """A flat polygon: a blob, a sliver, a tangle, or one on a coarse grid or outside the image."""
    count, kind = rng.integers(3, 12), rng.integers(6)
    size = np.array([width, height])
    if kind == 0:
        angles = np.sort(rng.uniform(0, 2 * np.pi, count))
        radii = rng.uniform(0.1, 0.5, (count, 1)) * size
        points = rng.uniform(0.2, 0.8, 2) * size + radii * np.c_[np.cos(angles), np.sin(angles)]
    elif kind == 1:
        start, end = rng.uniform(0, 1, (2, 2)) * size
        points = start + rng.uniform(0, 1, (count, 1)) * (end - start) + rng.normal(0, 0.4, (count, 2))
    elif kind == 2:
        points = rng.uniform(0, 1, (count * 4, 2)) * size
    elif kind == 3:
        points = rng.uniform(-2, 3, (count, 2)) * size
    elif kind == 4:
        points = rng.integers(-2, 2 * size + 3, (count, 2)) / 2
    else:
        points = np.round(rng.uniform(-0.1, 1.1, (count, 2)) * size, 1).repeat(
            rng.integers(1, 3, count), axis=0
        )
    return points.ravel().tolist()


def random_bitmap(rng, height, width):
    """An empty or full mask, noise, or a rectangle."""
    kind = rng.integers(4)
    if kind < 2:
        return (rng.random((height, width)) < rng.choice([0, 0.02, 0.5, 0.98, 1])).astype(np.uint8)
    bitmap = np.zeros((height, width), np.uint8)
    (top, bottom), (left, right) = (np.sort(rng.integers(0, side + 1, 2)) for side in (height, width))
    bitmap[top:bottom, left:right] = 1
    return bitmap


def run_lengths(bitmap):
    """A bitmap's uncompressed counts."""
    flips = np.flatnonzero(np.diff(bitmap.ravel("F").astype(int), prepend=0))
    return np.diff([0, *flips, bitmap.size]).tolist()


def one_image(truth, predictions, size=None):
    """A scene of one image and class from two dicts of columns. `size` is its height and width."""
    images = Images([7], sizes=None if size is None else np.array([size[::-1]], float))

    def side(name, columns):
        rows = np.zeros(len(next(iter(columns.values()))), np.int32)
        return Objects(name, images, Classes(["cat"]), rows, rows, **columns)

    return Scene(side("truth", truth), side("predictions", predictions))


def overlap_table(geometry, is_region=None, floor=0.0):
    """Every pair's overlap, as (predictions, truth)."""
    shape = len(geometry.predictions.boxes), len(geometry.truth.boxes)
    rows, truth_rows = np.indices(shape, np.int32).reshape(2, -1)
    is_region = np.zeros(shape[1], bool) if is_region is None else np.asarray(is_region, bool)
    return geometry.measure(rows, truth_rows, is_region, floor).reshape(shape)
