"""The parts of a point that a block reads, each scaled to lie between 0 and 1."""

import math
from typing import Any, NamedTuple

import numpy as np

from qlearn.engine.arrays import Records, at
from qlearn.engine.compiler import part

AXIS = np.dtype([("part", "i8"), ("low", "f8"), ("per_unit", "f8"), ("open", "i8")])


@part
class Frame(NamedTuple):
    axes: Records

    def scaled(self, point: Any, axis: int) -> float:
        """0 at the low bound and 1 at the high one. An open axis is squashed so that all of it
        fits."""
        own = self.axes[at(axis)]
        share = (point[own["part"]] - own["low"]) * own["per_unit"]
        if own["open"]:
            share = 0.5 + (share - 0.5) / math.sqrt(1.0 + min((2.0 * share - 1.0) ** 2, 1e300))
        return float(share)

    def clipped(self, point: Any, axis: int) -> float:
        share = self.scaled(point, axis)
        return min(share, 1.0 - 2.0**-30) if share > 0.0 else 0.0
