"""Lets long stages say how far they are, without knowing who listens."""

from collections.abc import Callable
from contextvars import ContextVar

Listener = Callable[[str, float, float], None]
"""Called with the stage's name, the work done and the whole work (0 if unknown), from any thread."""

listener: ContextVar[Listener | None] = ContextVar("apmeter_progress", default=None)


def stage(name: str, total: float) -> Callable[[float], None]:
    """Begin a stage on the calling thread. Returns a function to call with each amount of work done."""
    listen = listener.get()
    done = 0.0

    def advance(amount: float) -> None:
        nonlocal done
        done += amount
        if listen is not None:
            listen(name, done, total)

    return advance
