"""A table problem as a sampler. Walker's alias method makes every row cost the same to draw
from."""

from typing import NamedTuple

import numpy as np

from qlearn.engine.arrays import Bools, Floats, Ints, Records, at, wide
from qlearn.engine.compiler import inline, kernel, part
from qlearn.engine.randomness import Stream

SLOT = np.dtype(
    [("reward", "f8"), ("next_state", "i4"), ("terminated", "?"), ("keep", "u4"), ("alias", "u4")],
    align=True,
)
"""One outcome. A draw that lands here stays with chance `keep` / 2³², or else goes to `alias`."""


@part
class Rows(NamedTuple):
    starts: Ints
    slots: Records

    def draw(self, row: int, rng: Stream) -> np.void:
        start = wide(self.starts[at(row)])
        width = wide(self.starts[at(row + 1)]) - start
        if width > 1:
            bits = rng.bits()
            column = wide(((bits >> np.uint64(32)) * np.uint64(width)) >> np.uint64(32))
            slot = self.slots[at(start + column)]
            alias = wide(slot["alias"])
            start += column if np.uint32(bits) < slot["keep"] else alias
        outcome: np.void = self.slots[at(start)]
        return outcome


class Outcomes(NamedTuple):
    """Each has an entry for every outcome; but `rewards` may have one for every row."""

    probabilities: Floats
    next_states: Ints
    rewards: Floats
    terminated: Bools
    rewards_by_row: bool


@kernel
def fill_rows(
    first: int, stop: int, rows: Rows, given: Outcomes, mass: Floats, stack: Ints
) -> None:
    """`mass` and `stack` are scratch space for the widest row."""
    for row in range(first, stop):
        start, end = wide(rows.starts[row]), wide(rows.starts[row + 1])
        for entry in range(start, end):
            slot = rows.slots[at(entry)]
            slot["next_state"], slot["terminated"] = (
                given.next_states[entry],
                given.terminated[entry],
            )
            slot["reward"] = given.rewards[row if given.rewards_by_row else entry]
            mass[entry - start] = given.probabilities[entry] * (end - start)
        _link_aliases(rows.slots[start:end], mass, stack)


@inline
def _link_aliases(slots: Records, mass: Floats, stack: Ints) -> None:
    """Fill in a row's `keep` and `alias` by Vose's method. Its `mass` averages 1."""
    light, heavy = 0, len(slots)  # light columns stack up from the left, heavy ones from the right
    for column in range(len(slots)):
        slots[column]["alias"] = column
        if mass[column] < 1.0:
            stack[light] = column
            light += 1
        else:
            heavy -= 1
            stack[heavy] = column
    while light > 0 and heavy < len(slots):
        light -= 1
        taker, giver = stack[light], stack[heavy]
        slots[taker]["keep"], slots[taker]["alias"] = max(mass[taker], 0.0) * 2.0**32, giver
        mass[giver] -= 1.0 - mass[taker]
        if mass[giver] < 1.0:
            heavy += 1
            stack[light] = giver
            light += 1


@part
class TableWorld(NamedTuple):
    """Row `state * actions + action` holds that pair's outcomes, and `beginnings` the starts."""

    rows: Rows
    beginnings: Rows
    actions: int
    reward_noise: Floats
    """Each pair's standard deviation, or empty."""
    rng: Stream

    def reseed(self, seed: int) -> None:
        self.rng.word[0] = seed

    def reset(self) -> int:
        return wide(self.beginnings.draw(0, self.rng)["next_state"])

    def step(self, state: int, action: int) -> tuple[int, float, bool, bool]:
        pair = state * self.actions + action
        outcome = self.rows.draw(pair, self.rng)
        reward = outcome["reward"]
        if len(self.reward_noise) > 0:
            reward += self.reward_noise[at(pair)] * self.rng.normal()
        return wide(outcome["next_state"]), reward, outcome["terminated"], False
