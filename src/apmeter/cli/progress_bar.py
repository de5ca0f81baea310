"""Shows a progress bar on a terminal, once a run has taken long enough to need one."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from apmeter.base import progress
from apmeter.present.blocks import printable

if TYPE_CHECKING:
    from rich.progress import Progress

PATIENCE = 1.0
"""Seconds."""


class _Bar:
    def __init__(self) -> None:
        self._due = time.monotonic() + PATIENCE
        self._lock = threading.Lock()
        self._display: Progress | None = None

    def update(self, stage: str, done: float, total: float) -> None:
        if time.monotonic() < self._due:
            return
        with self._lock:
            if self._display is None:
                from rich import console
                from rich import progress as rich_progress

                self._display = rich_progress.Progress(
                    rich_progress.TextColumn("{task.description}", markup=False),
                    rich_progress.BarColumn(),
                    rich_progress.TaskProgressColumn(),
                    console=console.Console(stderr=True),
                    transient=True,
                )
                self._task = self._display.add_task("", total=None)
                self._display.start()
            self._display.update(
                self._task, description=printable(stage), completed=done, total=total or None
            )

    def close(self) -> None:
        if self._display is not None:
            self._display.stop()


@contextmanager
def progress_bar() -> Iterator[None]:
    bar = _Bar()
    token = progress.listener.set(bar.update if sys.stderr.isatty() else None)
    try:
        yield
    finally:
        progress.listener.reset(token)
        bar.close()
