"""A user's compiled simulator as a world, with a hash table that numbers its states.

The simulator is called through an address, so no type of the user's enters a cached kernel. It
reads and writes a state as a row of 64-bit words, and reports a failure by its result.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from qlearn.engine.addresses import address_in, call_at
from qlearn.engine.arrays import Bools, Floats, Ints, at, wide
from qlearn.engine.compiler import inline, kernel, part
from qlearn.engine.episodes import FAILED
from qlearn.engine.randomness import scramble

RESET, STEP, LEGAL = range(3)
RAISED, NO, YES = range(3)
"""The simulator's results. YES and NO answer "terminated?" after STEP, and "legal?" after LEGAL."""

GENERATOR_WORDS = 5
"""NumPy's SFC64 keeps four words of state, and one for a spare half of a number."""


@inline
def reseed_generator(words: NDArray[np.uint64], seed: int) -> None:
    for place in range(3):
        words[place] = scramble(
            np.uint64(seed) + np.uint64(place + 1) * np.uint64(0x9E3779B97F4A7C15)
        )
    words[3], words[4] = 1, 0


@part
class Caller(NamedTuple):
    """The simulator's function takes a request, an action, and the addresses of the state, the
    next state, the reward and the generator."""

    function: int
    generator: int
    generator_words: NDArray[np.uint64]
    reward: Floats

    def ask(self, request: int, action: int, row: int, new_row: int) -> int:
        reward = address_in(self.reward, 0)
        return int(call_at(self.function, (request, action, row, new_row, reward, self.generator)))

    def reseed(self, seed: int) -> None:
        reseed_generator(self.generator_words, seed)


@part
class SimulatorWorld(NamedTuple):
    caller: Caller
    width: int
    keys: Ints
    """The states met so far, `width` words each. The row after them receives the next state."""
    met: Ints
    buckets: Ints
    """Each holds a state's number + 1, or 0. Their number is a power of two."""
    legal: Bools
    has_legal: bool

    def request(self, kind: int, state: int, action: int) -> int:
        row, new_row = state * self.width, self.met[0] * self.width
        return self.caller.ask(
            kind, action, address_in(self.keys, row), address_in(self.keys, new_row)
        )

    def reseed(self, seed: int) -> None:
        self.caller.reseed(seed)

    def reset(self) -> int:
        return FAILED if self.request(RESET, 0, 0) == RAISED else self.number_new_row()

    def step(self, state: int, action: int) -> tuple[int, float, bool, bool]:
        result = self.request(STEP, state, action)
        next_state = self.number_new_row() if result == NO else FAILED if result == RAISED else 0
        return next_state, self.caller.reward[0], result == YES, False

    def number_new_row(self) -> int:
        """The number of the state in the row after those met, which is kept if it is new."""
        new = wide(self.met[0])
        digest = np.uint64(0)
        for place in range(self.width):
            word = np.uint64(self.keys[at(new * self.width + place)])
            # One multiplication a word is all there is time for. The shift brings a float's bits
            # down.
            digest = (digest + (word ^ (word >> np.uint64(32)))) * np.uint64(0x9E3779B97F4A7C15)
        last = len(self.buckets) - 1
        bucket = wide(digest >> np.uint64(32)) & last
        while self.buckets[at(bucket)] != 0:
            known = wide(self.buckets[at(bucket)]) - 1
            if self.same_rows(known, new):
                return known
            bucket = (bucket + 1) & last
        if self.has_legal and not self.find_legal(new):
            return FAILED
        self.buckets[bucket] = self.met[0] = new + 1
        return new

    def same_rows(self, one: int, other: int) -> bool:
        for place in range(self.width):
            if self.keys[at(one * self.width + place)] != self.keys[at(other * self.width + place)]:
                return False
        return True

    def find_legal(self, state: int) -> bool:
        found = False
        for action in range(self.legal.shape[1]):
            result = self.request(LEGAL, state, action)
            if result == RAISED:
                return False
            self.legal[state, action] = result == YES
            found |= result == YES
        return found


@kernel
def renumber(world: SimulatorWorld, states: int) -> bool:
    """Enter the first rows of keys into empty buckets. False if one cannot be."""
    world.met[0] = 0
    for state in range(states):  # noqa: SIM110
        if world.number_new_row() != state:
            return False
    return True
