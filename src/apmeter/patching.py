"""Makes `import pycocotools` and `import faster_coco_eval` give apmeter's modules.

`apmeter run` imports this as every Python starts. It leaves NumPy for the script to set up.
"""

import sys
from collections.abc import Iterator, Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import TYPE_CHECKING, Any, Self, cast

if TYPE_CHECKING:
    from importlib.abc import Loader
    from importlib.metadata import Distribution

LAYER = "apmeter.pycocotools"
VERSIONS = {"pycocotools": "2.0.11", "faster_coco_eval": "1.8.1"}
"""The releases whose behaviour the layer has."""
MODULES = {
    "pycocotools": LAYER,
    "pycocotools.coco": f"{LAYER}.coco",
    "pycocotools.cocoeval": f"{LAYER}.cocoeval",
    "pycocotools.mask": f"{LAYER}.mask",
    "pycocotools._mask": f"{LAYER}.mask",
    "faster_coco_eval": f"{LAYER}.faster",
    "faster_coco_eval.core": f"{LAYER}.faster",
    "faster_coco_eval.core.coco": f"{LAYER}.coco",
    "faster_coco_eval.core.cocoeval": f"{LAYER}.faster.cocoeval",
    "faster_coco_eval.core.faster_eval_api": f"{LAYER}.faster.cocoeval",
    "faster_coco_eval.core.mask": f"{LAYER}.mask",
    "faster_coco_eval.utils": f"{LAYER}.faster",
    "faster_coco_eval.utils.pytorch": f"{LAYER}.faster.pytorch",
}


class Patch:
    """An import hook. Leaving a `with` block on it undoes it."""

    def __init__(self) -> None:
        self._displaced: dict[str, ModuleType] = {}

    def install(self) -> Self:
        self._displaced = _forget_modules()
        sys.meta_path.insert(0, self)
        return self

    def undo(self) -> None:
        """Later imports find the real packages again. Names that are already bound stay as they are."""
        if self in sys.meta_path:
            sys.meta_path.remove(self)
            _forget_modules()
            sys.modules.update(self._displaced)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.undo()

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        if name in MODULES:
            return ModuleSpec(name, cast("Loader", self), origin=MODULES[name])
        if _is_replaced(name):
            raise ModuleNotFoundError(f"apmeter stands in for this package, and has no {name}.", name=name)
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = import_module(MODULES[module.__name__])

    def find_distributions(self, context: Any = None) -> "Iterator[Distribution]":
        """Frameworks ask for these packages' versions, and some run pip if they get no answer."""
        name = str(getattr(context, "name", "")).lower().replace("-", "_")
        if name in VERSIONS:
            from importlib.metadata import PathDistribution
            from pathlib import Path

            class StandIn(PathDistribution):
                def read_text(self, filename: object) -> str | None:
                    return f"Name: {name}\nVersion: {VERSIONS[name]}\n" if filename == "METADATA" else None

            yield StandIn(Path(__file__))


def patch_pycocotools() -> Patch:
    """Make imports of pycocotools and faster-coco-eval give apmeter's modules, installed or not.

    Call it before importing the code that uses them. It holds in this process and in forks of it; for
    other workers, start the script with `apmeter run`.

    Examples:
        >>> with patch_pycocotools():
        ...     from pycocotools.coco import COCO
        >>> COCO.__module__
        'apmeter.pycocotools.coco'
    """
    return Patch() if _installed() else Patch().install()


def unpatch_pycocotools() -> None:
    """Undo `patch_pycocotools`, if it is in force."""
    for patch in _installed():
        patch.undo()


def _installed() -> list[Patch]:
    return [finder for finder in sys.meta_path if isinstance(finder, Patch)]


def _is_replaced(name: str) -> bool:
    return name.partition(".")[0] in VERSIONS


def _forget_modules() -> dict[str, ModuleType]:
    return {name: sys.modules.pop(name) for name in list(sys.modules) if _is_replaced(name)}
