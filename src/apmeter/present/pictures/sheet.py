"""Examples side by side in one picture, each with its reason under it."""

from collections.abc import Sequence
from typing import Any

from PIL import Image, ImageDraw

from apmeter.analysis.examples.finder import AtScore
from apmeter.analysis.examples.query import Example, Rectangle
from apmeter.base.phrases import counted
from apmeter.present.blocks import printable
from apmeter.present.pictures.copies import Pictures
from apmeter.present.pictures.drawing import COLOURS, ImageDrawing, caption, draw
from apmeter.present.pictures.lettering import lettered
from apmeter.present.pictures.painting import paint

CROP, WHOLE_IMAGE = (440, 330), (960, 720)
CROPS_ACROSS, WHOLE_ACROSS = 3, 1
PAPER, INK, FAINT_INK = "#15171a", "#f2f4f7", "#aab1bd"
SPACE, LINE, TEXT, TITLE = 12, 20, 14, 17
FOOT = 3 * LINE + SPACE // 2
KEY = {"FP": "false positive", "FN": "missed", "TP": "matched", "ignored": "ignored"}
LEAST_WIDTH = 900


def sheet(
    judged: AtScore, examples: Sequence[Example], title: str, pictures: Pictures | None, *, whole: bool
) -> Image.Image:
    """With `whole`, each example's image in full, once; otherwise a crop around each."""
    tiles = list({each.image: each for each in examples[::-1]}.values()) if whole else list(examples)
    tiles.sort(key=examples.index)
    size, across = (WHOLE_IMAGE, WHOLE_ACROSS) if whole else (CROP, CROPS_ACROSS)
    step, top = (size[0] + SPACE, size[1] + FOOT + SPACE), 2 * (LINE + SPACE)
    width = max(min(across, len(tiles)) * step[0] + SPACE, LEAST_WIDTH)
    page = Image.new("RGB", (width, top - (-len(tiles) // across) * step[1]), PAPER)
    pen = ImageDraw.Draw(page)
    _write(pen, (SPACE, SPACE), title, INK, width - 2 * SPACE, TITLE)
    _write_key(pen, SPACE + LINE + SPACE // 2)
    for place, example in enumerate(tiles):
        x, y = SPACE + place % across * step[0], top + place // across * step[1]
        drawing = draw(judged, example.image, pictures, example)
        view = _around(drawing, size) if whole else drawing.crop(example, size[0] / size[1])
        tile, left_out = paint(drawing, view, size, pictures, () if whole else drawing.shapes_of(example))
        page.paste(tile, (x, y))
        notes = [drawing.name]
        if pictures and not drawing.is_birds_eye and pictures.size(example.image) is None:
            notes.append("its picture can't be read" if pictures.has(example.image) else "no picture was found")
        if left_out:
            notes.append(f"no room for {counted(left_out, 'caption')}")
        lines = (
            (": ".join(filter(None, [caption(example), example.error])), COLOURS[example.verdict]),
            (explained(example, judged.lane.protocol.shape.measure), INK),
            ("; ".join(notes), FAINT_INK),
        )
        for number, (text, colour) in enumerate(lines):
            _write(pen, (x, y + size[1] + SPACE // 2 + number * LINE), text, colour, size[0], TEXT)
    return page


def explained(example: Example, measure: str) -> str:
    """The reason, with the overlap and the partner's class where it lacks them."""
    reason, partner = printable(example.reason), example.partner
    if partner is None or example.iou is None or measure in reason:
        return reason
    other = "" if partner.class_name in (example.class_name, *reason.split("class ")) else f" with {partner.class_name}"
    return f"{reason} ({measure} {example.iou:.2f}{printable(other)})"


def _around(drawing: ImageDrawing, size: tuple[int, int]) -> Rectangle:
    """The whole canvas, in the middle of a view of these proportions."""
    scale = max(drawing.width / size[0], drawing.height / size[1])
    left, top = (drawing.width - size[0] * scale) / 2, (drawing.height - size[1] * scale) / 2
    return left, top, drawing.width - left, drawing.height - top


def _write_key(pen: Any, y: int) -> None:
    x = float(SPACE)
    for verdict, meaning in KEY.items():
        pen.rectangle((x, y + 3, x + SPACE, y + 3 + SPACE), COLOURS[verdict])
        x += _write(pen, (x + LINE, y), meaning, FAINT_INK, LEAST_WIDTH, TEXT) + 2 * LINE
    _write(pen, (x, y), "Detections are solid, and the truth is dashed.", FAINT_INK, LEAST_WIDTH, TEXT)


def _write(pen: Any, corner: tuple[float, float], text: str, colour: str, room: float, size: int) -> float:
    """Returns its length."""
    text, font = lettered(text, size, room)
    pen.text(corner, text, colour, font)
    return float(font.getlength(text))
