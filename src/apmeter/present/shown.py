"""What every analysis can do: print itself, show itself in a notebook, and become JSON or a table."""

import textwrap
from abc import abstractmethod
from collections.abc import Iterable
from typing import Any

from apmeter.analysis.at_threshold import AtThreshold
from apmeter.engine.evaluation import Evaluation
from apmeter.present.blocks import blocks_html, blocks_text, json_ready, printable
from apmeter.present.summary import FORMAT_VERSION
from apmeter.present.tabular import Tabular
from apmeter.protocols.descriptions import overlap_words

LINE_WIDTH = 100


class Shown(Tabular):
    @abstractmethod
    def _data(self) -> dict[str, Any]: ...

    def evaluations(self) -> Iterable[Evaluation]:
        """Those that it holds as attributes, or through a lane."""
        held = (
            value.evaluation if isinstance(value, AtThreshold) else value for value in vars(self).values()
        )
        return [value for value in held if isinstance(value, Evaluation)]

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
    if by_class := lane.protocol.thresholds_by_class():
        thresholds = "/".join(f"{threshold:g}" for threshold in by_class.values())
        return f"{lane.protocol.shape.measure} {thresholds} ({lane.protocol.bands[0].name})"
    return overlap_words(lane.protocol, f"{lane.iou:g}")


def provenance(evaluation: Evaluation) -> dict[str, Any]:
    """The JSON keys that say what a figure rests on."""
    return {"notices": [notice.to_dict() for notice in evaluation.notices], "signature": evaluation.signature}
