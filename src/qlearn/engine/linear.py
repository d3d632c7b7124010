"""The value store in which Q(s, a) is a weighted sum of features."""

from typing import NamedTuple

import numpy as np

from qlearn.engine.addresses import call_at
from qlearn.engine.arrays import Bools, Floats, Ints, at, wide
from qlearn.engine.compiler import part
from qlearn.engine.outlook import ILLEGAL, Outlook
from qlearn.engine.randomness import Stream
from qlearn.engine.rows import FeatureRows
from qlearn.engine.table import Ranked, blank_rows

_MEAN, _STALE = 2, -1
_UNVISITED = 2**62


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
    views: Ranked
    """One state's action values by each side, and by their mean."""
    viewed: Ints
    """The state that each side's view holds."""
    linker: int
    """The address of a function that writes a new state's rows, or 0."""

    def side_count(self) -> int:
        return self.sides

    def pick_side(self, rng: Stream) -> int:
        return 0 if self.sides == 1 else wide(rng.bits() >> np.uint64(63))

    def view_of(self, state: int, side: int) -> Outlook:
        views = self.views
        if self.viewed[at(side)] != state:
            self.viewed[at(side)] = state
            self.rows.weigh_actions(state, self.weights[side], views.cells, side * views.actions)
            views.review(side)
        return views.outlook(side)

    def look(self, state: int) -> Outlook:
        views = self.views
        for side in range(self.sides):
            self.view_of(state, side)
        if self.sides == 2:
            for action in range(views.actions):
                mean = 0.5 * (views.read(0, action) + views.read(1, action))
                views.cells[at(_MEAN * views.actions + action)] = mean
            views.review(_MEAN)
        return views.outlook(0 if self.sides == 1 else _MEAN)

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
        self.viewed[0] = self.viewed[1] = _STALE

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


def empty_views(actions: int) -> tuple[Ranked, Ints]:
    return blank_rows(_MEAN + 1, actions), np.full(2, _STALE)
