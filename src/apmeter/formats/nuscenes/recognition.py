"""Knows a folder of tables without walking the millions of sensor files beside it, and a submission."""

import os
from collections.abc import Mapping

from apmeter.formats.request import Request

ANNOTATIONS = "sample_annotation.json"
TOKEN_LENGTH = 32


def version_folders(folder: str, request: Request) -> list[str]:
    """The folder itself if it holds the tables, or else its versions, such as v1.0-trainval."""
    files, inner = request.folders.inside(folder)
    if ANNOTATIONS in files:
        return [folder]
    versions = (os.path.join(folder, name) for name in inner if name.startswith("v1."))
    return [version for version in versions if ANNOTATIONS in request.folders.inside(version)[0]]


def is_submission(source: object) -> bool:
    """In memory: the whole of one, or only its results, which have a list of boxes for each sample."""
    results = source.get("results", source) if isinstance(source, dict) else None
    if not (results and isinstance(results, dict)):
        return False
    for boxes in results.values():
        if not isinstance(boxes, list) or boxes:
            return isinstance(boxes, list) and isinstance(boxes[0], Mapping) and "detection_name" in boxes[0]
    return results is not source or all(isinstance(key, str) and len(key) == TOKEN_LENGTH for key in results)
