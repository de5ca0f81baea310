"""Runs the tasks of a sharded evaluation on a Dask cluster.

Every value is the output of a task, so the scheduler can make it again when a worker is lost.
"""

import os
import warnings
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from operator import getitem
from typing import Any
from weakref import WeakSet

from apmeter.base.phrases import quoted
from apmeter.engine.evaluation import Evaluation
from apmeter.errors import InputError, import_extra
from apmeter.formats.lists.hints import LISTS
from apmeter.options import EVERY_CLASS_VERIFIED, NO_HIERARCHY
from apmeter.pipeline import Pipeline
from apmeter.shards.driver import evaluate_shards
from apmeter.shards.runner import Handle

CONNECT_SECONDS = 10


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

    def call(self, task: Callable[..., Any], inputs: Sequence[Handle]) -> Any:
        return self._client.submit(task, *inputs, pure=False).result()

    def peek(self, task: Callable[[Any], Any], handle: Handle) -> Any:
        return self.call(task, [handle])

    def fetch(self, handle: Handle) -> Any:
        return handle.result()

    def cancel(self) -> None:
        self._client.cancel(list(self._futures))


def on_cluster(client: Any, pipeline: Pipeline, predictions: object) -> Evaluation:
    """`client` is a `distributed.Client`, which stays open, or a scheduler's address."""
    distributed = import_extra("distributed", "dask", "Scoring on a cluster")
    with ExitStack() as stack:
        if isinstance(client, str):
            client = stack.enter_context(_connect(distributed, client))
        elif not isinstance(client, distributed.Client):
            raise TypeError(f"client must be a distributed.Client or an address, not {quoted(client)}.")
        runner = DaskRunner(client)
        stack.callback(runner.cancel)
        given: Any = {
            name: _absolute(value)
            if name in (*LISTS, "image_labels", "hierarchy")
            and isinstance(value, str | os.PathLike)
            and value not in (EVERY_CLASS_VERIFIED, NO_HIERARCHY)
            else value
            for name, value in pipeline.options.items()
        }
        given["threads"] = given.get("threads") or 1  # A worker runs as many tasks at once as it has threads.
        there = pipeline.with_other(_absolute(pipeline.truth), given)
        return evaluate_shards(runner, there, _absolute(predictions))


def _absolute(source: object) -> object:
    """A worker has a working folder of its own."""
    if isinstance(source, list | tuple) and all(isinstance(each, str | os.PathLike) for each in source):
        return list(map(_absolute, source))
    return os.path.abspath(os.path.expanduser(source)) if isinstance(source, str | os.PathLike) else source


def _connect(distributed: Any, address: str) -> Any:
    try:
        return distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"Can't reach a Dask scheduler at {quoted(address)}: {error}. Give the address that "
            "`dask scheduler` prints, such as tcp://127.0.0.1:8786.",
            "no-scheduler",
        ) from None
