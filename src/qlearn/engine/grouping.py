"""Grouping millions of whole numbers in linear time, where NumPy would sort them."""

from typing import Any

import numpy as np

from qlearn.engine.arrays import Bools, Ints, at, wide
from qlearn.engine.compiler import kernel
from qlearn.engine.randomness import scramble
from qlearn.engine.threads import in_slices

_DIRECT_LIMIT = 2**24


@kernel
def _mark(first: int, stop: int, keys: Ints, present: Bools) -> None:
    for row in range(first, stop):
        if not present[
            at(keys[row])
        ]:  # reading alone keeps the cores' caches out of each other's way
            present[at(keys[row])] = True


def present_among(keys: Ints, limit: int) -> Bools:
    """Which of the numbers below `limit` occur."""
    present = np.zeros(limit, bool)
    in_slices(_mark, len(keys), len(keys), keys, present)
    return present


def look_up(table: Any, places: Ints) -> Any:
    """`table[places]`, on all cores. The places must be in range."""
    found = np.empty(len(places), table.dtype)
    in_slices(_gather, len(places), len(places), table, places, found)
    return found


@kernel
def _gather(first: int, stop: int, table: Any, places: Ints, found: Any) -> None:
    for row in range(first, stop):
        found[row] = table[at(places[row])]


@kernel
def _number(keys: Ints, buckets: Ints, numbers: Ints) -> int:
    """Number the keys in order of arrival. A bucket is a key and its number + 1. −1 if they fill
    up."""
    count, last = 0, len(buckets) - 1
    for row in range(len(keys)):
        bucket = wide(scramble(np.uint64(keys[row]))) & last
        while buckets[bucket, 1] != 0 and buckets[bucket, 0] != keys[row]:
            bucket = (bucket + 1) & last
        if buckets[bucket, 1] == 0:
            count += 1
            if 2 * count > last:
                return -1
            buckets[bucket, 0], buckets[bucket, 1] = keys[row], count
        numbers[row] = buckets[bucket, 1] - 1
    return count


def compact(keys: Ints, limit: int | None = None) -> tuple[Ints, Ints]:
    """The distinct keys in order, and each key's place among them. Any `limit` is above them
    all."""
    if limit is None and len(keys) and keys.min() >= 0 and keys.max() < 8 * len(keys):
        limit = int(keys.max()) + 1
    if limit is not None and limit <= _DIRECT_LIMIT:
        present = present_among(keys, limit)
        return np.flatnonzero(present), look_up(np.cumsum(present, dtype=np.int32) - 1, keys)
    numbers, size = np.empty(len(keys), np.int32), 2**12
    while _number(keys, buckets := np.zeros((size, 2), np.int64), numbers) < 0:
        size *= 4
    distinct, arrivals = buckets[buckets[:, 1] > 0].T
    order, places = np.argsort(distinct), np.empty(len(distinct), np.int32)
    places[arrivals[order] - 1] = np.arange(len(distinct))
    return distinct[order], look_up(places, numbers)


@kernel
def _scatter(groups: Ints, starts: Ints, order: Ints) -> None:
    for row in range(len(groups)):
        order[at(starts[at(groups[row])])] = row
        starts[at(groups[row])] += 1


def grouped(keys: Ints) -> Ints:
    """The rows in order of their keys, and otherwise as they are."""
    low, high = int(keys.min()), int(keys.max())
    groups = keys - low if high - low < len(keys) else compact(keys)[1].astype(np.int64)
    sizes, order = np.bincount(groups), np.empty(len(keys), np.int64)
    _scatter(groups, np.cumsum(sizes) - sizes, order)
    return order
