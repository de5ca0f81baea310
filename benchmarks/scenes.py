"""Truth and a detector's output for it, as arrays. No file format is known here."""

from dataclasses import dataclass, fields, replace
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Integers: TypeAlias = NDArray[np.int64]

SHAPE_TERMS = 8
PHOTO_SIZES = ((640, 480), (640, 427), (480, 640), (500, 375), (427, 640), (640, 426), (612, 612))


@dataclass(frozen=True)
class Recipe:
    """The statistics of a data set and its detector. The defaults resemble COCO val2017."""

    images: int = 5_000
    classes: int = 80
    objects: int = 36_500
    detections: int = 500_000
    image_sizes: tuple[tuple[int, int], ...] = PHOTO_SIZES
    typical_side: float = 0.11  # an object's median side, as a share of its image's
    side_spread: float = 1.0  # the standard deviation of that side's logarithm
    unevenness: float = 0.9  # likewise for the number of objects in an image
    class_skew: float = 1.0  # the exponent of Zipf's law
    crowd_share: float = 0.012
    duplicates: float = 1.2  # for each object
    duplicate_error: float = 0.22
    in_context: float = 1 / 3  # the share of the clutter that takes a class which its image does show

    def scaled(self, scale: float) -> Self:
        """More or fewer images of the same kind. A single image gets more or fewer boxes."""
        images = max(1, round(self.images * scale))
        factor = scale if self.images == 1 else images / self.images
        return replace(
            self,
            images=images,
            objects=max(1, round(self.objects * factor)),
            detections=max(1, round(self.detections * factor)),
        )


@dataclass(frozen=True)
class Boxes:
    """One row a box, ordered by image. Images and labels count from 0."""

    image: Integers
    label: Integers
    xywh: Floats
    shape: NDArray[np.float32]  # decides the outline and the pose: similar rows look alike

    def __len__(self) -> int:
        return len(self.image)

    def take(self, rows: slice | NDArray[Any]) -> Self:
        return replace(self, **{field.name: getattr(self, field.name)[rows] for field in fields(self)})

    def image_bounds(self, images: int) -> Integers:
        """Image `i` has the rows from `bounds[i]` up to `bounds[i + 1]`."""
        return np.searchsorted(self.image, np.arange(images + 1))

    @property
    def xyxy(self) -> Floats:
        return np.hstack([self.xywh[:, :2], self.xywh[:, :2] + self.xywh[:, 2:]])


@dataclass(frozen=True)
class Objects(Boxes):
    crowd: NDArray[np.bool_]


@dataclass(frozen=True)
class Detections(Boxes):
    """Best first within an image. Boxes and scores hold float32 values, as a network gives them."""

    score: Floats


@dataclass(frozen=True)
class Scene:
    recipe: Recipe
    sizes: Integers  # each image's width and height
    objects: Objects


def make_scene(recipe: Recipe, seed: int) -> Scene:
    rng = np.random.default_rng([seed, 0])
    sizes = rng.choice(np.array(recipe.image_sizes), recipe.images)
    busyness = rng.lognormal(0, recipe.unevenness, recipe.images)
    image = np.repeat(np.arange(recipe.images), rng.multinomial(recipe.objects, busyness / busyness.sum()))
    # A picture shows several objects of a few classes.
    themes = _labels(recipe, recipe.images * 6, rng).reshape(-1, 6)
    label = themes[image, np.minimum(rng.geometric(0.4, len(image)) - 1, 5)]
    xywh = _scattered(recipe, sizes[image], rng).round(2)
    crowd = rng.random(len(image)) < recipe.crowd_share
    return Scene(recipe, sizes, Objects(image, label, xywh, _shapes(len(image), rng), crowd))


