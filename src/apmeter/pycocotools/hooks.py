"""Tells the layer's own methods from a caller's, so that a short cut never bypasses an override."""

from collections.abc import Callable
from typing import TypeVar

Function = TypeVar("Function", bound=Callable[..., object])

_OWN: list[object] = []


def hook(function: Function) -> Function:
    """Mark a function that the layer may skip, unless it has been replaced."""
    _OWN.append(function)
    return function


def is_overridden(owner: object, *names: str) -> bool:
    """Whether any of these is replaced: by a subclass, on the class or module itself, or on the object."""
    found = (getattr(owner, name, None) for name in names)
    return any(getattr(method, "__func__", method) not in _OWN for method in found)


def say(line: str) -> None:
    """Use whatever `print` is by now: distributed training replaces it, to silence all but one rank."""
    print(line)
