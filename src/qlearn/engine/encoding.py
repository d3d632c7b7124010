"""Turning a state into its row of features.

The user's code comes first, in Python or compiled: it says which actions are legal, writes the
state (or each afterstate) as a point, and enters the user's own features. Then each built-in block
adds its features of that point. Blocks are called by address, so the loop is the same for all.
"""

import functools
import math
from typing import Any, NamedTuple

import numpy as np
from numba.core import types

from qlearn.engine.addresses import Packed, address_in, call_at, pointer_at, prefetch, unpack
from qlearn.engine.arrays import Floats, Ints, Records, at, wide
from qlearn.engine.compiler import address_of, kernel, part
from qlearn.engine.outlook import ILLEGAL
from qlearn.engine.rows import FeatureRows

REFUSED = -1
"""From a block, in place of its number of entries: it has no features for this point."""

BLOCK = np.dtype([("function", "i8"), ("settings", "i8"), ("first", "i8"), ("binary", "i8")])


@functools.partial(kernel, addressable=True)
def _encode(settings: int, kind: Any, point: int, features: int, amounts: int) -> Any:
    return unpack(settings, kind).encode(
        pointer_at(point, np.float64),
        pointer_at(features, np.int32),
        pointer_at(amounts, np.float64),
    )


def function_of(block: Packed) -> int:
    """The address of the block's `encode(point, features, amounts) -> count`."""
    whole = types.int64
    return address_of(_encode, whole, block.kind, whole, whole, whole)


@part
class Encoder(NamedTuple):
    rows: FeatureRows
    points: Floats
    """One for each action if the features are of afterstates, and otherwise one."""
    blocks: Records
    of_afterstates: bool
    far_weights: Ints
    """The address of single-precision weights that are too many for the cache, or 0."""

    def clear_row(self, state: int) -> None:
        """For a state whose actions are all legal and share one row."""
        self.rows.spans[at(state)]["count"] = 0

    def finish(self, state: int) -> bool:
        """Add the blocks' features. False if one of them refused."""
        rows, accepted = self.rows, True
        for action in range(rows.actions if rows.per_action else 1):
            pair = state * rows.actions + action
            if not rows.per_action or rows.known[at(pair)] > ILLEGAL:
                accepted &= self.extend(pair if rows.per_action else state, action)
        return accepted

    def extend(self, row: int, action: int) -> bool:
        rows, span = self.rows, self.rows.spans[at(row)]
        point = address_in(self.points, action * self.points.shape[1] * self.of_afterstates)
        # A feature of the state has a weight for each action, side by side.
        stride, shift = (1, 0) if self.of_afterstates else (rows.actions, action)
        for block in self.blocks:
            start = wide(span["start"] + span["count"])
            places = point, address_in(rows.cells, start), address_in(rows.amounts, start)
            count = call_at(block["function"], (block["settings"], 0, *places))
            if count == REFUSED:
                return False
            first = block["first"] + shift
            for entry in range(start, start + count * (first != 0 or stride != 1)):
                rows.cells[at(entry)] = first + rows.cell(entry) * stride
            far_weights = wide(self.far_weights[0])
            for entry in range(start, start + count * (far_weights != 0)):
                prefetch(far_weights + 4 * rows.cell(entry))
            if block["binary"] and len(rows.amounts) > 0:
                for entry in range(start, start + count):
                    rows.amounts[at(entry)] = 1.0
            span["count"] += count
        return True

    def points_are_finite(self) -> bool:
        total = 0.0
        for number in self.points.flat:
            total += number * 0.0
        return not math.isnan(total)


@kernel
def finish_at(address: int, kind: Any, state: int, afresh: bool) -> Any:
    """For Python, which has written the points. `afresh` if that is all that it wrote."""
    encoder = unpack(address, kind)
    if afresh:
        encoder.clear_row(state)
    return encoder.points_are_finite() and encoder.finish(state)


@kernel
def encode_points(encoder: Encoder, points: Floats) -> int:
    """Point `n` goes into slot `n`. Returns how many were accepted before one was refused."""
    for state in range(len(points)):
        for place in range(points.shape[1]):
            encoder.points[0, place] = points[state, place]
        encoder.clear_row(state)
        if not encoder.finish(state):
            return state
    return len(points)
