"""N-tuples: a weight for every way to fill a few cells of a board."""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from qlearn.engine.addresses import address_in, pointer_at
from qlearn.engine.arrays import Ints, at
from qlearn.engine.compiler import part
from qlearn.engine.encoding import REFUSED

LANES = 32


@intrinsic
def _combine(
    typing_context: Any, table: Any, digits: Any, count: Any, totals: Any, place: Any
) -> Any:
    """Sum a table's rows of LANES 32-bit numbers, each times its digit, into a row of `totals`. The
    compiler would keep the sum in memory, which is several times slower than in registers."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        number = ir.IntType(32)
        row = ir.VectorType(number, LANES)
        rows = builder.inttoptr(arguments[0], row.as_pointer())
        factors = builder.inttoptr(arguments[1], number.as_pointer())
        running = cgutils.alloca_once_value(builder, row(None))
        with cgutils.for_range(builder, arguments[2]) as loop:
            digit = builder.load(builder.gep(factors, [loop.index]))
            spread = builder.shuffle_vector(
                builder.insert_element(row(None), digit, number(0)), row(None), row(None)
            )
            term = builder.mul(spread, builder.load(builder.gep(rows, [loop.index]), align=4))
            builder.store(builder.add(builder.load(running), term), running)
        total = builder.gep(builder.bitcast(arguments[3], row.as_pointer()), [arguments[4]])
        builder.store(builder.load(running), total, align=4)
        return context.get_dummy_value()

    return types.none(types.int64, types.int64, types.int64, totals, types.int64), generate


@part
class TupleBlock(NamedTuple):
    """A placement's feature is its cells read as digits, which is linear in the board."""

    place_values: Ints
    """Groups × cells × LANES placements. A last cell, always 1, adds where each table begins."""
    placements: int
    codes: Ints
    """The digit that stands for each value of a cell."""
    digits: Ints
    remainder: Ints
    """Room for a last group that is not full."""

    def encode(self, point: Any, features: Any, amounts: Any) -> int:
        groups, count, _ = self.place_values.shape
        valid, digits, largest = True, address_in(self.digits, 0), len(self.codes) - 1.0
        for cell in range(count - 1):
            self.digits[at(cell)] = value = np.int32(min(max(0.0, point[cell]), largest))
            valid &= np.float64(value) == point[cell]
        for cell in range(count - 1):  # apart, so that the loop above can use vector instructions
            self.digits[at(cell)] = self.codes[np.uint32(self.digits[at(cell)])]
        for group in range(groups):
            table, done = address_in(self.place_values, group * count * LANES), group * LANES
            if done + LANES <= self.placements:
                _combine(table, digits, count, features, group)
            else:
                _combine(
                    table, digits, count, pointer_at(address_in(self.remainder, 0), np.int32), 0
                )
                for placement in range(done, self.placements):
                    features[placement] = self.remainder[at(placement - done)]
        return self.placements if valid else REFUSED
