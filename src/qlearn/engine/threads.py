"""Running native code on other threads: to use all cores, or to leave this one free for Ctrl-C."""

import functools
import itertools
import os
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any, TypeVar

import numba

Result = TypeVar("Result")

_WORK_PER_THREAD, _LONG_WORK = 150_000, 20_000_000


@functools.cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One pool per process: a forked child has none of its parent's threads."""
    return ThreadPoolExecutor(thread_name_prefix="qlearn")


def in_slices(
    function: Callable[..., Result], count: int, work: int, *arguments: Any
) -> list[Result]:
    """`function(start, stop, *arguments)` over slices of range(count). `work` is in elements read.

    NUMBA_NUM_THREADS limits the threads, and defaults to the cores that this process may use.
    """
    threads = max(1, min(numba.config.NUMBA_NUM_THREADS, work // _WORK_PER_THREAD, count))
    own, *others = itertools.pairwise(count * i // threads for i in range(threads + 1))
    pending = [_pool(os.getpid()).submit(function, *bounds, *arguments) for bounds in others]
    first = interruptibly(work, function, *own, *arguments)
    return [first, *(future.result() for future in pending)]


def interruptibly(
    work: int, function: Callable[..., Result], *arguments: Any, **keywords: Any
) -> Result:
    """A native call holds Ctrl-C back until it returns, so a long one gets a thread of its own.
    After Ctrl-C it runs on unheeded, so it must change nothing that is kept."""
    if work < _LONG_WORK:
        return function(*arguments, **keywords)
    future: Future[Result] = Future()

    def call() -> None:
        try:
            future.set_result(function(*arguments, **keywords))
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=call, name="qlearn", daemon=True).start()
    while not future.done():  # once Polars is imported, Ctrl-C cannot end a wait that has no limit
        wait([future], timeout=0.1)
    return future.result()
