"""What `show` returns: a page of examples as a table, and as pictures in a notebook or in files."""

import base64
import io
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, field, replace
from html import escape
from typing import Any, Self

from PIL import Image

from apmeter.analysis.at_threshold import AtThreshold
from apmeter.analysis.examples.asking import MISSING_LABELS
from apmeter.analysis.examples.at_cut import AtCut
from apmeter.analysis.examples.finder import AtScore
from apmeter.analysis.examples.query import BACKGROUND, Example, ExamplePage, ExampleQuery
from apmeter.analysis.verdicts import ERRORS
from apmeter.base.output import refuse_overwriting, write_whole
from apmeter.base.progress import stage
from apmeter.engine.evaluation import Evaluation
from apmeter.errors import InputError
from apmeter.options import PathLike
from apmeter.present.blocks import TextTable, blocks_html, printable
from apmeter.present.notebook import ShownAfterCell
from apmeter.present.operating_points import at_score, score_notes
from apmeter.present.pictures.copies import Pictures
from apmeter.present.pictures.sheet import sheet
from apmeter.present.shown import Shown, overlap_of, paragraph
from apmeter.present.tabular import sources
from apmeter.spelling import option

MOST_EXAMPLES = 120
"""On one sheet."""
LONGEST_FILE_NAME = 60
WINDOWS_DEVICES = re.compile(r"(?i)con|prn|aux|nul|(com|lpt)\d")


