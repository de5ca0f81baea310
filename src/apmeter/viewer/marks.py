"""The mistakes that the user has marked, for relabelling."""

from apmeter.present.blocks import Cell, TextTable, encodable
from apmeter.present.report.exhibit import Exhibit
from apmeter.present.report.galleries import focus_of
from apmeter.present.report.question import Question

COLUMNS = (
    *("image", "image_id", "side", "row", "class", "xmin", "ymin", "xmax", "ymax", "score"),
    *("verdict", "reason", "error", "iou", "partner_class", "model", "note"),
)


class MarkedShapes:
    """Each row is as its shape was judged when it was marked."""

    def __init__(self, exhibit: Exhibit) -> None:
        self._exhibit = exhibit
        self._rows: dict[str, list[Cell]] = {}
        self.is_saved = True

    def notes(self) -> dict[str, Cell]:
        """By the model's place and the shape's id, such as "0:d12"."""
        return {key: row[-1] for key, row in self._rows.items()}

    def set(self, question: Question, note: str | None) -> None:
        """With no note, not even an empty one, the mark is taken off."""
        model = self._exhibit.model(question)
        shape = focus_of(self._exhibit.station(question).judged(question), question)
        key = f"{self._exhibit.models.index(model)}:{shape.side[0]}{shape.row}"
        if note is None:
            self._rows.pop(key, None)
        else:
            self._rows[key] = [
                *(shape.image_name, shape.image_id, shape.side, shape.input_row, shape.class_name),
                *(*shape.box, shape.score, shape.verdict, shape.reason, shape.error, shape.iou),
                *(shape.partner.class_name if shape.partner else None, model.name, encodable(note)),
            ]
        self.is_saved = not self._rows

    def table(self) -> TextTable:
        return TextTable(COLUMNS, list(self._rows.values()))
