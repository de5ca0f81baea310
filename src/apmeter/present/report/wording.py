"""Names, settings and tables as the page shows them."""

from collections.abc import Iterable, Sequence

from apmeter.analysis.at_threshold import AtThreshold
from apmeter.analysis.class_thresholds import Threshold
from apmeter.present.blocks import Cell, printable, show
from apmeter.present.operating_points import at_score
from apmeter.present.report.question import Answer
from apmeter.present.shown import overlap_of

LONGEST_NAME, LONGEST_MESSAGE = 120, 3000


def name_text(name: str, longest: int = LONGEST_NAME) -> str:
    """A very long name loses its middle, since names that begin alike often differ at the end."""
    name = printable(name)
    return name if len(name) <= longest else f"{name[: longest // 2]}…{name[-longest // 2 + 1 :]}"


def setting(lane: AtThreshold, score: Threshold | None) -> str:
    """Such as "score ≥ 0.5 and IoU 0.5"."""
    return f"{score_text(score)} and {overlap_of(lane)}"


def score_text(score: Threshold | None) -> str:
    return "any score" if score is None else at_score(score).replace(">=", "≥")


def link(cell: Cell, /, **words: object) -> Answer | str:
    """A cell that leads to the list of examples, or the picture, that has these words in its address."""
    if cell == 0:
        return "0"
    return {"text": _text(cell), "to": {name.rstrip("_"): str(value) for name, value in words.items()}}


def page_table(header: Sequence[str], rows: Iterable[Sequence[Cell | Answer]], left_out: str = "") -> Answer:
    """`left_out` says where the table is cut."""
    cells = [[cell if isinstance(cell, dict) else _text(cell) for cell in row] for row in rows]
    return {"header": list(map(name_text, header)), "rows": cells, "left_out": left_out}


def cut_note(shown: int, total: int, which: str) -> str:
    return f"These are the {shown:,} {which}, of {total:,}." if shown < total else ""


def _text(cell: Cell) -> str:
    return name_text(show(cell))
