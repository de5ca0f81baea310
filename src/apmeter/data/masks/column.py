"""A column of masks, kept as they were given until the engine needs their pixels."""

from array import array
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from apmeter.base.arrays import Bytes, Counts, Flags, Floats, Indices
from apmeter.data.masks.bitmap_kernel import encode_bitmap, encode_consecutive, encode_interleaved
from apmeter.errors import InputError

LONGEST_SIDE = 100_000
SIDE_LIMIT = f"a mask's height and width must be from 0 to {LONGEST_SIDE:,} pixels"


class MaskKind:
    ABSENT = 0
    POLYGONS = 1
    RUNS = 2
    """Uncompressed RLE."""
    TEXT = 3
    """COCO's compressed RLE."""


@dataclass(frozen=True, eq=False, repr=False)
class Masks:
    """Row i is `text[start:stop]` if it is TEXT, and otherwise parts `start` to `stop`, by `span[i]`.

    Part p is `numbers[part_offsets[p]:part_offsets[p + 1]]`: a polygon's x, y, x, y..., or the one
    list of an uncompressed RLE's run lengths. Spans are in range; the contents are not yet checked.
    """

    kind: Bytes
    span: Counts
    """(rows, 2): start and stop."""
    size: Indices
    """(rows, 2): an RLE's declared height and width; 0 for polygons."""
    text: Bytes
    numbers: Floats
    part_offsets: Counts

    def __len__(self) -> int:
        return len(self.kind)

    def __getitem__(self, rows: Indices | Counts | Flags) -> Self:
        return replace(self, kind=self.kind[rows], span=self.span[rows], size=self.size[rows])

    def segmentation(self, row: int) -> list[list[float]] | dict[str, Any] | None:
        """One row as COCO JSON would hold it."""
        kind, (start, stop) = self.kind[row], self.span[row]
        if kind == MaskKind.ABSENT:
            return None
        if kind == MaskKind.TEXT:
            return {
                "size": self.size[row].tolist(),
                "counts": self.text[start:stop].tobytes().decode("latin-1"),
            }
        parts = [
            self.numbers[low:high].tolist() for low, high in pairwise(self.part_offsets[start : stop + 1])
        ]
        if kind == MaskKind.POLYGONS:
            return parts
        return {"size": self.size[row].tolist(), "counts": [int(run) for run in chain(*parts)]}

    def compact(self) -> Self:
        """The same rows, holding only their own text and numbers, in row order."""
        is_text = self.kind == MaskKind.TEXT
        has_parts = ~is_text & (self.kind != MaskKind.ABSENT)
        span = np.zeros_like(self.span)
        text = b"".join([self.text.data[start:stop] for start, stop in self.span[is_text].tolist()])
        span[is_text] = _end_to_end(self.span[is_text, 1] - self.span[is_text, 0])
        parts, row_offsets = _ranges(self.span[has_parts, 0], self.span[has_parts, 1])
        span[has_parts] = _end_to_end(np.diff(row_offsets))
        numbers, part_offsets = _ranges(self.part_offsets[parts], self.part_offsets[parts + 1])
        return replace(
            self,
            span=span,
            text=np.frombuffer(text, np.uint8),
            numbers=self.numbers[numbers],
            part_offsets=part_offsets,
        )

    def scaled(self, factors: Floats) -> Self:
        """Multiply each row's polygons by its (x, y) in `factors`. RLEs stay as they are."""
        masks = self.compact()
        part_counts = np.where(masks.kind == MaskKind.TEXT, 0, masks.span[:, 1] - masks.span[:, 0])
        factors = np.where((masks.kind == MaskKind.POLYGONS)[:, None], factors, 1.0)
        lengths = np.diff(masks.part_offsets)
        row = np.repeat(np.repeat(np.arange(len(masks)), part_counts), lengths)
        axis = (np.arange(len(row)) - np.repeat(masks.part_offsets[:-1], lengths)) & 1
        return replace(masks, numbers=masks.numbers * factors[row, axis])


