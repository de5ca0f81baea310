"""Lets a process clean up before SIGTERM or SIGHUP ends it."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress

STOPS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


@contextmanager
def unwinding_before_a_stop() -> Iterator[None]:
    """A signal that would end the process at once leaves the block first, and then ends it.

    One that the program handles or ignores stays its own.
    """
    received: list[int] = []

    def leave(number: int, frame: object) -> None:
        received.append(number)
        if len(received) == 1:  # `timeout` sends two, and the second mustn't cut the cleaning short
            raise SystemExit(128 + number)

    try:
        with suppress(ValueError):  # only the main thread may set a handler
            for number in STOPS:
                if signal.getsignal(number) == signal.SIG_DFL:
                    signal.signal(number, leave)
        yield
    finally:
        for number in STOPS:
            if signal.getsignal(number) is leave:
                signal.signal(number, signal.SIG_DFL)
        if received:
            signal.raise_signal(received[0])
