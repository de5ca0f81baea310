"""Tables and figures as text and HTML. Users' text stays text in each."""

import math
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

Cell: TypeAlias = str | int | float | None

_UNPRINTABLE = ("Cc", "Cs", "Zl", "Zp")
_REORDERING = ("LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI")


def printable(text: str) -> str:
    """The text with whatever could steer a terminal spelled out as an escape."""
    if text.isprintable():
        return text
    return "".join(
        ascii(character)[1:-1]
        if unicodedata.category(character) in _UNPRINTABLE
        or unicodedata.bidirectional(character) in _REORDERING
        else character
        for character in text
    )


def encodable(text: str) -> str:
    """With any half of a surrogate pair, which UTF-8 can't hold, spelled out."""
    return text.encode(errors="backslashreplace").decode()


def width(text: str) -> int:
    """How many terminal columns the text takes."""
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


class Exact(float):
    """Shown with every digit: a rounded threshold would keep other detections."""


def show(cell: Cell, digits: int = 4) -> str:
    """A cell as a table shows it."""
    if isinstance(cell, float):
        if math.isnan(cell):
            return "n/a"
        return repr(cell) if isinstance(cell, Exact) else f"{cell:.{digits}f}"
    if isinstance(cell, int):
        return f"{cell:,}"
    return printable(cell or "")


def json_ready(value: Any) -> Any:
    """Nested dicts and lists with NaN and infinity as None, which JSON can hold."""
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, (int, str)):
        return value
    if isinstance(value, dict):
        return {key: json_ready(item) for key, item in value.items()}
    return list(map(json_ready, value)) if isinstance(value, (list, tuple)) else value


@dataclass(frozen=True)
class TextTable:
    """Columns of numbers are aligned right, and columns of text left."""

    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    digits: int = 4
    name: str = ""
    """What `--table` calls it. By default the first column's heading, in lower case."""
    most: int | None = None
    """How many rows are printed. A table that is exported has them all."""
    total: Sequence[Cell] = ()
    """A last row for readers. A frame and Parquet leave it out, since it would spoil their sums."""

    def text(self) -> str:
        lines = self.shown()
        widths = [max(map(width, column)) for column in zip(*lines, strict=True)]
        lines.insert(1, ["-" * size for size in widths])
        layout = list(zip(widths, self.numeric(), strict=True))
        return "\n".join(
            "  ".join(
                " " * (size - width(cell)) + cell if right else cell + " " * (size - width(cell))
                for cell, (size, right) in zip(line, layout, strict=True)
            ).rstrip()
            for line in lines
        )

    def html(self) -> str:
        from html import escape

        sides = ["right" if right else "left" for right in self.numeric()]

        def row(tag: str, cells: Sequence[str]) -> str:
            pairs = zip(cells, sides, strict=True)
            return "".join(f'<{tag} style="text-align:{side}">{escape(cell)}</{tag}>' for cell, side in pairs)

        header, *lines = self.shown()
        body = "".join(f"<tr>{row('td', cells)}</tr>" for cells in lines)
        return f"<table><thead><tr>{row('th', header)}</tr></thead><tbody>{body}</tbody></table>"

    def shown(self) -> list[list[str]]:
        """The header and the rows, as printable text."""
        lines = [self.header, *self.rows[: self.most], *([self.total] if self.total else [])]
        return [[show(cell, self.digits) for cell in line] for line in lines]

    def numeric(self) -> list[bool]:
        rows = self.rows[: self.most]
        return [
            any(isinstance(row[column], int | float) for row in rows) for column in range(len(self.header))
        ]


def visible(blocks: Iterable[str | TextTable]) -> list[str | TextTable]:
    """Without empty paragraphs, and tables that have no rows."""
    return [block for block in blocks if len(block if isinstance(block, str) else block.rows)]


def blocks_text(blocks: Iterable[str | TextTable]) -> str:
    """Paragraphs, already printable, and tables, one under another."""
    return "\n\n".join(block if isinstance(block, str) else block.text() for block in visible(blocks))


def blocks_html(blocks: Iterable[str | TextTable]) -> str:
    from html import escape

    paragraph = '<p style="white-space:pre-wrap;overflow-wrap:anywhere">{}</p>'.format
    return "".join(
        paragraph(escape(block)) if isinstance(block, str) else block.html() for block in visible(blocks)
    )
