"""Random numbers whose whole state is one word: SplitMix64 (Steele, Lea and Flood, 2014)."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from qlearn.engine.compiler import inline, part


@inline
def scramble(word: Any) -> Any:
    word = (word ^ (word >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return word ^ (word >> np.uint64(31))


@part
class Stream(NamedTuple):
    word: NDArray[np.uint64]

    def bits(self) -> np.uint64:
        self.word[0] += np.uint64(0x9E3779B97F4A7C15)
        return np.uint64(scramble(self.word[0]))

    def uniform(self) -> float:
        """A number in [0, 1)."""
        return float(np.int64(self.bits() >> np.uint64(11))) * 2.0**-53

    def below(self, count: int) -> int:
        """A whole number in [0, count)."""
        return int(self.uniform() * count)

    def normal(self) -> float:
        radius = math.sqrt(-2.0 * math.log(1.0 - self.uniform()))
        return radius * math.cos(2.0 * math.pi * self.uniform())


AGENT, WORLD, EVALUATION, EXPLORER = range(4)


def stream(seed: int, purpose: int) -> Stream:
    """One of a seed's unrelated streams."""
    sequence = np.random.SeedSequence(seed, spawn_key=(purpose,))
    return Stream(np.asarray(sequence.generate_state(1, np.uint64), np.uint64))
