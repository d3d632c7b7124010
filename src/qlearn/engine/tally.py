"""Counting a log's rows by outcome, in one pass."""

import numpy as np

from qlearn.engine.arrays import Bools, Floats, Ints, at
from qlearn.engine.compiler import kernel
from qlearn.engine.randomness import Stream


@kernel
def outcome_keys(
    first: int,
    stop: int,
    state: Ints,
    action: Ints,
    next_state: Ints,
    terminated: Bools,
    states: int,
    actions: int,
    keys: Ints,
) -> None:
    """A number for each row's pair and successor. The last state stands for a negative next state,
    and the one past it for the end."""
    for row in range(first, stop):
        successor = (
            states if terminated[row] else states - 1 if next_state[row] < 0 else next_state[row]
        )
        keys[row] = (state[row] * actions + action[row]) * (states + 1) + successor


@kernel
def tally(cells: Ints, held_out: Bools, rewards: Floats, sums: Floats) -> None:
    """`sums[half, cell]` becomes the count, the rewards' mean, and their scatter about it
    (Welford)."""
    for row in range(len(cells)):
        half, cell = at(held_out[row]), at(cells[row])
        sums[half, cell, 0] += 1.0
        surprise = rewards[row] - sums[half, cell, 1]
        sums[half, cell, 1] += surprise / sums[half, cell, 0]
        sums[half, cell, 2] += surprise * (rewards[row] - sums[half, cell, 1])


@kernel
def deal(pairs: Ints, waiting: Ints, rng: Stream, held_out: Bools) -> None:
    """Of every two rows of a pair, hold out one at random. `waiting` begins at −1 for each pair."""
    for row in range(len(pairs)):
        pair = at(pairs[row])
        if waiting[pair] < 0:
            held_out[row] = rng.bits() >> np.uint64(63)
            waiting[pair] = not held_out[row]
        else:
            held_out[row], waiting[pair] = waiting[pair], -1
