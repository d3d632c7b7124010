"""A setting that depends on a counter, tabulated because `pow` and `exp` cost a whole step.

The knots are the floats with KNOT_BITS bits of mantissa, so a counter's own bit pattern finds
its knot. Counters below 2,048 fall on a knot; later ones are interpolated.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from qlearn.engine.arrays import Floats, at
from qlearn.engine.compiler import part

CONSTANT, BY_STEP, BY_EPISODE, BY_VISIT = range(4)

KNOT_BITS = 10
LAST_COUNT = 2**44
_DROPPED_BITS = 52 - KNOT_BITS
_BITS_OF_ONE = 1023 << 52


@part
class Schedule(NamedTuple):
    clock: int
    final: float
    last_count: int
    knots: Floats

    def current(self, steps: int, episodes: int, visits: int) -> float:
        if self.clock == CONSTANT:
            return self.final
        count = visits if self.clock == BY_VISIT else steps if self.clock == BY_STEP else episodes
        if count >= self.last_count:
            return self.final
        position = np.float64(count + 1).view(np.int64) - _BITS_OF_ONE
        knot = position >> _DROPPED_BITS
        fraction = (position & (2**_DROPPED_BITS - 1)) * 2.0**-_DROPPED_BITS
        below, above = self.knots[at(knot)], self.knots[at(knot + 1)]
        return float(below + fraction * (above - below))


def constant(value: float) -> Schedule:
    return Schedule(CONSTANT, float(value), 0, np.zeros(0))


def tabulate(
    curve: Callable[[Floats], Floats], clock: int, last_count: int = LAST_COUNT, final: float = 0.0
) -> Schedule:
    """The schedule that follows `curve` from count 0, and is `final` from `last_count` on."""
    last_knot = (np.float64(last_count).view(np.int64) - _BITS_OF_ONE >> _DROPPED_BITS) + 1
    positions = np.arange(last_knot + 1, dtype=np.int64)
    knots = curve(((positions << _DROPPED_BITS) + _BITS_OF_ONE).view(np.float64) - 1.0)
    return Schedule(clock, final, last_count, knots)
