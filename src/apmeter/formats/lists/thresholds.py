"""Score thresholds, as a user may give them."""

import os
from collections.abc import Mapping
from typing import Any

from apmeter.errors import InputError
from apmeter.parsing.files import as_path, read_json
from apmeter.spelling import option


def read_score(score: Any) -> float | Mapping[Any, Any] | None:
    """A number or a mapping as it is. Of a JSON file, operating points or a pandas series, the mapping."""
    if score is None or isinstance(score, Mapping):
        return score
    if isinstance(score, str | os.PathLike):
        content = read_json(as_path(score, option("score")))
    elif hasattr(score, "to_dict"):
        content = score.to_dict()
    else:
        return float(score)
    if not isinstance(content, dict):
        raise InputError(
            f"{score} holds no thresholds by class. Give the JSON file of apmeter thresholds.", "bad-option"
        )
    return content