def absent_masks(rows: int) -> Masks:
    """A column in which no row has a mask."""
    return Masks(
        kind=np.full(rows, MaskKind.ABSENT, np.uint8),
        span=np.zeros((rows, 2), np.int64),
        size=np.zeros((rows, 2), np.int32),
        text=np.empty(0, np.uint8),
        numbers=np.empty(0),
        part_offsets=np.zeros(1, np.int64),
    )


def from_polygons(numbers: Floats, part_offsets: Counts, row_offsets: Counts | None = None) -> Masks:
    """A column of polygons. Row i has parts `row_offsets[i]` to `row_offsets[i + 1]`; by default, part i."""
    part_counts = np.ones(len(part_offsets) - 1, np.int64) if row_offsets is None else np.diff(row_offsets)
    return replace(
        absent_masks(len(part_counts)),
        kind=np.full(len(part_counts), MaskKind.POLYGONS, np.uint8),
        span=_end_to_end(part_counts),
        numbers=np.ascontiguousarray(numbers, np.float64).ravel(),
        part_offsets=np.ascontiguousarray(part_offsets, np.int64),
    )


def from_bitmaps(bitmaps: ArrayLike, name: str = "masks") -> Masks:
    """A column from a (masks, height, width) array. `name` is for messages."""
    stack = np.asarray(bitmaps)
    texts = stack_counts(stack, name)
    return replace(
        absent_masks(len(texts)),
        kind=np.full(len(texts), MaskKind.TEXT, np.uint8),
        span=_end_to_end([len(text) for text in texts]),
        size=np.full((len(texts), 2), stack.shape[1:], np.int32),
        text=np.frombuffer(b"".join(texts), np.uint8),
    )


def bitmap_counts(bitmap: NDArray[Any], name: str) -> bytes:
    """The compressed counts of a (height, width) array. `name` is for messages."""
    if bitmap.ndim != 2:
        raise InputError(f"{name} must have the shape (height, width), not {bitmap.shape}.", "bad-mask")
    return encode_bitmap(_as_bytes(bitmap, name))


def stack_counts(bitmaps: NDArray[Any], name: str) -> list[bytes]:
    """The compressed counts of each mask in a (masks, height, width) array."""
    if bitmaps.ndim != 3:
        raise InputError(
            f"{name} must have the shape (masks, height, width), not {bitmaps.shape}.", "bad-mask"
        )
    if len(bitmaps) > 1 and bitmaps.strides[0] == bitmaps.itemsize:
        return encode_interleaved(_as_bytes(bitmaps, name))
    if bitmaps.itemsize == 1 and bitmaps.transpose(0, 2, 1).flags.c_contiguous:  # pycocotools' layout
        return encode_consecutive(_as_bytes(bitmaps, name))
    return [encode_bitmap(_as_bytes(bitmap, name)) for bitmap in bitmaps]


def _as_bytes(pixels: NDArray[Any], name: str) -> NDArray[Any]:
    """The same bitmaps as bool or uint8."""
    if pixels.size > LONGEST_SIDE and max(pixels.shape[-2:]) > LONGEST_SIDE:
        raise InputError(f"{name}: {SIDE_LIMIT}.", "too-large")
    if pixels.dtype.char in "?B":
        return pixels
    if pixels.dtype.kind not in "iuf":
        raise InputError(f"{name} must hold 0 and 1, not {pixels.dtype} values.", "bad-mask")
    inside = pixels.astype(bool)
    if pixels.dtype.kind == "f" and not np.array_equal(inside, pixels):
        raise InputError(
            f"{name} holds values other than 0 and 1. If they are probabilities, pass `masks > 0.5`.",
            "bad-mask",
        )
    return inside


