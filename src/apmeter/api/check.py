"""The front door for checking files without scoring them."""

from dataclasses import dataclass, replace
from typing import Any, Unpack

import numpy as np

from apmeter.api.evaluate import read_scene
from apmeter.base.parallel import thread_count
from apmeter.base.phrases import counted
from apmeter.checks.misreading.report import truth_checked
from apmeter.checks.notices import review
from apmeter.data.columns import Classes, Images, Objects, Scene
from apmeter.engine.match_scene import match
from apmeter.engine.prepare import prepare
from apmeter.errors import InputError, Notice
from apmeter.options import Options, refuse_unknown_options
from apmeter.pipeline import load_join, load_side
from apmeter.present.blocks import blocks_text
from apmeter.present.summary import FORMAT_VERSION, notice_lines
from apmeter.protocols.choose import choose_protocol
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

    Example:
        >>> truth = {"annotations": [{"image_id": 1, "category_id": "cat", "bbox": [5, 5, 10, 0]}]}
        >>> [notice.code for notice in check(truth).notices]
        ['empty-boxes']
    """
    refuse_unknown_options(options)
    rules = choose_protocol(protocol or "coco", iou_type, options)
    threads = thread_count(options.get("threads"))
    try:
        read = _read(truth, predictions, rules, options, threads)
        scene = prepare(read, rules, threads)
        table = match(scene, rules, threads)  # It validates every shape, and some notices need the matches.
    except InputError as error:
        if error.code in USAGE_ERRORS:
            raise
        return Findings(errors=(Notice(error.code, str(error), error.options),))
    notices = (*scene.notices, *review(table, scene, default_protocol=protocol is None, every_record=True))
    counts = {"images": len(read.images), "classes": len(read.classes), "objects": len(read.truth)}
    if predictions is None:
        return Findings((), tuple(notice for notice in notices if notice.code != "no-predictions"), counts)
    return Findings((), notices, {**counts, "predictions": len(read.predictions)}, read.joined)


def _read(truth: Any, predictions: Any, protocol: Protocol, options: Options, threads: int) -> Scene:
    if predictions is not None:
        return read_scene(truth, predictions, protocol, options)
    join = load_join(load_side(truth, "truth", protocol.iou_type, options, threads), options)
    notices, no_rows = truth_checked(join, protocol), np.empty(0, np.int32)
    scene = join.scene(Objects("no predictions", Images([]), Classes([]), no_rows, no_rows))
    return replace(scene, notices=(*notices, *scene.notices))
