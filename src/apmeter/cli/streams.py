"""Standard output and error, which may be closed, full or without a reader."""

import os
import sys


def open_closed_streams() -> None:
    """What is written to a closed stream is thrown away, and no file that is opened later takes its place."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            descriptor = os.open(os.devnull, os.O_RDWR)
            setattr(sys, name, os.fdopen(descriptor, mode, errors="backslashreplace", closefd=False))


def silence(descriptor: int) -> None:
    """After a failed write, or Python's last flush would fail again and change the exit status."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)


def to_stderr(text: str) -> None:
    """If nobody can be told, the exit status still says it."""
    try:
        sys.stderr.write(text)
        sys.stderr.flush()
    except OSError:
        silence(sys.stderr.fileno())
