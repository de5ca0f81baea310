"""Exact, fast precision, recall, AP and mAP for object detectors."""

from importlib import import_module

from apmeter.version import VERSION

TYPE_CHECKING = False  # Importing typing would come before the command line can handle Ctrl-C.
if TYPE_CHECKING:
    from apmeter import protocols as protocols
    from apmeter import rle as rle
    from apmeter.api.check import Findings as Findings
    from apmeter.api.check import check as check
    from apmeter.api.compare import compare as compare
    from apmeter.api.compare import rank as rank
    from apmeter.api.evaluate import evaluate as evaluate
    from apmeter.api.plain_arrays import average_precision as average_precision
    from apmeter.api.plain_arrays import box_iou as box_iou
    from apmeter.api.plain_arrays import precision_recall as precision_recall
    from apmeter.api.reconcile import Reconciliation as Reconciliation
    from apmeter.api.reconcile import SideBySide as SideBySide
    from apmeter.api.reconcile import reconcile as reconcile
    from apmeter.api.reconcile import side_by_side as side_by_side
    from apmeter.engine.evaluation import ClassResult as ClassResult
    from apmeter.errors import InputError as InputError
    from apmeter.errors import Notice as Notice
    from apmeter.evaluator import Evaluator as Evaluator
    from apmeter.patching import patch_pycocotools as patch_pycocotools
    from apmeter.patching import unpatch_pycocotools as unpatch_pycocotools
    from apmeter.protocols.rules import Band as Band
    from apmeter.protocols.rules import Figure as Figure
    from apmeter.protocols.rules import Integration as Integration
    from apmeter.protocols.rules import Protocol as Protocol
    from apmeter.protocols.rules import Range as Range
    from apmeter.result import Result as Result

# Names load on first use, so that the command line can set NumPy up before it is imported.
_NAMES = {
    "api.evaluate": ("evaluate",),
    "api.check": ("Findings", "check"),
    "api.compare": ("compare", "rank"),
    "engine.evaluation": ("ClassResult",),
    "errors": ("InputError", "Notice"),
    "evaluator": ("Evaluator",),
    "api.plain_arrays": ("average_precision", "box_iou", "precision_recall"),
    "patching": ("patch_pycocotools", "unpatch_pycocotools"),
    "protocols.rules": ("Band", "Figure", "Integration", "Protocol", "Range"),
    "api.reconcile": ("Reconciliation", "SideBySide", "reconcile", "side_by_side"),
    "result": ("Result",),
}
_MODULE_OF = {name: module for module, names in _NAMES.items() for name in names}
_SUBMODULES = ("protocols", "rle")

__version__ = VERSION

if not TYPE_CHECKING:
    __all__ = sorted([*_MODULE_OF, *_SUBMODULES])

    def __getattr__(name: str) -> object:
        if name in _SUBMODULES:
            return import_module(f"apmeter.{name}")
        if name not in _MODULE_OF:
            raise AttributeError(f"module 'apmeter' has no attribute {name!r}")
        globals()[name] = getattr(import_module(f"apmeter.{_MODULE_OF[name]}"), name)
        return globals()[name]

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
