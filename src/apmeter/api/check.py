"""The front door for checking files without scoring them."""

from dataclasses import dataclass
from typing import Any, Unpack

from apmeter.api.evaluate import pipeline_for
from apmeter.base.phrases import counted
from apmeter.errors import InputError, Notice
from apmeter.options import Options
from apmeter.present.blocks import blocks_text
from apmeter.present.summary import FORMAT_VERSION, notice_lines
from apmeter.protocols.rules import Protocol

USAGE_ERRORS = ("bad-option", "missing-file", "missing-extra")
"""These say nothing about the files, which were never checked."""


@dataclass(frozen=True, repr=False)
class Findings:
    """What `check` found. Print it, or read its attributes."""

    errors: tuple[Notice, ...] = ()
    """What would stop `evaluate`. Checking stops there too, so mend it and check again."""
    notices: tuple[Notice, ...] = ()
    counts: dict[str, int] | None = None
    """The images, classes, objects and predictions, if the input could be read."""
    joined: str | None = None
    """How the two sides' images and classes were paired."""

    @property
    def ok(self) -> bool:
        """Whether the input can be scored."""
        return not self.errors

    def to_dict(self) -> dict[str, Any]:
        """What `apmeter check --json` writes."""
        return {
            "format_version": FORMAT_VERSION,
            "ok": self.ok,
            "errors": [error.to_dict() for error in self.errors],
            "notices": [notice.to_dict() for notice in self.notices],
            "counts": self.counts,
            "joined": self.joined,
        }

    def __repr__(self) -> str:
        amounts = ", ".join(counted(count, _SINGULAR[name]) for name, count in (self.counts or {}).items())
        blocks = [
            amounts and f"Read {amounts}" + (f"\nJoined {self.joined}" if self.joined else ""),
            *(notice_lines([error], "Error") for error in self.errors),
            notice_lines(self.notices),
            f"{counted(len(self.errors), 'error')}, {counted(len(self.notices), 'notice')}",
        ]
        return blocks_text(blocks)


_SINGULAR = {"images": "image", "classes": "class", "objects": "object", "predictions": "prediction"}


def check(
    truth: Any,
    predictions: Any = None,
    protocol: str | Protocol | None = None,
    iou_type: str | None = None,
    **options: Unpack[Options],
) -> Findings:
    """Run the checks of `evaluate`, on every record, without scoring. The arguments are the same.

    Without predictions it checks the truth alone. A fault in the input is returned, not raised.

    Examples:
        >>> truth = {"annotations": [{"image_id": 1, "category_id": "cat", "bbox": [5, 5, 10, 0]}]}
        >>> [notice.code for notice in check(truth).notices]
        ['empty-boxes']
    """
    pipeline = pipeline_for(truth, protocol, iou_type, options)
    try:
        read = pipeline.scene(predictions)
        notices = pipeline.score(read, every_record=True).notices  # Only matching validates every shape.
    except InputError as error:
        if error.code in USAGE_ERRORS:
            raise
        return Findings(errors=(Notice(error.code, str(error), error.options),))
    counts = {"images": len(read.images), "classes": len(read.classes), "objects": len(read.truth)}
    if predictions is None:
        return Findings((), tuple(notice for notice in notices if notice.code != "no-predictions"), counts)
    return Findings((), notices, {**counts, "predictions": len(read.predictions)}, read.joined)
