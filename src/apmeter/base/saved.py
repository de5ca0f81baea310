"""Reads back what an earlier run gave: thresholds, or a baseline."""

import json
import os
from pathlib import Path
from typing import Any

from apmeter.errors import InputError


def saved_json(source: Any) -> Any:
    """The content of a JSON file, or an object's `to_dict()`. Anything else stays as it is."""
    if not isinstance(source, str | os.PathLike):
        return source.to_dict() if hasattr(source, "to_dict") else source
    try:
        return json.loads(Path(source).expanduser().read_bytes())
    except OSError as error:
        raise InputError(f"Can't read {source}: {error.strerror}. Check the path.", "missing-file") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{source} is not valid JSON: {error}. Write it again.", "bad-json") from None
