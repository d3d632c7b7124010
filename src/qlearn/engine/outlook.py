"""One state's action values, as exploration and targets see them whatever store they come from."""

from typing import NamedTuple

import numpy as np

from qlearn.engine.arrays import Floats, at
from qlearn.engine.compiler import part

ILLEGAL = -np.inf
"""The value of an illegal action. It is never the maximum, so a maximum needs no mask."""

NO_ACTION = -1


@part
class Outlook(NamedTuple):
    cells: Floats
    offset: int
    actions: int
    best: float
    first_best: int
    ties: int
    legal_count: int
    legal_total: float

    def of(self, action: int) -> float:
        return float(self.cells[at(self.offset + action)])

    def nth_legal(self, n: int) -> int:
        if self.legal_count == self.actions:
            return n
        chosen = 0
        for action in range(self.actions):  # counts, where a branch would be unpredictable
            n -= self.of(action) > ILLEGAL
            chosen += n >= 0
        return chosen

    def nth_best(self, n: int) -> int:
        chosen = 0
        for action in range(self.actions):
            n -= self.of(action) == self.best
            chosen += n >= 0
        return chosen
