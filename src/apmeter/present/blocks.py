"""Tables and figures as text, HTML and CSV. Users' text stays text in each."""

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


def width(text: str) -> int:
    """How many terminal columns the text takes."""
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def show(cell: Cell, digits: int = 4) -> str:
    """A cell as a table shows it."""
    if isinstance(cell, float):
        return "n/a" if math.isnan(cell) else f"{cell:.{digits}f}"
    if isinstance(cell, int):
        return f"{cell:,}"
    return printable(cell or "")


def json_ready(value: Any) -> Any:
    """Nested dicts and lists with NaN and infinity as None, which JSON can hold."""
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, dict):
        return {key: json_ready(item) for key, item in value.items()}
    return [json_ready(item) for item in value] if isinstance(value, list | tuple) else value


@dataclass(frozen=True)
class TextTable:
    """Columns of numbers are aligned right, and columns of text left."""

    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    digits: int = 4

    def text(self) -> str:
        lines = [[printable(name) for name in self.header], *self._shown()]
        widths = [max(map(width, column)) for column in zip(*lines, strict=True)]
        lines.insert(1, ["-" * size for size in widths])
        layout = list(zip(widths, self._numeric(), strict=True))
        return "\n".join(
            "  ".join(
                " " * (size - width(cell)) + cell if right else cell + " " * (size - width(cell))
                for cell, (size, right) in zip(line, layout, strict=True)
            ).rstrip()
            for line in lines
        )

    def html(self) -> str:
        from html import escape

        sides = ["right" if right else "left" for right in self._numeric()]

        def row(tag: str, cells: Sequence[str]) -> str:
            pairs = zip(cells, sides, strict=True)
            return "".join(f'<{tag} style="text-align:{side}">{escape(cell)}</{tag}>' for cell, side in pairs)

        body = "".join(f"<tr>{row('td', cells)}</tr>" for cells in self._shown())
        return f"<table><thead><tr>{row('th', self.header)}</tr></thead><tbody>{body}</tbody></table>"

    def csv(self) -> str:
        """With every digit. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
        import csv
        import io

        def safe(cell: Cell) -> object:
            is_formula = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
            return f"'{cell}" if is_formula else json_ready(cell)

        output = io.StringIO()
        csv.writer(output).writerows(map(safe, row) for row in [self.header, *self.rows])
        return output.getvalue()

    def _shown(self) -> list[list[str]]:
        return [[show(cell, self.digits) for cell in row] for row in self.rows]

    def _numeric(self) -> list[bool]:
        return [
            any(isinstance(row[column], int | float) for row in self.rows)
            for column in range(len(self.header))
        ]


def blocks_text(blocks: Iterable[str | TextTable]) -> str:
    """Paragraphs, already printable, and tables, one under another."""
    return "\n\n".join(block if isinstance(block, str) else block.text() for block in blocks if block)


def blocks_html(blocks: Iterable[str | TextTable]) -> str:
    from html import escape

    paragraph = '<p style="white-space:pre-wrap;overflow-wrap:anywhere">{}</p>'.format
    return "".join(
        paragraph(escape(block)) if isinstance(block, str) else block.html() for block in blocks if block
    )
