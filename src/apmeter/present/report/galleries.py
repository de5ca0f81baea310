"""Lists of examples, and whole images, as the page draws them."""

from typing import TypeAlias, cast
from urllib.parse import urlencode

import numpy as np

from apmeter.analysis.examples.finder import AtScore
from apmeter.analysis.examples.query import Example, ExamplePage, ExamplePartner, ExampleQuery
from apmeter.analysis.examples.selection import ERROR_KINDS
from apmeter.present.pictures.drawing import DrawnShape, ImageDrawing, draw
from apmeter.present.report.exhibit import Exhibit
from apmeter.present.report.question import Answer, Question
from apmeter.present.report.wording import name_text, setting

PAGE_SIZE = 24
MOST_PAGES = 10**9
MISSING_LABEL = "missing-label"
SIDES = {"d": "detection", "o": "object"}
"""A shape's id is one of these letters and its row."""

Pair: TypeAlias = tuple[int, int]


def find(exhibit: Exhibit, question: Question, count: int, offset: int = 0) -> ExamplePage:
    station, kind = exhibit.station(question), question.get("kind") or None
    members = {}
    if places := _slice_places(exhibit, question):
        partition = exhibit.model(question).partition(places[0])
        members[partition.level] = partition.slices[places[1]].members
    against = question.place("against", len(exhibit.models))
    other = question.but(model=against)
    query = ExampleQuery(
        label=question.place("class", len(station.lane.table.classes)),
        verdict=None if kind in ERROR_KINDS or kind == MISSING_LABEL else kind,
        error=kind if kind in ERROR_KINDS else None,
        cell=cast(Pair | None, question.several("cell", int, 2)),
        missing_labels=kind == MISSING_LABEL,
        scores=cast(tuple[float, float] | None, question.several("scores", float, 2)),
        images=members.get("images"),
        objects=members.get("objects"),
        found_by=None if against is None else exhibit.station(other).judged(other),
    )
    return station.judged(question).find(query, offset, count)


def _slice_places(exhibit: Exhibit, question: Question) -> Pair | None:
    """The attribute's place, and the slice's."""
    if (places := question.several("slice", int, 2)) is None:
        return None
    (by, value), model = places, exhibit.model(question)
    if not (0 <= by < len(model.slicings) and 0 <= value < len(model.partition(by).slices)):
        raise question.refusal("slice")
    return by, value


def examples(exhibit: Exhibit, question: Question) -> Answer:
    page = find(exhibit, question, PAGE_SIZE, (question.place("page", MOST_PAGES) or 0) * PAGE_SIZE)
    judged, pictures = exhibit.station(question).judged(question), exhibit.model(question).pictures
    drawings = [draw(judged, each.image, pictures, each, alone=True) for each in page.examples]
    tiles = [tile(exhibit, question, *each) for each in zip(page.examples, drawings, strict=True)]
    return list_heading(exhibit, question, page) | {"tiles": tiles}


def list_heading(exhibit: Exhibit, question: Question, page: ExamplePage) -> Answer:
    station, slice_name = exhibit.station(question), ""
    if places := _slice_places(exhibit, question):
        level, attribute, slices = exhibit.model(question).partition(places[0])
        slice_name = f"{level} with {name_text(attribute.name)} {name_text(slices[places[1]].name)}"
    is_any = question.get("all") or question.get("scores")
    return {
        "total": page.total,
        "offset": page.offset,
        "page_size": PAGE_SIZE,
        "slice": slice_name,
        "setting": setting(station.lane, None if is_any else station.score(question)),
    }


def tile(
    exhibit: Exhibit, question: Question, example: Example, drawing: ImageDrawing, detail: int | None = None
) -> Answer:
    """The example and its partner, in a crop. `window` is the part of that which is on the picture."""
    crop = drawing.crop(example)
    window = np.clip(crop, 0, [drawing.width, drawing.height] * 2)
    canvas = canvas_data(exhibit, question, drawing.within(crop))
    share = ",".join(f"{side:.4f}" for side in drawing.share(tuple(window.tolist())))
    shows_picture = canvas["picture"] and (window[2:] > window[:2]).all()
    finder = exhibit.station(question).judged(question).finder
    is_detection = example.side == "detection"
    kinds = [example.verdict, example.error if is_detection or example.error == "missed" else None]
    kinds.append(MISSING_LABEL if is_detection and finder.unlabelled[example.row] else None)
    return canvas | {
        "crop": crop,
        "window": window.tolist(),
        "close_up": f"{canvas['picture']}&crop={share}" if shows_picture else None,
        "kinds": list(filter(None, kinds)),
        "shapes": [shape_data(shape, detail) for shape in drawing.shapes_of(example)],
    }