def detect(scene: Scene, seed: int, sloppiness: float = 1.0) -> Detections:
    """A detector's output: hits, duplicates, wrong labels, and low-score clutter up to each image's quota.

    Another seed is another model of the same quality; a larger `sloppiness` is a worse one.
    """
    rng = np.random.default_rng([seed, 1])
    recipe, objects = scene.recipe, scene.objects
    quota = max(1, round(recipe.detections / recipe.images))
    hits = _near(objects, rng, copies=0.88, error=0.055 * sloppiness, confidence=1.0)
    duplicates = _near(
        objects, rng, copies=recipe.duplicates, error=recipe.duplicate_error * sloppiness, confidence=0.45
    )
    confused = _near(objects, rng, copies=0.6, error=0.1 * sloppiness, confidence=0.4)
    confused = replace(confused, label=_labels(recipe, len(confused), rng))
    found = np.bincount(np.hstack([hits.image, duplicates.image, confused.image]), minlength=recipe.images)
    parts = [hits, duplicates, confused, _clutter(scene, np.maximum(quota - found, 0), rng)]
    every = Detections(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(Detections)))
    order = np.argsort(every.image - every.score / 2, kind="stable")
    image = every.image[order]
    kept = every.take(order[np.arange(len(order)) - np.searchsorted(image, image) < quota])
    return replace(
        kept, xywh=_as_float32(_clipped(kept.xywh, scene.sizes[kept.image])), score=_as_float32(kept.score)
    )


def _near(
    objects: Objects, rng: np.random.Generator, *, copies: float, error: float, confidence: float
) -> Detections:
    """On average `copies` boxes an object, off by about `error` of its size. Closer ones score higher."""
    counts = (copies + rng.random(len(objects))).astype(np.int64)
    source = objects.take(np.repeat(np.arange(len(objects)), counts))
    count, sides = len(source), source.xywh[:, 2:]
    miss = error * rng.lognormal(0, 0.6, (count, 1)) * (1 + 6 / np.sqrt(sides.prod(axis=1, keepdims=True)))
    new_sides = sides * np.exp(np.minimum(miss, 1) * rng.standard_normal((count, 2)))
    corner = source.xywh[:, :2] + (sides - new_sides) / 2 + sides * miss * rng.normal(0, 0.7, (count, 2))
    score = confidence * rng.beta(2.2, 1.1, count) * np.exp(-2.5 * np.minimum(miss[:, 0], 1))
    shape = source.shape + (3 * miss).astype(np.float32) * _shapes(count, rng)
    return Detections(
        source.image, source.label, np.hstack([corner, new_sides]), shape, score + 1e-3 * (1 - score)
    )


def _clutter(scene: Scene, counts: Integers, rng: np.random.Generator) -> Detections:
    image = np.repeat(np.arange(len(counts)), counts)
    label = _labels(scene.recipe, len(image), rng)
    bounds = scene.objects.image_bounds(len(counts))
    first, end = bounds[image], bounds[image + 1]
    in_context = (end > first) & (rng.random(len(image)) < scene.recipe.in_context)
    label[in_context] = scene.objects.label[rng.integers(first[in_context], end[in_context])]
    score = 1e-3 + 0.95 * rng.beta(0.55, 13, len(image))
    xywh = _scattered(scene.recipe, scene.sizes[image], rng)
    return Detections(image, label, xywh, _shapes(len(image), rng), score)


def _labels(recipe: Recipe, count: int, rng: np.random.Generator) -> Integers:
    weights = np.arange(1.0, recipe.classes + 1) ** -recipe.class_skew
    return rng.choice(recipe.classes, count, p=weights / weights.sum())


def _scattered(recipe: Recipe, sizes: Integers, rng: np.random.Generator) -> Floats:
    count = len(sizes)
    share = recipe.typical_side * rng.lognormal(0, recipe.side_spread, (count, 1))
    sides = np.clip(share * rng.lognormal(0, 0.3, (count, 2)) * sizes, 3, 0.98 * sizes)
    return np.hstack([rng.random((count, 2)) * (sizes - sides), sides])


def _shapes(count: int, rng: np.random.Generator) -> NDArray[np.float32]:
    return rng.standard_normal((count, SHAPE_TERMS), dtype=np.float32)


def _clipped(xywh: Floats, sizes: Integers) -> Floats:
    low = np.clip(xywh[:, :2], 0, sizes - 2)
    high = np.clip(xywh[:, :2] + xywh[:, 2:], low + 2, sizes)
    return np.hstack([low, high - low])


def _as_float32(values: Floats) -> Floats:
    return values.astype(np.float32).astype(np.float64)
