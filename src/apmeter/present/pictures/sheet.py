"""Examples side by side in one picture, each with its reason under it."""

from collections.abc import Iterator, Sequence
from typing import Any

from PIL import Image, ImageDraw

from apmeter.analysis.examples.finder import AtScore
from apmeter.analysis.examples.query import VERDICTS, Example, Rectangle
from apmeter.base.phrases import counted
from apmeter.present.blocks import printable
from apmeter.present.pictures.copies import Pictures
from apmeter.present.pictures.drawing import COLOURS, DROPPED, ImageDrawing, caption, draw
from apmeter.present.pictures.lettering import lettered
from apmeter.present.pictures.painting import paint

CROP, WHOLE_IMAGE = (440, 330), (960, 720)
CROPS_ACROSS, WHOLE_ACROSS = 3, 1
PAPER, INK, FAINT_INK = "#15171a", "#f2f4f7", "#aab1bd"
SPACE, LINE, TEXT, TITLE = 12, 20, 14, 17
FOOT = 3 * LINE + SPACE // 2
KEY = {
    "false positive": COLOURS["FP"],
    "missed": COLOURS["FN"],
    "matched": COLOURS["TP"],
    "ignored": COLOURS["ignored"],
    "under the score": DROPPED,
}
NEIGHBOURS = 2
"""In a crop, besides the example and its partner. More would hide the two."""
LEAST_WIDTH = 984


def sheet(
    judged: AtScore, examples: Sequence[Example], title: str, pictures: Pictures | None, *, whole: bool
) -> Image.Image:
    """With `whole`, each example's image in full, once; otherwise a crop around each."""
    first: dict[object, Example] = {}
    for example in examples:
        first.setdefault(example.image if whole else example, example)
    tiles = list(first.values())
    size, across = (WHOLE_IMAGE, WHOLE_ACROSS) if whole else (CROP, CROPS_ACROSS)
    step, top = (size[0] + SPACE, size[1] + FOOT + SPACE), 2 * (LINE + SPACE)
    width = max(min(across, len(tiles)) * step[0] + SPACE, LEAST_WIDTH)
    page = Image.new("RGB", (width, top - (-len(tiles) // across) * step[1]), PAPER)
    pen = ImageDraw.Draw(page)
    _write(pen, (SPACE, SPACE), title, INK, width - 2 * SPACE, TITLE)
    _write_key(pen, SPACE + LINE + SPACE // 2)
    for place, example in enumerate(tiles):
        x, y = SPACE + place % across * step[0], top + place // across * step[1]
        drawing = draw(judged, example.image, pictures, example, only_touching=not whole)
        if whole:
            view, captioned = _around(drawing, size), VERDICTS["mistakes"]
        else:
            drawing = drawing.close_to(example, NEIGHBOURS)
            view, captioned = drawing.crop(example, size[0] / size[1]), VERDICTS["all"]
        tile, left_out = paint(drawing, view, size, pictures, drawing.shapes_of(example), captioned)
        page.paste(tile, (x, y))
        error = "" if example.error in (None, "missed") else f": {example.error}"
        lines = (
            (caption(example) + error, COLOURS[example.verdict]),
            (_explained(example, judged.lane.protocol.shape.measure), INK),
            ("; ".join(_notes(drawing, pictures, left_out)), FAINT_INK),
        )
        for number, (text, colour) in enumerate(lines):
            _write(pen, (x, y + size[1] + SPACE // 2 + number * LINE), text, colour, size[0], TEXT)
    return page


def _explained(example: Example, measure: str) -> str:
    """The reason, with the overlap if it lacks that."""
    reason = printable(example.reason)
    return reason if example.iou is None or measure in reason else f"{reason} ({measure} {example.iou:.2f})"


def _notes(drawing: ImageDrawing, pictures: Pictures | None, left_out: int) -> Iterator[str]:
    yield drawing.name
    if pictures and not drawing.is_birds_eye and pictures.size(drawing.image) is None:
        yield "its picture can't be read" if pictures.has(drawing.image) else "no picture was found"
    if left_out:
        yield f"no room for {counted(left_out, 'caption')}"


def _around(drawing: ImageDrawing, size: tuple[int, int]) -> Rectangle:
    """The whole canvas, in the middle of a view of these proportions."""
    scale = max(drawing.width / size[0], drawing.height / size[1])
    left, top = (drawing.width - size[0] * scale) / 2, (drawing.height - size[1] * scale) / 2
    return left, top, drawing.width - left, drawing.height - top


def _write_key(pen: Any, y: int) -> None:
    x = float(SPACE)
    for meaning, colour in KEY.items():
        pen.rectangle((x, y + 3, x + SPACE, y + 3 + SPACE), colour)
        x += _write(pen, (x + LINE, y), meaning, FAINT_INK, LEAST_WIDTH, TEXT) + 2 * LINE
    _write(pen, (x, y), "Detections are solid, and the truth is dashed.", FAINT_INK, LEAST_WIDTH, TEXT)


def _write(pen: Any, corner: tuple[float, float], text: str, colour: str, room: float, size: int) -> float:
    """Returns its length."""
    text, font = lettered(text, size, room)
    pen.text(corner, text, colour, font)
    return float(font.getlength(text))
