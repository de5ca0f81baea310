"""Tables as Markdown, LaTeX and CSV. Users' text stays text in each."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

from apmeter.present.blocks import Cell, TextTable, json_ready, printable, visible
from apmeter.present.export.column_rows import ColumnRows

_WORD_OR_MARK = re.compile(r"(?P<word>[\w.+:/@#-]+)|[\\`*\[\]<>|~&$]")
_LINKED = re.compile(r"(?<![A-Za-z0-9])@|@[\w-]+\.|#\d|GH-\d|://|www\.|:[\w+-]+:", re.IGNORECASE)
"""GitHub makes a mention, a link or an emoji of these even after a backslash, but not inside code."""
_IN_A_WORD = re.compile(r"#|(?<![^\W_])_|_(?![^\W_])")
_BLOCK_START = re.compile(r"^(?=[-+=:])|(?:^\d+)(?=[.)](?: |$))")

_LATEX = str.maketrans(
    {mark: "\\" + mark for mark in "&%$#_{}"}
    # After the \\ that ends a row, [ and * would be read as its arguments.
    | {mark: f"{{{mark}}}" for mark in "[*`"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
    }
)


def _markdown_text(text: str) -> str:
    def escaped(found: re.Match[str]) -> str:
        word = found["word"]
        if word is None:
            return "\\" + found[0]
        return f"`{word}`" if _LINKED.search(word) else _IN_A_WORD.sub(r"\\\g<0>", word)

    return _WORD_OR_MARK.sub(escaped, text)


def _markdown_table(table: TextTable) -> str:
    def line(cells: Iterable[str]) -> str:
        return f"| {' | '.join(cells)} |"

    header, *rows = (map(_markdown_text, cells) for cells in table.shown())
    rule = ("---:" if right else ":---" for right in table.numeric())
    return "\n".join(map(line, [header, rule, *rows]))


def markdown(blocks: Iterable[str | TextTable]) -> str:
    """Paragraphs, already printable, and tables, in GitHub's dialect."""

    def lines(text: str) -> str:
        escaped = (_markdown_text(line.strip()) for line in text.split("\n"))
        return "  \n".join(_BLOCK_START.sub(r"\g<0>\\", line) for line in escaped)

    parts = [lines(block) if isinstance(block, str) else _markdown_table(block) for block in visible(blocks)]
    return "\n\n".join(parts) + "\n"


def latex(table: TextTable) -> str:
    """A `tabular` that needs no package."""

    def line(cells: Sequence[str]) -> str:
        return " & ".join(re.sub("-(?=-)", "-{}", cell.translate(_LATEX)) for cell in cells) + r" \\"

    header, *rows = map(line, table.shown())
    if table.total:
        rows.insert(-1, r"\hline")
    sides = "".join("r" if right else "l" for right in table.numeric())
    lines = [rf"\begin{{tabular}}{{{sides}}}", r"\hline", header, r"\hline", *rows, r"\hline"]
    return "\n".join([*lines, "\\end{tabular}\n"])


def csv_text(table: TextTable, *, for_terminal: bool = False) -> str:
    """With every digit. Text that a spreadsheet would run as a formula gets a leading apostrophe."""

    def inert(text: str) -> str:
        is_formula = text.lstrip().startswith(("=", "+", "-", "@"))
        return "'" * is_formula + (printable(text) if for_terminal else text)

    ending = "\n" if for_terminal else "\r\n"

    def lines(rows: Iterable[Sequence[Cell]]) -> str:
        output = io.StringIO()
        csv.writer(output, lineterminator=ending).writerows(
            (inert(cell) if isinstance(cell, str) else json_ready(cell) for cell in row) for row in rows
        )
        return output.getvalue()

    if isinstance(table.rows, ColumnRows):  # Each word is quoted once, and numbers never are.
        body = table.rows.reworded(lambda word: lines([[word, None]])[: -len(ending) - 1]).joined(",", ending)
    else:
        body = [lines(table.rows)]
    return "".join([lines([table.header]), *body, lines([table.total] if table.total else [])])
