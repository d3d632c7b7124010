"""The active features of states, as the cells of the weights that they multiply."""

from typing import Any, NamedTuple

import numpy as np

from qlearn.engine.arrays import Floats, Ints, Records, at, wide
from qlearn.engine.compiler import kernel, part
from qlearn.engine.outlook import ILLEGAL
from qlearn.engine.randomness import scramble

SPAN = np.dtype([("start", "i8"), ("count", "i8")])

_MANY_ACTIONS = 8


@part
class FeatureRows(NamedTuple):
    """A state is a slot here: its number in a model, or its place in a ring of recent states.

    With `per_action`, each pair has a row. Otherwise a state's actions share one row, and action
    `a` has its weights `a` cells further on.
    """

    spans: Records
    cells: Ints
    amounts: Floats
    """Empty if every active feature is 1."""
    known: Floats
    """For each pair: the part of its value that needs no learning, or ILLEGAL."""
    actions: int
    per_action: bool

    def active(self, state: int, action: int) -> tuple[int, int, int]:
        """Where the pair's entries start and stop, and the shift to add to their cells."""
        span = self.spans[at(state * self.actions + action if self.per_action else state)]
        return span["start"], span["start"] + span["count"], 0 if self.per_action else action

    def amount(self, entry: int) -> float:
        return float(self.amounts[at(entry)]) if len(self.amounts) > 0 else 1.0

    def cell(self, entry: int) -> int:
        return wide(self.cells[at(entry)])

    def weigh(self, state: int, action: int, weights: Floats) -> float:
        total = float(self.known[at(state * self.actions + action)])
        if total == ILLEGAL:
            return total
        start, stop, shift = self.active(state, action)
        # Four sums at once, because each addition must wait for the one before it.
        second, third, fourth = 0.0, 0.0, 0.0
        while start + 4 <= stop:
            total += self.term(start, shift, weights)
            second += self.term(start + 1, shift, weights)
            third += self.term(start + 2, shift, weights)
            fourth += self.term(start + 3, shift, weights)
            start += 4
        while start < stop:
            total, start = total + self.term(start, shift, weights), start + 1
        return (total + second) + (third + fourth)

    def weigh_actions(self, state: int, weights: Floats, values: Floats, offset: int) -> None:
        """Write each action's value, from `values[offset]` on."""
        if self.per_action or self.actions < _MANY_ACTIONS:
            for action in range(self.actions):
                values[at(offset + action)] = self.weigh(state, action, weights)
            return
        # A feature's weights lie side by side, so vector instructions take several at once.
        for action in range(self.actions):
            values[at(offset + action)] = self.known[at(state * self.actions + action)]
        start, stop, _ = self.active(state, 0)
        for entry in range(start, stop):
            cell, amount = self.cell(entry), self.amount(entry)
            for action in range(self.actions):
                values[at(offset + action)] += weights[at(cell + action)] * amount

    def term(self, entry: int, shift: int, weights: Floats) -> float:
        weight = float(np.float64(weights[at(shift + self.cell(entry))]))
        return weight * self.amounts[at(entry)] if len(self.amounts) > 0 else weight

    def add_to(self, state: int, action: int, weights: Floats, times: float) -> None:
        """Add the pair's features, so many times, to the weights."""
        start, stop, shift = self.active(state, action)
        if len(self.amounts) == 0:
            for entry in range(start, stop):
                weights[at(shift + self.cell(entry))] += times
        else:
            for entry in range(start, stop):
                weights[at(shift + self.cell(entry))] += times * self.amounts[at(entry)]


@kernel
def weigh_all(rows: FeatureRows, weights: Floats, values: Floats) -> None:
    """Fill in the first states' values, states × actions."""
    for state in range(len(values)):
        rows.weigh_actions(state, weights, values[state], 0)


@kernel
def sign_rows(rows: FeatureRows, signatures: Any) -> None:
    for row in range(len(signatures)):
        span, total = rows.spans[row], np.uint64(0)
        for entry in range(span["start"], span["start"] + span["count"]):
            amount = scramble(np.float64(rows.amount(entry)).view(np.uint64))
            total += scramble(amount + np.uint64(rows.cell(entry)))
        signatures[row] = total
