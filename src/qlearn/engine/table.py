"""Value stores with one number for each pair of state and action."""

from typing import NamedTuple

import numpy as np

from qlearn.engine.arrays import Bools, Floats, Ints, Records, at, wide
from qlearn.engine.compiler import kernel, part
from qlearn.engine.outlook import ILLEGAL, Outlook
from qlearn.engine.randomness import Stream

RANKING = np.dtype(
    [
        ("best", "f8"),
        ("rival", "f8"),  # no action but `first_best` is worth more than this
        ("legal_total", "f8"),
        ("first_best", "u2"),
        ("ties", "u2"),
        ("legal_count", "u2"),
    ],
    align=True,
)
MAX_ACTIONS = 2**16 - 1


@part
class Ranked(NamedTuple):
    """Action values that keep each state's best at hand: most writes leave the ranking alone."""

    cells: Floats
    rankings: Records
    actions: int

    def outlook(self, state: int) -> Outlook:
        ranking = self.rankings[at(state)]
        return Outlook(
            self.cells,
            state * self.actions,
            self.actions,
            ranking["best"],
            wide(ranking["first_best"]),
            wide(ranking["ties"]),
            wide(ranking["legal_count"]),
            ranking["legal_total"],
        )

    def read(self, state: int, action: int) -> float:
        return float(self.cells[at(state * self.actions + action)])

    def write(self, state: int, action: int, value: float) -> None:
        old = self.read(state, action)
        self.cells[at(state * self.actions + action)] = value
        ranking = self.rankings[at(state)]
        ranking["legal_total"] += value - old
        if action == ranking["first_best"] and min(old, value) > ranking["rival"]:
            ranking["best"] = value
        elif max(old, value) < ranking["best"]:
            ranking["rival"] = max(ranking["rival"], value)
        elif value != old:
            self.rank(state)

    def rank(self, state: int) -> None:
        best, rival, first_best, ties = ILLEGAL, ILLEGAL, 0, 0
        for action in range(self.actions):
            value = self.read(state, action)
            ties = 1 if value > best else ties + (value == best)
            first_best = action if value > best else first_best
            rival = max(rival, min(best, value))
            best = max(best, value)
        ranking = self.rankings[at(state)]
        ranking["best"], ranking["rival"] = best, rival
        ranking["first_best"], ranking["ties"] = first_best, ties

    def review(self, state: int) -> None:
        """Work out the state's summary afresh, after its cells were set directly."""
        count, total = 0, 0.0
        for action in range(self.actions):
            if self.read(state, action) > ILLEGAL:
                count += 1
                total += self.read(state, action)
        ranking = self.rankings[at(state)]
        ranking["legal_count"], ranking["legal_total"] = count, total
        self.rank(state)

    def restrict(self, state: int, legal: Bools) -> None:
        for action in range(self.actions):
            if not legal[action]:
                self.cells[state * self.actions + action] = ILLEGAL
        self.review(state)


def blank_rows(count: int, actions: int) -> Ranked:
    return Ranked(np.zeros(count * actions), np.zeros(count, RANKING), actions)


@kernel
def review_all(values: Ranked) -> None:
    for state in range(len(values.rankings)):
        values.review(state)


@part
class Table(NamedTuple):
    estimate: Ranked
    visits: Ints

    def side_count(self) -> int:
        return 1

    def pick_side(self, rng: Stream) -> int:
        return 0

    def look(self, state: int) -> Outlook:
        return self.estimate.outlook(state)

    def picker(self, state: int, side: int) -> Outlook:
        return self.estimate.outlook(state)

    def valuer(self, state: int, side: int) -> Outlook:
        return self.estimate.outlook(state)

    def value(self, state: int, action: int, side: int) -> float:
        return self.estimate.read(state, action)

    def nudge(self, state: int, action: int, side: int, change: float) -> None:
        self.estimate.write(state, action, self.estimate.read(state, action) + change)

    def restrict(self, state: int, legal: Bools) -> None:
        self.estimate.restrict(state, legal)

    def visit(self, state: int, action: int, side: int) -> None:
        self.visits[at(state * self.estimate.actions + action)] += 1

    def visit_count(self, state: int, action: int, side: int) -> int:
        return int(self.visits[at(state * self.estimate.actions + action)])

    def familiarity(self, state: int, state_visits: Ints) -> int:
        return int(state_visits[at(state)])


@part
class DoubleTable(NamedTuple):
    """Two estimates, kept as rows 2s and 2s + 1 of one table. The agent acts on their mean."""

    sides: Table
    mean: Ranked

    def side_count(self) -> int:
        return 2

    def pick_side(self, rng: Stream) -> int:
        return wide(rng.bits() >> np.uint64(63))

    def look(self, state: int) -> Outlook:
        return self.mean.outlook(state)

    def picker(self, state: int, side: int) -> Outlook:
        return self.sides.look(2 * state + side)

    def valuer(self, state: int, side: int) -> Outlook:
        return self.sides.look(2 * state + 1 - side)

    def value(self, state: int, action: int, side: int) -> float:
        return self.sides.value(2 * state + side, action, 0)

    def nudge(self, state: int, action: int, side: int, change: float) -> None:
        self.sides.nudge(2 * state + side, action, 0, change)
        total = self.value(state, action, side) + self.value(state, action, 1 - side)
        self.mean.write(state, action, 0.5 * total)

    def restrict(self, state: int, legal: Bools) -> None:
        for side in range(2):
            self.sides.restrict(2 * state + side, legal)
        self.mean.restrict(state, legal)

    def visit(self, state: int, action: int, side: int) -> None:
        self.sides.visit(2 * state + side, action, 0)

    def visit_count(self, state: int, action: int, side: int) -> int:
        return self.sides.visit_count(2 * state + side, action, 0)

    def familiarity(self, state: int, state_visits: Ints) -> int:
        return self.sides.familiarity(state, state_visits)
