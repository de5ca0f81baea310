"""Runs kernels on threads. No pool outlives a call, so forking and calling from threads are safe."""

import _thread
import os
import threading
from collections.abc import Callable, Iterable
from contextvars import copy_context
from itertools import chain, islice, pairwise
from typing import Any, TypeVar

import numpy as np

from apmeter.base.arrays import Counts
from apmeter.base.phrases import quoted
from apmeter.errors import InputError
from apmeter.spelling import option

Item = TypeVar("Item")
Output = TypeVar("Output")

INTERRUPTED = -1
MOST_THREADS = 512
"""A request for more gets so many: results don't depend on it, and a system runs out of threads."""


def thread_count(requested: int | None = None) -> int:
    """The requested count, or the number of cores that this process may use."""
    if requested is None:
        return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if not (isinstance(requested, int | np.integer) and requested >= 1):
        raise InputError(
            f"{option('threads')} must be a whole number, 1 or more, not {quoted(requested)}.", "bad-option"
        )
    return min(int(requested), MOST_THREADS)


def pipeline(
    items: Iterable[Item], work: Callable[[Item], Output], finish: Callable[[Output], None], threads: int
) -> None:
    """Call `finish(work(item))` for each item: `work` on any thread, `finish` one at a time and in order.

    Items are drawn only as threads come free. Of several errors, the earliest item's is raised.
    """
    source = iter(items)
    first_items = list(islice(source, threads))
    helper_count = len(first_items) - 1
    source = chain(first_items, source)
    del first_items
    drawing, finishing = threading.Lock(), threading.Lock()
    waiting: dict[int, Any] = {}
    errors: dict[int, BaseException] = {}
    drawn = finished = 0

    def serve() -> None:
        nonlocal drawn, finished
        position = 0
        try:
            while not errors:
                with drawing:
                    position, drawn = drawn, drawn + 1
                    item = list(islice(source, 1))
                if not item:
                    return
                waiting[position] = work(item.pop())
                if len(waiting) > threads:
                    with finishing:  # don't run further ahead of a slow `finish`
                        pass
                while finished in waiting and finishing.acquire(blocking=False):
                    try:
                        while finished in waiting:
                            position = finished
                            finish(waiting.pop(finished))
                            finished += 1
                    finally:
                        finishing.release()
        except BaseException as error:
            errors[position if isinstance(error, Exception) else INTERRUPTED] = error

    running = [_start(serve) for _ in range(helper_count)]
    serve()
    for lock in running:
        lock.acquire(timeout=0.1 if INTERRUPTED in errors else -1)  # it may be waiting on a pipe
    if errors:
        raise errors[min(errors)]


def _start(task: Callable[[], None]) -> _thread.LockType:
    """Run `task` on a new thread, which holds the returned lock until it is done.

    `threading.Thread.start` waits for the new thread, and that costs up to 3 ms on a busy core.
    """
    running = threading.Lock()
    running.acquire()

    def run() -> None:
        try:
            task()
        finally:
            running.release()

    _thread.start_new_thread(copy_context().run, (run,))
    return running


def parallel_map(work: Callable[[Item], Output], items: Iterable[Item], threads: int) -> list[Output]:
    """`[work(item) for item in items]`, on threads."""
    outputs: list[Output] = []
    pipeline(items, work, outputs.append, threads)
    return outputs


def spans(count: int, size: int) -> list[tuple[int, int]]:
    """Cut `range(count)` into (start, stop) pieces of `size`."""
    return [(start, min(start + size, count)) for start in range(0, count, size)]


def group_spans(offsets: Counts, size: int) -> list[tuple[int, int]]:
    """Cut groups into (first, stop) runs of about `size` rows. Group g starts at row `offsets[g]`."""
    cuts = np.searchsorted(offsets, np.arange(size, offsets[-1], size)).tolist()
    return list(pairwise(sorted({0, *cuts, len(offsets) - 1})))