@dataclass(eq=False, repr=False)
class ShownExamples(Shown, ShownAfterCell):
    """The worst `examples` of the `total` that fit. `files` are those that it has written."""

    judged: AtScore
    query: ExampleQuery
    page: ExamplePage
    count: int
    pictures: Pictures
    whole: bool
    files: list[str] = field(default_factory=list)

    @classmethod
    def of(
        cls, judged: AtScore, query: ExampleQuery, offset: int, count: int, pictures: Pictures, whole: bool
    ) -> Self:
        if isinstance(count, int) and count > MOST_EXAMPLES:
            raise InputError(
                f"A sheet holds up to {MOST_EXAMPLES} examples. For the next ones, pass "
                f"{option('offset', MOST_EXAMPLES)}.",
                "too-large",
            )
        return cls(judged, query, judged.find(query, offset, count), count, pictures, whole)

    @property
    def examples(self) -> list[Example]:
        return self.page.examples

    @property
    def total(self) -> int:
        return self.page.total

    def title(self) -> str:
        query, classes, page = self.query, self.judged.lane.table.classes, self.page
        parts = [] if query.label is None else [classes.name(query.label)]
        if query.cell is not None:
            names = ("background" if each == BACKGROUND else classes.name(each) for each in query.cell)
            parts.append(" taken for ".join(names))
        if query.cell is None or self._kind != "all":
            parts.append(self._kind.replace("_", " "))
        if query.found_by is not None:
            parts.append("that the other model finds")
        kept = at_score(self.judged.score) if self.judged.lane.protocol.is_ranked else "any score"
        if query.scores is not None:
            kept = f"scores from {min(query.scores):g} to {max(query.scores):g}"
        shown = f"{page.offset + 1:,} to {page.offset + len(page.examples):,}" if page.examples else "none"
        extent = f"{shown} of {page.total:,}" if page.total else shown
        return printable(f"{', '.join(parts)}: {extent}, at {kept} and {overlap_of(self._lane)}")

    @property
    def _lane(self) -> AtThreshold:
        lane = self.judged.lane
        return lane.uncut if isinstance(lane, AtCut) else lane

    @property
    def _kind(self) -> str:
        query = self.query
        return query.error or (MISSING_LABELS if query.missing_labels else query.verdicts_name)

    def image(self) -> Image.Image:
        """The sheet, as a Pillow image."""
        return sheet(self.judged, self.examples, self.title(), self.pictures, whole=self.whole)

    def save(self, path: PathLike) -> list[str]:
        """A .png file gets the sheet. A folder gets one for each class and kind, such as car/missed.png."""
        target = os.path.expanduser(os.fspath(path))
        is_sheet = is_one_sheet(target)
        sheets = (
            {target: self}
            if is_sheet
            else {os.path.join(target, *name): part for name, part in self._parts()}
        )
        self._refuse_overwriting(sheets)
        advance = stage("Drawing", len(sheets))
        for file, part in sheets.items():
            if not is_sheet:
                _make_folder(os.path.dirname(file))
            write_whole(file, _encoded(part.image(), "PNG", compress_level=3))
            advance(1)
        self.files += sheets
        return list(sheets)

    def _parts(self) -> Iterator[tuple[tuple[str, str], Self]]:
        """Those that have an example, each with its folder's and its file's name."""
        query, classes, taken = self.query, self.judged.lane.table.classes, set[str]()
        is_split = self._kind == "mistakes" and query.found_by is None
        chosen = query.label if query.cell is None else query.cell[query.cell[0] == BACKGROUND]
        for label in range(len(classes)):
            folder = _file_name(classes.name(label), taken)
            for error in (ERRORS if is_split else [query.error]) if chosen in (None, label) else ():
                own = replace(query, label=None if query.cell else label, error=error)
                part = self.of(self.judged, own, self.page.offset, self.count, self.pictures, self.whole)
                if not part.examples:
                    continue
                name = part._kind
                if query.cell is not None:
                    other = query.cell[query.cell[0] != BACKGROUND]
                    name = "background" if other == BACKGROUND else f"taken for {classes.name(other)}"
                yield (folder, f"{_file_name(name, set())}.png"), part

    def _refuse_overwriting(self, files: Iterable[str]) -> None:
        if present := list(filter(os.path.isfile, files)):
            own = {os.path.realpath(path) for path in self.pictures.paths()}
            inputs = [source for each in self.evaluations() for source in sources(each)]
            for file in present:
                refuse_overwriting(file, [file] if os.path.realpath(file) in own else inputs)

    def evaluations(self) -> Iterable[Evaluation]:
        return [each.lane.evaluation for each in (self.judged, self.query.found_by) if each]

    def blocks(self) -> list[str | TextTable]:
        header = (
            "Image",
            "Class",
            "Score",
            "Verdict",
            "Error",
            self.judged.lane.protocol.shape.measure,
            "Reason",
        )
        rows = [
            (each.image_name, each.class_name, each.score, each.verdict, each.error, each.iou, each.reason)
            for each in self.examples
        ]
        return [paragraph(self.title()), TextTable(header, rows, name="example"), *self._notes()]

    def _notes(self) -> list[str]:
        is_blank = not (self.pictures or self.judged.lane.protocol.shape.is_cuboid) and self.examples
        blank = (
            f"No pictures were found, so the canvas is blank. Give their folder with {option('pictures')}."
        )
        return [score_notes(self.judged.score), blank if is_blank else ""]

    def _data(self) -> dict[str, Any]:
        page = asdict(self.page)
        return {"score": self.judged.score, "iou": self._lane.iou, **page, "files": self.files}

    def _repr_png_(self) -> bytes:
        return _encoded(self.image(), "PNG", compress_level=3)

    def _repr_html_(self) -> str:
        """With a JPEG, which makes a notebook a fifth as large."""
        content = base64.b64encode(_encoded(self.image(), "JPEG", quality=88, subsampling=0)).decode()
        address = f"data:image/jpeg;base64,{content}"
        picture = f'<img alt="{escape(self.title())}" style="max-width:100%" src="{address}">'
        table = f"<details><summary>As a table</summary>{blocks_html(self.blocks()[1:2])}</details>"
        return picture + table + blocks_html(self._notes())

    def notebook_content(self) -> dict[str, Any]:
        return {"text/html": self._repr_html_(), "text/plain": repr(self)}


def is_one_sheet(path: str) -> bool:
    """Or else a folder. The name of another kind of file is refused."""
    suffix = os.path.splitext(path)[1].lower()
    if os.path.isdir(path) or suffix == ".png":
        return not os.path.isdir(path)
    if suffix[1:].isalpha() or path in ("", "-"):
        raise InputError(f"Can't write {path}. End the name in .png, or give a folder.", "bad-output")
    return False


def _file_name(name: str, taken: set[str]) -> str:
    """One that any system allows, and that differs from those `taken` even without letter case."""
    stem = re.sub(r"[^\w-]+", "-", name)[:LONGEST_FILE_NAME].strip("-") or "class"
    file, number = stem, 1
    while file.casefold() in taken or WINDOWS_DEVICES.fullmatch(file):
        file = f"{stem}-{(number := number + 1)}"
    taken.add(file.casefold())
    return file


def _make_folder(folder: str) -> None:
    try:
        os.makedirs(folder, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"Can't make {folder}: {error.strerror}. Choose another path.", "bad-output"
        ) from None


def _encoded(picture: Image.Image, kind: str, **settings: Any) -> bytes:
    picture.save(content := io.BytesIO(), kind, **settings)
    return content.getvalue()
