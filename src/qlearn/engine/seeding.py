"""The streams of many seeds at once. `numpy.random.SeedSequence` takes longer for one seed than a
short run does, so this is its hash over arrays."""

import itertools
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from qlearn.engine.arrays import Ints
from qlearn.engine.randomness import AGENT, WORLD

Halves = NDArray[np.uint32]


def _hasher(key: int, multiplier: int) -> Callable[[Halves], Halves]:
    def hashed(value: Halves) -> Halves:
        nonlocal key
        value, key = value ^ np.uint32(key), key * multiplier % 2**32
        return _folded(value * np.uint32(key))

    return hashed


def _folded(value: Halves) -> Halves:
    return value ^ (value >> np.uint32(16))


def _mixed(kept: Halves, added: Halves) -> Halves:
    return _folded(np.uint32(0xCA01F9DD) * kept - np.uint32(0x4973F715) * added)


def first_words(seeds: Ints) -> NDArray[np.uint64]:
    """For each seed below 2⁶³, the words of `stream(seed, AGENT)` and `stream(seed, WORLD)`."""
    column, nothing = seeds[:, None], np.zeros((1, 1), np.uint32)
    entering, leaving = _hasher(0x43B0D7E5, 0x931E8875), _hasher(0x8B51F9DD, 0x58F38DED)
    entropy = column.astype(np.uint32), (column >> 32).astype(np.uint32), nothing, nothing
    pool = [entering(half) for half in entropy]
    for source, target in itertools.permutations(range(len(pool)), 2):
        pool[target] = _mixed(pool[target], entering(pool[source]))
    purposes = np.array([AGENT, WORLD], np.uint32)
    low, high = (leaving(_mixed(half, entering(purposes))).astype(np.uint64) for half in pool[:2])
    return low | high << np.uint64(32)
