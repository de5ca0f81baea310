"""The tools whose rows have no header: how each is recognised, and where its image, class and box are."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from apmeter.data.columns import BoxFormat, Classes, Objects
from apmeter.formats.request import Request
from apmeter.formats.rows import mot, passages, visdrone
from apmeter.formats.rows.samples import AROUND_A_BOX, EXTENSION, find_separators, is_number, rows_with_boxes
from apmeter.formats.table.meanings import plain
from apmeter.formats.yolo.data_set import DataSet
from apmeter.parsing.text.fields import FieldRows, Passage, Separators

CORNERS, SIDES = "x1 y1 x2 y2", "left top width height"

# Fields as `samples.first_rows` spells them. A side of 2 or more tells pixels from YOLO's fractions.
NUMBER, WHOLE, SHARE, DECIMAL = r"-?[\d.]+", r"\d+", r"(0|1|0\.\d+)", r"-?\d+\.\d+"
BOX = rf"{NUMBER},{NUMBER},(([2-9]|\d\d+)(\.\d+)?,{NUMBER}|{NUMBER},([2-9]|\d\d+)(\.\d+)?)"
LINE_END = r"(\.0*)?[ \t,;]*([\r\n]|\Z)"
WORD, PICTURE = r"(?=[^,]*[^-,.\d])[^,]++", rf"[^,]+{EXTENSION}"


class RowLayout(NamedTuple):
    forms: tuple[str, ...]
    """The roles of a box's fields, spelled as in the option `columns`. Other words are attributes, and those
    after `|` may be absent. Of several forms, the one that fits the first rows best is read."""
    truth_forms: tuple[str, ...] = ()
    """If they differ."""
    sign: str = ""
    """A pattern in the start of the file that marks the layout, or else..."""
    row: str = ""
    """...one that most rows have, with commas between their fields."""
    header: str = ""
    """A pattern for the fields' names in the tool's own documents, which users put above the rows."""
    cut: Callable[[Passage], Iterator[Passage]] = passages.below_titles
    repeats: bool = False
    """Whether a line holds any number of boxes."""
    separators: Separators | None = None
    """None if the file shows them."""
    open_layouts: tuple[BoxFormat, ...] = ()
    """Where the tool's users differ on what the four numbers mean."""
    is_stated: bool = False
    """Whether the user gave the order, so that the numbers can't speak against it."""
    full_score: float = 1
    after_class: str = ""
    only_class: Classes | None = None
    first_index: int = 0
    lists_every_image: bool = False
    has_sequences: bool = False
    """Whether each file is a video, whose frames have numbers."""
    needs_sizes: bool = False
    """Whether its benchmark's rules do, though the boxes are in pixels."""
    files: Callable[[str, Request], DataSet] | None = None
    """For a layout whose folders have an order of their own."""
    finish: Callable[[Objects, FieldRows, Request], Objects] | None = None
    """For what its fields mean beyond their roles."""
    advice: str = ""
    """For a line that doesn't fit."""

    def forms_for(self, request: Request) -> tuple[str, ...]:
        return self.truth_forms if request.is_truth and self.truth_forms else self.forms

    def fits(self, head: bytes) -> bool:
        if self.sign:
            return bool(re.search(self.sign.encode(), head))
        rows = rows_with_boxes(head)
        fitting = sum(bool(re.fullmatch(self.row, ",".join(row))) for row in rows)
        if 2 * fitting <= len(rows) or find_separators(head) is AROUND_A_BOX:
            return False
        # A first row without a number is a header, which may name the fields otherwise.
        return any(map(is_number, rows[0])) or bool(re.fullmatch(self.header, " ".join(map(plain, rows[0]))))


TOOLS = {
    "keras-yolo3": RowLayout(
        (f"{CORNERS} class", f"{CORNERS} class score"),
        truth_forms=(f"{CORNERS} class",),
        sign=rf'{EXTENSION}"?[ \t]+({NUMBER}, ?){{4}}',
        cut=passages.after_paths,
        separators=Separators(b","),
        lists_every_image=True,
    ),
    "kaggle": RowLayout(
        (f"class score {CORNERS}", f"score {SIDES}", f"class {CORNERS}"),
        truth_forms=(f"class {CORNERS}", f"class score {CORNERS}", f"score {SIDES}"),
        sign=passages.PREDICTION_STRING.decode(),
        cut=passages.in_prediction_strings,
        repeats=True,
        separators=Separators(),
        open_layouts=("xyxy", "xywh"),
    ),
    "darknet-results": RowLayout(
        ("class score - left - top - width - height",),
        sign=r": Predicted in \d|Enter Image Path:|net\.optimized_memory|\blayer +filters +size",
        cut=passages.after_darknets_timings,
        separators=Separators(blanks=b"%)"),
        full_score=100,
        after_class=":",
        advice="Darknet prints the boxes under -ext_output",
    ),
    "widerface": RowLayout(
        (f"{SIDES} score", SIDES, f"{SIDES} blur expression illumination ignore occlusion | pose"),
        sign=rf"\A[^\r\n]++\s++(0{LINE_END}|\d+{LINE_END}\s*+({NUMBER}[ \t,;]+){{3}})",
        cut=passages.after_counts,
        only_class=Classes([0], ["face"], first_index=0),
        lists_every_image=True,
    ),
    "retinanet": RowLayout(
        (f"image {CORNERS} class", f"image {CORNERS} class score", f"image {CORNERS} score class"),
        truth_forms=(f"image {CORNERS} class",),
        # A class that is a number is told from a coordinate by being short.
        row=rf"{PICTURE},({BOX},({WORD}(,{SHARE})?|{SHARE},{WORD})|(?=\d\d){BOX},\d\d?)",
        lists_every_image=True,
    ),
    "mot": RowLayout(
        (f"frame track {SIDES} score | kind visibility z",),
        truth_forms=(f"frame track {SIDES} counted | kind visibility z",),
        row=rf"{WHOLE},(-1,{BOX},{NUMBER}(,{NUMBER}){{0,3}}|{WHOLE},{BOX},("
        rf"{NUMBER},(-1|{WHOLE}),-1(,-1)?|[01],(-1|{WHOLE}),{SHARE}|(-1|{SHARE}),{DECIMAL},{NUMBER},0))",
        header=r"frame\w* \w*id bbleft bbtop bbwidth bbheight (conf|score)\w*( x y z| class\w* vis\w*)?",
        only_class=mot.PEDESTRIAN,
        first_index=1,
        has_sequences=True,
        files=mot.sequences,
        finish=mot.with_classes,
    ),
    "visdrone": RowLayout(
        (f"{SIDES} score class | truncation occlusion",),
        truth_forms=(f"{SIDES} counted class truncation occlusion",),
        row=rf"{BOX},{SHARE},{WHOLE},(-1|[012]),(-1|[012])",
        needs_sizes=True,
        files=visdrone.annotations,
        finish=visdrone.with_regions,
    ),
}
