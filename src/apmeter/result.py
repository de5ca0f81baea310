"""What `evaluate` returns."""

from typing import Any

from apmeter.engine.evaluation import Evaluation
from apmeter.present.summary import summary_dict, summary_html, summary_text


class Result(Evaluation):
    """A detector's scores under one protocol. Print it, or read its attributes.

    Attributes:
        map: The protocol's headline figure, from 0 to 1.
        metrics: Every figure of the protocol, by name. An undefined one is NaN.
        per_class: Each class's figures, by name.
        notices: What was assumed or looks wrong; each has a `code` and a `message`.
        signature: One line that names every rule behind the number, and apmeter's version.
    """

    def to_dict(self) -> dict[str, Any]:
        """What `apmeter eval --json` writes."""
        return summary_dict(self)

    def __repr__(self) -> str:
        return summary_text(self)

    def _repr_html_(self) -> str:
        return summary_html(self)
