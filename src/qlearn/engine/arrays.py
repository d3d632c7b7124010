"""Names for the kinds of array that the engine works on."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from qlearn.engine.compiler import inline

Floats = NDArray[np.float64]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
Records = NDArray[Any]


def any_in_row(mask: Any) -> Bools:
    return np.asarray(mask.any(axis=1))


@inline
def at(index: Any) -> Any:
    """An index known not to be negative, which spares each look-up Python's wrap-around test."""
    return np.uint64(index)


@inline
def wide(number: Any) -> int:
    """A stored integer as an int64, so that compiled code meets one integer type."""
    return int(np.int64(number))
