"""Features that vary smoothly with the point, and are nearly all active."""

import math
from typing import Any, NamedTuple

from qlearn.engine.arrays import Floats, Ints, at
from qlearn.engine.blocks.frame import Frame
from qlearn.engine.compiler import inline, part


@inline
def _all_active(features: Any, count: int) -> int:
    for feature in range(count):
        features[feature] = feature
    return count


@part
class FourierBlock(NamedTuple):
    """cos(π c·x) for every c of whole numbers up to `order`; the first axis counts fastest."""

    frame: Frame
    order: int
    sines: Floats

    def encode(self, point: Any, features: Any, amounts: Any) -> int:
        amounts[0], self.sines[0], count = 1.0, 0.0, 1
        for axis in range(len(self.frame.axes)):
            angle = math.pi * self.frame.clipped(point, axis)
            cosine, sine = math.cos(angle), math.sin(angle)
            # Adding an angle is a rotation, which costs far less than a cosine.
            for earlier in range(count * self.order):
                along, across = amounts[earlier], self.sines[at(earlier)]
                amounts[earlier + count] = along * cosine - across * sine
                self.sines[at(earlier + count)] = along * sine + across * cosine
            count *= self.order + 1
        return _all_active(features, count)


@part
class PolynomialBlock(NamedTuple):
    """After the constant, each term is an earlier one times one axis, scaled to ±1."""

    frame: Frame
    earlier: Ints
    factors: Ints

    def encode(self, point: Any, features: Any, amounts: Any) -> int:
        amounts[0] = 1.0
        for term in range(1, len(self.earlier)):
            factor = 2.0 * self.frame.scaled(point, self.factors[at(term)]) - 1.0
            amounts[term] = amounts[self.earlier[at(term)]] * factor
        return _all_active(features, len(self.earlier))


@part
class RadialBlock(NamedTuple):
    """A constant, and a Gaussian around each centre."""

    frame: Frame
    centres: Floats
    widths: Floats
    scratch: Floats

    def encode(self, point: Any, features: Any, amounts: Any) -> int:
        centres, axes = self.centres.shape
        for axis in range(axes):
            self.scratch[at(axis)] = self.frame.scaled(point, axis)
        amounts[0] = 1.0
        for centre in range(centres):
            distance = 0.0
            for axis in range(axes):
                gap = self.scratch[at(axis)] - self.centres[at(centre), at(axis)]
                distance += (gap / self.widths[at(axis)]) ** 2
            amounts[centre + 1] = math.exp(-0.5 * distance)
        return _all_active(features, centres + 1)
