"""A column of masks, kept as they were given until the engine needs their pixels."""

from dataclasses import dataclass, replace
from typing import Self

from apmeter.arrays import Bytes, Counts, Flags, Floats, Indices


class MaskKind:
    ABSENT = 0
    POLYGONS = 1
    RUNS = 2
    """Uncompressed RLE."""
    TEXT = 3
    """COCO's compressed RLE."""


@dataclass(frozen=True, eq=False)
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
