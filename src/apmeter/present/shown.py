"""What every analysis can do: print itself, show itself in a notebook, and become JSON."""

import textwrap
from abc import ABC, abstractmethod
from typing import Any

from apmeter.analysis.at_threshold import AtThreshold
from apmeter.engine.evaluation import Evaluation
from apmeter.present.blocks import TextTable, blocks_html, blocks_text, json_ready, printable
from apmeter.present.summary import FORMAT_VERSION

LINE_WIDTH = 100


class Shown(ABC):
    @abstractmethod
    def blocks(self) -> list[str | TextTable]:
        """Printable paragraphs, and tables."""

    @abstractmethod
    def _data(self) -> dict[str, Any]: ...

    def to_dict(self) -> dict[str, Any]:
        """What the command's `--json` writes. An undefined figure is None."""
        return {"format_version": FORMAT_VERSION, **json_ready(self._data())}

    def __repr__(self) -> str:
        return blocks_text(self.blocks())

    def _repr_html_(self) -> str:
        return blocks_html(self.blocks())


def paragraph(text: str) -> str:
    return textwrap.fill(printable(text), LINE_WIDTH, break_long_words=False, break_on_hyphens=False)


def shortened(text: str, longest: int) -> str:
    text = printable(text)
    return text if len(text) <= longest else text[: longest - 1] + "…"


def overlap_of(lane: AtThreshold) -> str:
    """Such as "IoU 0.5"."""
    return f"{lane.protocol.shape.measure} {lane.iou:g}"


def provenance(evaluation: Evaluation) -> dict[str, Any]:
    """The JSON keys that say what a figure rests on."""
    return {"notices": [notice.to_dict() for notice in evaluation.notices], "signature": evaluation.signature}


def sources(evaluation: Evaluation) -> list[str]:
    """Where the truth and the predictions were read from, if that is known."""
    scene = evaluation.scene
    return [] if scene is None else [scene.truth.source, scene.predictions.source]
