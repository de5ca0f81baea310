"""Runs the tasks of a sharded evaluation on this machine, with what lies between them on disk."""

import os
import pickle
import shutil
import tempfile
import typing
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from typing import Any, TypeAlias

from apmeter.base import progress
from apmeter.base.stopping import unwinding_before_a_stop
from apmeter.errors import InputError

Handle: TypeAlias = Any
"""Stands for one output of a task, wherever that is kept. It is used once."""


class Runner(typing.Protocol):
    slots: int
    """How many tasks can run at once."""

    def run(self, task: Callable[..., Sequence[Any]], inputs: Sequence[Handle], outputs: int) -> list[Handle]:
        """Call `task(*inputs)`, now or later. It returns so many outputs."""

    def call(self, task: Callable[..., Any], inputs: Sequence[Handle]) -> Any:
        """What `task(*inputs)` returns."""

    def peek(self, task: Callable[[Any], Any], handle: Handle) -> Any:
        """Likewise, without using the handle up."""

    def fetch(self, handle: Handle) -> Any: ...


class LocalRunner:
    slots = 1

    def __init__(self, folder: str) -> None:
        self._paths = (os.path.join(folder, str(number)) for number in count())

    def run(self, task: Callable[..., Sequence[Any]], inputs: Sequence[Handle], outputs: int) -> list[Handle]:
        token = progress.listener.set(None)  # A task's own stages would flicker by.
        try:
            return list(map(self._store, self.call(task, inputs)))
        finally:
            progress.listener.reset(token)

    def call(self, task: Callable[..., Any], inputs: Sequence[Handle]) -> Any:
        return task(*map(self.fetch, inputs))

    def peek(self, task: Callable[[Any], Any], handle: Handle) -> Any:
        with open(handle, "rb") as file:
            return task(pickle.load(file))

    def fetch(self, handle: Handle) -> Any:
        value = self.peek(lambda stored: stored, handle)
        os.remove(handle)
        return value

    def _store(self, value: object) -> Handle:
        path = next(self._paths)
        try:
            with open(path, "wb") as file:
                pickle.dump(value, file, pickle.HIGHEST_PROTOCOL)
        except OSError as error:
            raise InputError(
                f"Can't write the shards' working files in {os.path.dirname(path)}: {error.strerror}. "
                "Set TMPDIR to a folder with about 50 bytes free for each detection.",
                "unwritable-file",
            ) from None
        return path


@contextmanager
def local_runner() -> Iterator[Runner]:
    """Its folder is private to the user, and is removed whatever happens."""
    # Named before it is made, so that no signal can come between making it and knowing what to remove.
    folder = os.path.join(tempfile.gettempdir(), f"apmeter-{os.urandom(8).hex()}")
    with unwinding_before_a_stop():
        try:
            os.mkdir(folder, 0o700)
            yield LocalRunner(folder)
            shutil.rmtree(folder, ignore_errors=True)
        except BaseException:  # which may come while it is being removed
            shutil.rmtree(folder, ignore_errors=True)
            raise
