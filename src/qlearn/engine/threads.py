"""Running a kernel over slices of a range, on all cores when the work repays it."""

import functools
import itertools
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import numba

Result = TypeVar("Result")

_WORK_PER_THREAD = 150_000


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
    return [function(*own, *arguments), *(future.result() for future in pending)]
