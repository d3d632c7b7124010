"""The value store in which Q(s, a) is a weighted sum of features."""

from typing import NamedTuple

import numpy as np

from qlearn.engine.addresses import call_at
from qlearn.engine.arrays import Bools, Floats, Ints, at, wide
from qlearn.engine.compiler import inline, part
from qlearn.engine.outlook import ILLEGAL, Outlook
from qlearn.engine.randomness import Stream
from qlearn.engine.rows import FeatureRows

_MEAN, _STALE = 2, -1
_UNVISITED = 2**62


@inline
def outlook_of(cells: Floats, offset: int, actions: int) -> Outlook:
    best, first_best, ties, legal_count, legal_total = ILLEGAL, 0, 0, 0, 0.0
    for action in range(actions):
        value = float(cells[at(offset + action)])
        ties = 1 if value > best else ties + (value == best)
        first_best = action if value > best else first_best
        best = max(best, value)
        legal_count += value > ILLEGAL
        legal_total += value if value > ILLEGAL else 0.0
    return Outlook(cells, offset, actions, best, first_best, ties, legal_count, legal_total)


@part
class Scaling(NamedTuple):
    """Fits a step to the features' scale, so that a step size of 1 at most cancels the error."""

    largest_norm: Floats
    """Of a pair's features, squared. Empty if steps are taken as given."""
    largest_amounts: Floats
    """For each weight, and at least 1. Empty if no feature is ever above 1."""

    def damping(self, cell: int) -> float:
        return float(self.largest_amounts[at(cell)] ** -2) if len(self.largest_amounts) else 1.0

    def factor(self, rows: FeatureRows, state: int, action: int) -> float:
        if len(self.largest_norm) == 0:
            return 1.0
        start, stop, shift = rows.active(state, action)
        norm = float(stop - start)
        if len(rows.amounts) > 0:
            norm = 0.0
            for entry in range(start, stop):
                cell, amount = rows.cell(entry) + shift, rows.amount(entry)
                if len(self.largest_amounts) > 0:
                    self.largest_amounts[at(cell)] = max(
                        self.largest_amounts[at(cell)], abs(amount)
                    )
                norm += amount * amount * self.damping(cell)
        self.largest_norm[0] = max(self.largest_norm[0], norm, 1e-200)
        return float(1.0 / self.largest_norm[0])


@part
class Linear(NamedTuple):
    rows: FeatureRows
    weights: tuple[Floats, Floats]
    """For each side. With one side, they are the same array."""
    sides: int
    visits: tuple[Ints, Ints]
    """Like `weights`; or empty, if nothing depends on them."""
    scaling: Scaling
    views: Floats
    """One state's action values by each side, and by their mean."""
    viewed: Ints
    """The state that each view holds."""
    linker: int
    """The address of a function that writes a new state's rows, or 0."""

    def side_count(self) -> int:
        return self.sides

    def pick_side(self, rng: Stream) -> int:
        return 0 if self.sides == 1 else wide(rng.bits() >> np.uint64(63))

    def view_of(self, state: int, view: int) -> Outlook:
        actions = self.rows.actions
        if self.viewed[at(view)] != state:
            self.viewed[at(view)] = state
            for action in range(actions):
                value = self.value(state, action, view % _MEAN)
                if view == _MEAN:
                    value = 0.5 * (value + self.value(state, action, 1))
                self.views[at(view * actions + action)] = value
        return outlook_of(self.views, view * actions, actions)

    def look(self, state: int) -> Outlook:
        return self.view_of(state, 0 if self.sides == 1 else _MEAN)

    def picker(self, state: int, side: int) -> Outlook:
        return self.view_of(state, side)

    def valuer(self, state: int, side: int) -> Outlook:
        return self.view_of(state, self.sides - 1 - side)

    def value(self, state: int, action: int, side: int) -> float:
        return self.rows.weigh(state, action, self.weights[side])

    def nudge(self, state: int, action: int, side: int, change: float) -> None:
        self.forget_views()
        change *= self.scaling.factor(self.rows, state, action)
        start, stop, shift = self.rows.active(state, action)
        if len(self.scaling.largest_amounts) == 0:
            self.rows.add_to(state, action, self.weights[side], change)
            return
        for entry in range(start, stop):
            self.shift_weight(self.rows.cell(entry) + shift, side, change * self.rows.amount(entry))

    def shift_weight(self, cell: int, side: int, change: float) -> None:
        self.weights[side][at(cell)] += change * self.scaling.damping(cell)

    def forget_views(self) -> None:
        self.viewed[0] = self.viewed[1] = self.viewed[_MEAN] = _STALE

    def restrict(self, state: int, legal: Bools) -> None:
        if self.linker != 0:
            call_at(self.linker, (state,))

    def visit(self, state: int, action: int, side: int) -> None:
        if len(self.visits[0]) > 0:
            start, stop, shift = self.rows.active(state, action)
            for entry in range(start, stop):
                self.visits[side][at(shift + self.rows.cell(entry))] += 1

    def visit_count(self, state: int, action: int, side: int) -> int:
        """That of the pair's least visited feature."""
        fewest = _UNVISITED
        if len(self.visits[0]) > 0:
            start, stop, shift = self.rows.active(state, action)
            for entry in range(start, stop):
                fewest = min(fewest, self.cell_visits(shift + self.rows.cell(entry), side))
        return 0 if fewest == _UNVISITED else fewest

    def cell_visits(self, cell: int, side: int) -> int:
        return int(self.visits[side][at(cell)]) if len(self.visits[0]) > 0 else 0

    def familiarity(self, state: int, state_visits: Ints) -> int:
        total = 0
        for pair in range(self.rows.actions * self.sides):
            action, side = divmod(pair, self.sides)
            if self.rows.known[at(state * self.rows.actions + action)] > ILLEGAL:
                total += self.visit_count(state, action, side)
        return total


def empty_views(actions: int) -> tuple[Floats, Ints]:
    return np.zeros((_MEAN + 1) * actions), np.full(_MEAN + 1, _STALE)
