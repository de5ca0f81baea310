"""Runs the tasks of a sharded evaluation on a Dask cluster.

Every value is the output of a task, so the scheduler can make it again when a worker is lost.
"""

import os
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from operator import getitem
from typing import Any
from weakref import WeakSet

from apmeter.base.phrases import quoted
from apmeter.errors import InputError, import_extra
from apmeter.formats.locate.source import Shards
from apmeter.options import EVERY_CLASS_VERIFIED, NO_HIERARCHY, Options
from apmeter.shards.runner import Handle, Runner

CONNECT_SECONDS = 10
FILE_OPTIONS = (
    "images",
    "classes",
    "truth_classes",
    "pred_classes",
    "image_sizes",
    "image_labels",
    "hierarchy",
)


class DaskRunner:
    def __init__(self, client: Any) -> None:
        self._client = client
        self._futures: WeakSet[Any] = WeakSet()  # Weak, so that a value is freed once its task has run.
        threads: int = sum(client.nthreads().values())
        self.slots = max(threads, 1)
        if not threads:  # No fault, since an adaptive cluster starts its workers when it has tasks.
            warnings.warn("The Dask cluster has no workers yet. apmeter waits until one joins.", stacklevel=2)

    def run(self, task: Callable[..., Sequence[Any]], inputs: Sequence[Handle], outputs: int) -> list[Handle]:
        # Not pure: the same paths may hold other detections the next time.
        whole = self._client.submit(task, *inputs, pure=False)
        handles: list[Handle] = self._client.map(getitem, [whole] * outputs, range(outputs), pure=False)
        self._futures.update(handles)
        return handles

    def fetch(self, handle: Handle) -> Any:
        return handle.result()

    def cancel(self) -> None:
        self._client.cancel(list(self._futures))


@contextmanager
def dask_runner(client: Any) -> Iterator[Runner]:
    """`client` is a `distributed.Client`, which stays open, or a scheduler's address."""
    distributed = import_extra("distributed", "dask", "Scoring on a cluster")
    with ExitStack() as stack:
        if isinstance(client, str):
            client = stack.enter_context(_connect(distributed, client))
        elif not isinstance(client, distributed.Client):
            raise TypeError(f"client must be a distributed.Client or an address, not {quoted(client)}.")
        runner = DaskRunner(client)
        stack.callback(runner.cancel)
        yield runner


def absolute(source: object) -> object:
    """A worker has a working folder of its own."""
    if isinstance(source, Shards):
        return source._replace(paths=list(map(os.path.abspath, source.paths)))
    return os.path.abspath(os.path.expanduser(source)) if isinstance(source, str | os.PathLike) else source


def for_workers(options: Options) -> Options:
    given: Any = dict(options)
    for name in FILE_OPTIONS:
        if not (isinstance(given.get(name), str) and given[name] in (EVERY_CLASS_VERIFIED, NO_HIERARCHY)):
            given[name] = absolute(given.get(name))
    located: Options = given
    return located


def _connect(distributed: Any, address: str) -> Any:
    try:
        return distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"Can't reach a Dask scheduler at {quoted(address)}: {error}. Give the address that "
            "`dask scheduler` prints, such as tcp://127.0.0.1:8786.",
            "no-scheduler",
        ) from None
