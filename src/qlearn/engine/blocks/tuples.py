"""N-tuples: a weight for every way to fill a few cells of a board."""

from typing import Any, NamedTuple

from qlearn.engine.arrays import Ints, at
from qlearn.engine.compiler import part
from qlearn.engine.encoding import REFUSED


@part
class TupleBlock(NamedTuple):
    """A placement's feature is its cells read as digits, which is linear in the board."""

    firsts: Ints
    """For each placement, where its table begins."""
    place_values: Ints
    """Cells × placements; 0 where the placement lacks the cell."""
    values: int

    def encode(self, point: Any, features: Any, amounts: Any) -> int:
        cells, placements = self.place_values.shape
        for placement in range(placements):
            features[placement] = self.firsts[at(placement)]
        for cell in range(cells):
            digit = int(point[cell])
            if digit != point[cell] or not 0 <= digit < self.values:
                return REFUSED
            for placement in range(placements):
                features[placement] += digit * self.place_values[at(cell), at(placement)]
        return int(placements)
