"""Patches pycocotools as Python starts, and then runs the `sitecustomize` that this one hides, if any."""

import os
import sys
from contextlib import suppress
from importlib.machinery import PathFinder
from importlib.util import module_from_spec


def _start() -> None:
    with suppress(ModuleNotFoundError):  # a worker may be another environment's Python, without apmeter
        from apmeter.patching import patch_pycocotools

        patch_pycocotools()
    # Keeping to the rest of the path means that two copies of this file can't run each other for ever.
    folders = [os.path.abspath(folder) for folder in reversed(sys.path)]
    later = folders[: folders.index(os.path.dirname(os.path.abspath(__file__)))]
    hidden = PathFinder.find_spec(__name__, later[::-1])
    if hidden and hidden.loader:
        sys.modules[__name__] = module_from_spec(hidden)
        hidden.loader.exec_module(sys.modules[__name__])


if __name__ == "sitecustomize":
    _start()