def from_segmentations(
    segmentations: Iterable[Any], describe: Callable[[int], str] = lambda row: f"mask {row + 1}"
) -> Masks:
    """A column from Python values: each a list of polygons, one flat polygon, an RLE, a bitmap or None."""
    kinds, lengths = bytearray(), []
    sides: list[Any] = []
    parts: Sequence[Any]
    texts: list[bytes] = []
    numbers, part_offsets = array("d"), [0]
    try:
        for given in segmentations:
            if type(given) is not dict and getattr(given, "ndim", 0) == 2:
                bitmap = np.asarray(given)
                given = {"size": bitmap.shape, "counts": bitmap_counts(bitmap, describe(len(kinds)))}
            height = width = 0
            if given is None:
                kind, parts = MaskKind.ABSENT, []
            elif isinstance(given, dict | Mapping):
                (height, width), counts = given["size"], given["counts"]
                if not (0 <= height <= LONGEST_SIDE and 0 <= width <= LONGEST_SIDE):
                    raise InputError(f"{describe(len(kinds))}: {SIDE_LIMIT}.", "too-large")
                if isinstance(counts, str | bytes | bytearray):
                    texts.append(counts.encode() if isinstance(counts, str) else bytes(counts))
                    kind, parts = MaskKind.TEXT, []
                else:
                    kind, parts = MaskKind.RUNS, [counts]
            else:
                is_flat = len(given) and not isinstance(given[0], list) and np.ndim(given[0]) == 0
                kind, parts = MaskKind.POLYGONS, [given] if is_flat else given
            for part in parts:
                if type(part) is list and part and type(part[0]) in (float, int):
                    numbers.fromlist(part)
                else:
                    numbers.frombytes(np.asarray(part, np.float64).tobytes())
                part_offsets.append(len(numbers))
            sides += height, width
            lengths.append(len(texts[-1]) if kind == MaskKind.TEXT else len(parts))
            kinds.append(kind)
    except InputError:
        raise
    except (TypeError, ValueError, KeyError, OverflowError) as error:
        raise InputError(
            f"{describe(len(kinds))}: the mask is neither a list of polygons, [[x, y, x, y, ...]], "
            'nor an RLE, {"size": [height, width], "counts": ...}.',
            "bad-mask",
        ) from error

    kind_column, length_column = np.frombuffer(kinds, np.uint8), np.array(lengths, np.int64)
    is_text = kind_column == MaskKind.TEXT
    return Masks(
        kind=kind_column,
        span=np.where(
            is_text[:, None], _end_to_end(length_column * is_text), _end_to_end(length_column * ~is_text)
        ),
        size=np.array(sides, np.int32).reshape(-1, 2),
        text=np.frombuffer(b"".join(texts), np.uint8),
        numbers=np.frombuffer(numbers, np.float64),
        part_offsets=np.array(part_offsets, np.int64),
    )


def concatenate_masks(columns: Sequence[Masks]) -> Masks:
    """The rows of all the columns, in order."""
    if len(columns) < 2:
        return columns[0] if columns else absent_masks(0)
    spans, part_offsets = [], [np.zeros(1, np.int64)]
    characters = parts = numbers = 0
    for column in columns:
        spans.append(column.span + np.where(column.kind == MaskKind.TEXT, characters, parts)[:, None])
        part_offsets.append(column.part_offsets[1:] + numbers)
        characters += len(column.text)
        parts += len(column.part_offsets) - 1
        numbers += int(column.part_offsets[-1])
    return Masks(
        kind=np.concatenate([column.kind for column in columns]),
        span=np.concatenate(spans),
        size=np.concatenate([column.size for column in columns]),
        text=np.concatenate([column.text for column in columns]),
        numbers=np.concatenate([column.numbers[: column.part_offsets[-1]] for column in columns]),
        part_offsets=np.concatenate(part_offsets),
    )


def _end_to_end(lengths: Counts | list[int]) -> Counts:
    """The (start, stop) of pieces with these lengths, laid one after another."""
    sizes = np.asarray(lengths, np.int64)
    stops = np.cumsum(sizes)
    return np.stack([stops - sizes, stops], axis=1)


def _ranges(starts: Counts, stops: Counts) -> tuple[Counts, Counts]:
    """Every index of the ranges, in order, and the offsets at which the ranges begin among them."""
    offsets = np.concatenate([[0], np.cumsum(stops - starts)])
    return np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], stops - starts), offsets
