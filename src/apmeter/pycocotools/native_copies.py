"""Detectron2's and YOLOX's `COCOeval_opt`, whose `evaluate` and `accumulate` redo pycocotools' in C++.

They spend their time preparing dicts for that code, so the layer's own two methods run in their place.
Projects copy and edit that class, so it is known by its statements and not by its name.
"""

import ast
import hashlib
import inspect
import textwrap
from collections.abc import Callable
from functools import wraps
from typing import Any

from apmeter.pycocotools.hooks import hook, is_overridden

METHODS = ("evaluate", "accumulate")
KNOWN = {
    "ed29ce8edf2daf8a",  # Detectron2 0.2.1 and 0.3; YOLOX 0.1 and 0.2
    "82d91d81377c118b",  # Detectron2 0.4 to 0.6
    "4e15413fb7bc03b9",  # YOLOX 0.3
}
"""The released versions, by `digest`."""


def take_over(subclass: type, base: type) -> None:
    """If the subclass's two methods are a known pair, make them call those of `base`."""
    methods = [vars(subclass).get(name) for name in METHODS]
    if digest(methods) in KNOWN:
        for name, method in zip(METHODS, methods, strict=True):
            setattr(subclass, name, _diverted(method, getattr(base, name)))


def digest(methods: list[Any]) -> str | None:
    """Stands for the methods' statements, without comments, layout and messages. None without source."""
    try:
        trees = [ast.parse(textwrap.dedent(inspect.getsource(method))) for method in methods]
    except (OSError, TypeError, SyntaxError):
        return None
    code = "\n".join(ast.unparse(_WithoutMessages().visit(tree)) for tree in trees)
    return hashlib.sha256(code.encode()).hexdigest()[:16]


class _WithoutMessages(ast.NodeTransformer):
    def visit_Expr(self, node: ast.Expr) -> ast.Expr | None:
        is_message = isinstance(node.value, ast.Call) and ast.unparse(node.value.func) in (
            "print",
            "logger.info",
        )
        return None if is_message or isinstance(node.value, ast.Constant) else node


def _diverted(theirs: Any, ours: Callable[[Any], None]) -> Callable[[Any], None]:
    @wraps(theirs)
    def method(evaluation: Any) -> None:
        # Code that replaces one of the pair may need what the other leaves in C++.
        (theirs if is_overridden(evaluation, *METHODS) else ours)(evaluation)

    return hook(method)