def opened(exhibit: Exhibit, question: Question) -> Answer:
    """An image with all its shapes at the score, and with the one in focus whatever its score."""
    model, station = exhibit.model(question), exhibit.station(question)
    focus = focus_of(station.judged(question), question) if question.get("focus") else None
    image = focus.image if focus else question.place("image", model.evaluation.image_count)
    if image is None:
        raise question.refusal("image")
    drawing = draw(station.judged(question.but(all="")), image, model.pictures, focus)
    return canvas_data(exhibit, question, drawing) | {
        "setting": setting(station.lane, station.score(question)),
        "shapes": list(map(shape_data, drawing.shapes)),
        "left_out": "",
        "rivals": _rivals(exhibit, question, focus) if focus and len(exhibit.models) > 1 else [],
    }


def focus_of(judged: AtScore, question: Question) -> Example:
    name = question.get("focus", "")
    if name[:1] not in SIDES or not (name[1:].isdecimal() and len(name) < 12):
        raise question.refusal("focus")
    return judged.example(SIDES[name[0]], int(name[1:]))


def _rivals(exhibit: Exhibit, question: Question, focus: Example) -> list[Answer]:
    """What each model made of the object in focus, or of the one that the detection is about."""
    about = focus if focus.side == "object" else focus.partner
    if about is None:
        return []
    rivals = []
    for place, model in enumerate(exhibit.models):
        station = exhibit.station(question.but(model=place))
        exhibit.station(question).finder.require_same_truth(station.finder)
        fate = station.judged(question).example("object", about.row)
        words = {"model": str(place), "image": str(fate.image), "focus": _id(fate), "against": ""}
        rivals.append(
            {"name": name_text(model.name), "verdict": fate.verdict, "reason": fate.reason, "to": words}
        )
    return rivals


def canvas_data(exhibit: Exhibit, question: Question, drawing: ImageDrawing) -> Answer:
    """`picture` is an address on the server, and a key in the report."""
    has_picture = not drawing.is_birds_eye and exhibit.model(question).pictures.has(drawing.image)
    address = urlencode({"model": question.get("model") or 0, "image": drawing.image})
    return {
        "image": drawing.image,
        "name": name_text(drawing.name),
        "size": [drawing.width, drawing.height],
        "picture": f"picture?{address}" if has_picture else None,
        "guides": [{"path": _path([each.line]), "text": each.text, "at": each.at} for each in drawing.guides],
        "is_birds_eye": drawing.is_birds_eye,
    }


def shape_data(shape: DrawnShape, detail: int | None = None) -> Answer:
    """A shape that takes more than `detail` numbers is given as its box."""
    example, (left, top, right, bottom) = shape.example, shape.box
    data = {
        "id": _id(example),
        "row": example.input_row,
        "label": example.label,
        "name": name_text(example.class_name),
        "score": example.score,
        "verdict": example.verdict,
        "reason": name_text(example.reason, 300),
        "error": example.error,
        "overlap": None if example.iou is None else round(example.iou, 4),
        "partner": example.partner and _id(example.partner),
        "is_dropped": not shape.is_kept,
        "box": shape.box,
    }
    if detail is not None and sum(map(len, [*shape.outlines, *shape.lines, shape.points])) > max(detail, 16):
        return data | {
            "outline": _path([[left, top, right, top, right, bottom, left, bottom]], "Z"),
            "is_boxed": True,
        }
    points = [shape.points[start : start + 2] for start in range(0, len(shape.points), 2)]
    strokes = {
        "outline": _path(shape.outlines, "Z"),
        "fill": shape.fill,
        "lines": _path(shape.lines),
        "points": _path(points, "h0"),
    }
    return data | {name: value for name, value in strokes.items() if value}


def _id(example: Example | ExamplePartner) -> str:
    return f"{example.side[0]}{example.row}"


def _path(lines: list[list[float]], ending: str = "") -> str:
    return "".join([f"M{('%.7g ' * len(line))[:-1]}{ending}" % tuple(line) for line in lines if line])
