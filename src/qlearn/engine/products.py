"""The product of two sparse matrices, where the result is dense."""

from typing import NamedTuple

from qlearn.engine.arrays import Floats, Ints, at
from qlearn.engine.compiler import kernel


class SparseRows(NamedTuple):
    starts: Ints
    columns: Ints
    amounts: Floats


@kernel
def add_product(
    first: int, last: int, left: SparseRows, right: SparseRows, times: float, total: Floats
) -> None:
    """Add `times` · left · right to these rows of `total`. Each stays in the cache while it
    fills."""
    for row in range(first, last):
        for outer in range(left.starts[row], left.starts[row + 1]):
            middle, factor = at(left.columns[at(outer)]), times * left.amounts[at(outer)]
            for inner in range(right.starts[middle], right.starts[middle + at(1)]):
                total[at(row), at(right.columns[at(inner)])] += factor * right.amounts[at(inner)]
