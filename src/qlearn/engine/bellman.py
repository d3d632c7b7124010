"""Sweeps of the Bellman equation over a sparse model.

Value arrays have one entry more than there are states. It stays 0, and ended episodes lead there.
"""

from typing import NamedTuple

import numpy as np

from qlearn.engine.arrays import Bools, Floats, Ints, at, wide
from qlearn.engine.compiler import inline, kernel, part, vectorised

STOP = -1
"""In place of an action: the state is worth 0, being terminal or free to idle for ever."""

_LONG_ROW = 16


@part
class Model(NamedTuple):
    starts: Ints
    successors: Ints
    probabilities: Floats
    rewards: Floats
    """By pair; −inf where illegal."""
    terminal: Bools
    actions: int
    ascending: bool
    """Whether each row's successors rise strictly, so that a row without gaps needs no look-ups."""

    def expected(self, pair: int, values: Floats) -> float:
        start, stop = self.starts[at(pair)], self.starts[at(pair + 1)]
        if stop - start >= _LONG_ROW:
            return self.expected_of_long_row(wide(start), wide(stop), values)
        total = 0.0
        for entry in range(at(start), at(stop)):
            total += self.probabilities[entry] * values[self.successors[entry]]
        return total

    def expected_of_long_row(self, start: int, stop: int, values: Floats) -> float:
        first = wide(self.successors[start])
        if self.ascending and self.successors[stop - 1] - first == stop - 1 - start:
            return _dot(self.probabilities[start:stop], values[first:])
        return _gathered_dot(self.probabilities[start:stop], self.successors[start:stop], values)

    def settled(self, state: int, pair: int, gamma: float, values: Floats) -> float:
        """The pair's value if it were repeated for as long as it leads back to its own state."""
        total, staying = 0.0, 0.0
        for entry in range(at(self.starts[at(pair)]), at(self.starts[at(pair + 1)])):
            successor, chance = self.successors[entry], self.probabilities[entry]
            total += chance * values[successor]
            staying += chance if successor == state else 0.0
        value = float(self.rewards[at(pair)] + gamma * total)
        if staying > 0.0:
            # Without a discount a pure loop would divide by 0, and nearly one magnifies rounding.
            leaving = 1.0 - gamma * staying if gamma < 1.0 else max(1.0 - staying, 0.25)
            value = values[at(state)] + (value - values[at(state)]) / leaving
        return value


@vectorised
def _dot(chances: Floats, values: Floats) -> float:
    total = 0.0
    for entry in range(len(chances)):
        total += chances[entry] * values[entry]
    return total


@vectorised
def _gathered_dot(chances: Floats, successors: Ints, values: Floats) -> float:
    total = 0.0
    for entry in range(len(chances)):
        total += chances[entry] * values[successors[entry]]
    return total


@kernel
def back_up(
    first: int,
    stop: int,
    model: Model,
    gamma: float,
    values: Floats,
    q: Floats,
    new: Floats,
    choices: Ints,
) -> tuple[float, float]:
    """One sweep of Q-value iteration over some states. Returns the least and greatest change.

    `q` may be empty, if it is not wanted.
    """
    least, greatest = np.inf, -np.inf
    for state in range(first, stop):
        best, choice = -np.inf, 0
        ended = model.terminal[at(state)]
        for action in range(model.actions):
            pair = state * model.actions + action
            value = model.rewards[at(pair)]
            if value > -np.inf and not ended:
                value += gamma * model.expected(pair, values)
            if len(q) > 0:
                q[at(pair)] = value
            choice = action if value > best else choice
            best = max(best, value)
        new[at(state)], choices[at(state)] = best, choice
        change = best - values[at(state)]
        least, greatest = min(least, change), max(greatest, change)
    return least, greatest


@kernel
def follow(
    first: int, stop: int, chain: Model, gamma: float, values: Floats, new: Floats
) -> tuple[float, float]:
    """The same sweep for a model with one action."""
    least, greatest = np.inf, -np.inf
    for state in range(first, stop):
        value = chain.rewards[at(state)] + gamma * chain.expected(state, values)
        new[at(state)] = value
        change = value - values[at(state)]
        least, greatest = min(least, change), max(greatest, change)
    return least, greatest


@kernel
def lay_out_chain(model: Model, order: Ints, choices: Ints, starts: Ints) -> None:
    """Where each chosen row will start when they stand together, in `order`."""
    total = 0
    for place in range(len(order)):
        state = order[place]
        starts[place] = total
        if choices[state] != STOP and not model.terminal[state]:
            pair = state * model.actions + choices[state]
            total += wide(model.starts[at(pair + 1)]) - wide(model.starts[at(pair)])
    starts[len(order)] = total


@inline
def _copy_row(model: Model, pair: int, chain: Model, place: int) -> None:
    start, source = wide(chain.starts[place]), wide(model.starts[pair])
    width = wide(chain.starts[place + 1]) - start
    chain.rewards[place] = model.rewards[pair] if width > 0 else 0.0
    for column in range(width):
        chain.successors[at(start + column)] = model.successors[at(source + column)]
        chain.probabilities[at(start + column)] = model.probabilities[at(source + column)]


@kernel
def fill_chain(
    first: int, stop: int, model: Model, order: Ints, choices: Ints, chain: Model
) -> None:
    for place in range(first, stop):
        state = order[place]
        _copy_row(model, state * model.actions + choices[state], chain, place)


@kernel
def improve_in_place(
    model: Model, gamma: float, order: Ints, values: Floats, choices: Ints, slack: float
) -> tuple[float, int]:
    """A Gauss-Seidel sweep. A state keeps its action unless another is better by `slack`.

    Returns the largest change in value, and how many actions changed.
    """
    largest, switched = 0.0, 0
    for state in order:
        if model.terminal[state]:
            continue
        held = wide(choices[state])
        held_value, best, choice = 0.0, -np.inf, 0
        for action in range(model.actions):
            pair = state * model.actions + action
            if model.rewards[at(pair)] > -np.inf:
                value = model.settled(wide(state), pair, gamma, values)
                held_value = value if action == held else held_value
                choice = action if value > best else choice
                best = max(best, value)
        better = best > held_value + slack
        switched += better
        choices[state] = choice if better else held
        value = best if better else held_value
        largest = max(largest, abs(value - values[state]))
        values[state] = value
    return largest, switched


@kernel
def follow_in_place(chain: Model, gamma: float, order: Ints, values: Floats) -> float:
    """A Gauss-Seidel sweep of a chain that was laid out in `order`. Returns the largest change."""
    largest = 0.0
    for place in range(len(order)):
        state = order[place]
        value = chain.settled(wide(state), place, gamma, values)
        largest = max(largest, abs(value - values[state]))
        values[state] = value
    return largest


@kernel
def first_within(
    first: int, stop: int, q: Floats, values: Floats, tie: float, choices: Ints
) -> None:
    for state in range(first, stop):
        choice = 0
        for action in range(q.shape[1] - 1, -1, -1):
            choice = action if q[at(state), at(action)] >= values[at(state)] - tie else choice
        choices[state] = choice


@kernel
def patch_chain(model: Model, switched: Ints, choices: Ints, chain: Model) -> bool:
    """Put the `switched` states' new rows in place of their old ones. False if one does not fit."""
    for state in switched:
        pair = state * model.actions + choices[state]
        width = wide(chain.starts[state + 1]) - wide(chain.starts[state])
        if width != wide(model.starts[pair + 1]) - wide(model.starts[pair]):
            return False
        _copy_row(model, pair, chain, state)
    return True
