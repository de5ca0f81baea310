"""Chooses the examples that the report holds: the top of every list that its tables lead to."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from apmeter.analysis.at_threshold import NOBODY
from apmeter.analysis.examples.query import Example, ExamplePage
from apmeter.analysis.verdicts import FATE_WORDS, Fate
from apmeter.base.phrases import counted
from apmeter.errors import InputError
from apmeter.present.pictures.drawing import DrawnShape, ImageDrawing, draw
from apmeter.present.report.exhibit import Exhibit
from apmeter.present.report.galleries import PAGE_SIZE, canvas_data, find, list_heading, shape_data, tile
from apmeter.present.report.question import Answer, Question
from apmeter.present.report.sections import KINDS, MOST_SUSPECTS

LIST_WORDS = ("class", "kind", "cell", "slice", "scores", "all")
"""A list is stored under their values, joined by "|"."""
USUAL_TILES = 700
"""There are more only if there are more rows."""
MOST_SHAPES, MOST_NUMBERS = 20_000, 2_000_000
DETAILED_CLASSES = 100
"""The commonest. Their counts and stretches have lists of their own."""
HEADLINE, ROW, DETAIL = MOST_SUSPECTS, 2, 0.5
"""How many examples a kind of list gets in a turn."""
MOST_TURNS = 6


@dataclass
class StoredList:
    question: Question
    weight: float
    page: ExamplePage


class StoredExamples:
    def __init__(self, exhibit: Exhibit, answers: dict[str, Any], curves: dict[int, Answer]) -> None:
        self._exhibit, self._station = exhibit, exhibit.station(Question())
        for question in (Question(), Question(all="1")):
            self._station.judged(question).prepare()
        self._lists: dict[str, StoredList] = {}
        for words, weight in _wanted_lists(answers, curves):
            with suppress(InputError):  # A protocol may have no error kinds.
                if not self._add(Question(words), weight) and weight == ROW and "cell" not in words:
                    self._add(Question(words, kind="TP"), weight)  # A row without a mistake shows its hits.
        self._chosen = self._choose()
        images = {example.image for example in self._chosen}
        images |= {int(words["image"]) for words in _links(answers["worst_images"])}
        self._floor = self._lowest_score_drawn(sorted(images))
        lowest, pictures = self._station.finder.at(self._floor), exhibit.models[0].pictures
        lowest.prepare()
        self._lane = lowest.lane
        self._drawings = [draw(lowest, image, pictures) for image in sorted(images)]
        self._close_ups = [
            draw(self._station.judged(question), example.image, pictures, example, alone=True)
            for example, question in self._chosen.items()
        ]

    def _add(self, question: Question, weight: float) -> int:
        """Returns the list's length."""
        key = "|".join(question.get(name, "") for name in LIST_WORDS)
        if key not in self._lists:
            page = find(self._exhibit, question, min(int(weight * MOST_TURNS), PAGE_SIZE))
            self._lists[key] = StoredList(question, weight, page)
        return self._lists[key].page.total

    def _choose(self) -> dict[Example, Question]:
        """Every row's first example, and then more in turn."""
        turns = [
            ((place + 1) / each.weight, example, each)
            for each in self._lists.values()
            for place, example in enumerate(each.page.examples)
        ]
        turns.sort(key=lambda turn: turn[0])
        chosen: dict[Example, Question] = {}
        for turn, example, each in turns:
            is_owed = turn <= 1 / ROW or (each.weight == HEADLINE and turn <= 1)
            if is_owed or len(chosen) < USUAL_TILES:
                chosen.setdefault(example, each.question)
        return chosen

    def _lowest_score_drawn(self, images: list[int]) -> float:
        """Detections under the report's score are drawn too, for the slider, as far as there is room."""
        table, judged = self._station.lane.table, self._station.judged(Question())
        if judged.lane.protocol.truth_first:  # A lower cut would match the kept detections otherwise.
            return float(table.score[judged.kept].min(initial=table.score.max(initial=0.0) + 1))
        scores = np.sort(table.score[np.isin(table.image, images)])
        room = MOST_SHAPES // 2
        lowest = scores[-room] if len(scores) > room else table.score.min(initial=0.0)
        return float(table.score[judged.kept].min(initial=lowest))

    def data(self, share: float) -> dict[str, Any]:
        """With this share of the usual number of shapes, and of points in each."""
        most_shapes = fair_share([len(each.shapes) for each in self._drawings], int(MOST_SHAPES * share))
        kept = self._station.judged(Question()).kept
        drawn = [
            sorted(
                each.shapes,
                key=lambda shape: shape.example.side == "detection" and not kept[shape.example.row],
            )[:most_shapes]
            for each in self._drawings
        ]
        shapes = [shape for each in (*drawn, *(each.shapes for each in self._close_ups)) for shape in each]
        sizes = [sum(map(len, [*shape.outlines, *shape.lines, shape.points])) for shape in shapes]
        detail = fair_share(sizes, int(MOST_NUMBERS * share))
        place_of = {example: place for place, example in enumerate(self._chosen)}
        tiles = []
        for (example, question), drawing in zip(self._chosen.items(), self._close_ups, strict=True):
            tiles.append(tile(self._exhibit, question, example, drawing, detail))
            tiles[-1]["shapes"] = [self._shape(shape, detail) for shape in drawing.shapes_of(example)]
        return {
            "lists": {
                key: list_heading(self._exhibit, each.question, each.page)
                | {"tiles": [place_of[example] for example in each.page.examples if example in place_of]}
                for key, each in self._lists.items()
            },
            "tiles": tiles,
            "drawings": {
                each.image: self._drawing(each, shapes, detail)
                for each, shapes in zip(self._drawings, drawn, strict=True)
            },
        }

    def _drawing(self, drawing: ImageDrawing, shapes: list[DrawnShape], detail: int) -> Answer:
        table, left_out = self._station.lane.table, len(drawing.shapes) - len(shapes)
        scores = table.score[self._station.lane.matching.by_image[drawing.image]]
        return canvas_data(self._exhibit, Question(), drawing) | {
            "shapes": [self._shape(shape, detail) for shape in shapes],
            "left_out": f"This file leaves out {counted(left_out, 'shape')} of this image."
            if left_out
            else "",
            "best_undrawn": max(scores[scores < self._floor].tolist(), default=None),
        }

    def _shape(self, shape: DrawnShape, detail: int) -> Answer:
        """An object that a detection finds has that one's score, and its verdict on the other side of it."""
        data, example, lane = shape_data(shape, detail), shape.example, self._lane
        if example.side == "detection" or example.verdict == "ignored":
            return data
        if (taker := lane.taker[example.row]) == NOBODY or not lane.right[taker]:
            return data
        verdict, fate = ("FN", Fate.UNDER_SCORE) if example.verdict == "TP" else ("TP", Fate.MATCHED)
        otherwise = {"verdict": verdict, "reason": FATE_WORDS[fate], "error": None}
        return data | {"found_at": float(lane.table.score[taker]), "otherwise": otherwise}


def fair_share(wanted: list[int], budget: int) -> int:
    """The most that any one may have. What the small don't need goes to the large."""
    for served, need in enumerate(sorted(wanted)):
        if need * (len(wanted) - served) > budget:
            return budget // (len(wanted) - served)
        budget -= need
    return max(wanted, default=0)


def _wanted_lists(
    answers: dict[str, Any], curves: dict[int, Answer]
) -> Iterator[tuple[dict[str, str], float]]:
    """Each list's words and weight, with the heaviest first."""
    for words in ({}, *({"kind": kind} for kind in KINDS), *_links(answers["errors"])):
        yield words, HEADLINE
    for words in _links([answers[topic] for topic in ("overview", "confusion", "slices")]):
        is_count = "slice" in words and "kind" in words
        yield words, DETAIL if is_count else ROW
    class_errors = answers["class_errors"]
    for label in answers["overview"]["labels"][:DETAILED_CLASSES]:
        for kind in ("FP", "FN", "TP"):
            yield {"class": str(label), "kind": kind}, DETAIL
        for kind in class_errors.get("kinds", ()):
            yield {"class": str(label), "kind": kind, "all": "1"}, DETAIL
        yield from (
            (words, DETAIL) for words in _links(curves[label].get("stretches")) if "kind" not in words
        )


def _links(value: Any) -> Iterator[dict[str, str]]:
    if isinstance(value, dict) and "to" in value:
        yield value["to"]
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _links(each)
