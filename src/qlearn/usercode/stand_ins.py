"""What compiled code calls in place of functions that Numba gives another meaning, or fewer
checks."""

import math
import operator
import sys
from typing import Any

import numpy as np
from numba.core import types

from qlearn.usercode import draws
from qlearn.usercode.arithmetic import (
    EXACT,
    OPERATORS,
    by_types,
    is_absent,
    is_whole,
    real_power,
    require,
    stand_in,
)

_add, _floor_divide, _modulo = (
    OPERATORS[x] for x in (operator.add, operator.floordiv, operator.mod)
)
_LONGEST_RANGE = 2**62


def _to_whole(plain: Any) -> Any:
    def select(x: Any) -> Any:
        if is_whole(x):
            return lambda x: np.int64(x)
        return lambda x: (require(-EXACT < x < EXACT), np.int64(plain(np.float64(x))))[1]

    return by_types(select)


_round_to_whole = _to_whole(np.rint)


@by_types
def _round(x: Any, ndigits: Any = None) -> Any:
    def to_digits(x: Any, ndigits: Any = None) -> Any:
        scaled = x * 10.0**ndigits
        # Python rounds the exact decimal, which differs from this only near a half.
        require(0 <= ndigits <= 15 and abs(scaled) < 1e9 and abs(scaled % 1 - 0.5) > 1e-6)
        return np.rint(scaled) / 10.0**ndigits

    if is_absent(ndigits):
        return lambda x, ndigits=None: _round_to_whole(x)
    if is_whole(x):
        return lambda x, ndigits=None: (require(ndigits >= 0), np.int64(x))[1]
    return to_digits


def _finite(plain: Any) -> Any:
    """`math` raises where C gives NaN or infinity."""

    def checked(x: Any) -> Any:
        result = plain(np.float64(x))
        require(math.isfinite(result))
        return result

    return stand_in(checked)


_natural_log = _finite(math.log)


@by_types
def _log(x: Any, base: Any = None) -> Any:
    if is_absent(base):
        return lambda x, base=None: _natural_log(x)
    return lambda x, base=None: _natural_log(x) / _natural_log(base)


@stand_in
def _hypot(x: Any, y: Any) -> Any:
    return math.hypot(np.float64(x), np.float64(y))


@by_types
def _atan2(y: Any, x: Any) -> Any:
    def checked(y: Any, x: Any) -> Any:
        require(y != 0 or x > 0)  # Python may hold a 0 where this holds −0.0
        return math.atan2(np.float64(y), np.float64(x))

    if is_whole(y) and is_whole(x):
        return lambda y, x: math.atan2(np.float64(y), np.float64(x))
    return checked


@by_types
def _sum(items: Any) -> Any:
    def plain(items: Any) -> Any:
        total = 0
        for item in items:
            total = _add(total, item)
        return total

    def compensated(items: Any) -> Any:
        """Neumaier's summation, which Python uses for its own floats from 3.12."""
        total, lost = 0.0, 0.0
        for item in items:
            new = total + item
            lost += (total - new) + item if abs(total) >= abs(item) else (item - new) + total
            total = new
        return total + lost if math.isfinite(lost) else total

    if type(items) is types.Tuple and len(items) > 0:  # of mixed types, so no loop can take it
        return lambda items: _add(_sum(items[:-1]), items[-1])
    of_floats = getattr(items, "dtype", None) == types.float64 and type(items) is not types.Array
    return compensated if of_floats and sys.version_info >= (3, 12) else plain


def _extreme(beats: Any) -> Any:
    """The first that no later one beats. Numba's own treats NaN differently."""

    def among(first: Any, *rest: Any) -> Any:
        found = iter(first)
        best = next(found)
        for item in found:
            if beats(item, best):
                best = item
        return best

    def select(first: Any, *rest: Any) -> Any:
        if len(rest) == 1:
            return lambda first, *rest: rest[0] if beats(rest[0], first) else first
        if rest:
            return lambda first, *rest: extreme(extreme(first, rest[0]), *rest[1:])
        return (lambda first, *rest: extreme(*first)) if type(first) is types.Tuple else among

    extreme = by_types(select)
    return extreme


@stand_in
def _any(items: Any) -> bool:
    for item in items:  # noqa: SIM110
        if item:
            return True
    return False


@stand_in
def _all(items: Any) -> bool:
    for item in items:  # noqa: SIM110
        if not item:
            return False
    return True


@by_types
def _contains(items: Any, wanted: Any) -> Any:
    def search(items: Any, wanted: Any) -> bool:
        """Numba's own converts `wanted` to the items' type, so that 1.5 is in [1, 2]."""
        for item in items:  # noqa: SIM110
            if item == wanted:
                return True
        return False

    uniform = isinstance(items, types.List | types.Array | types.UniTuple | types.NamedUniTuple)
    return search if uniform else (lambda items, wanted: wanted in items)


@by_types
def _range(*ends: Any) -> Any:
    def checked(*ends: Any) -> Any:
        for end in ends:
            require(-_LONGEST_RANGE < end < _LONGEST_RANGE)
        return range(*ends)

    return checked


@stand_in
def _sort(items: Any) -> None:
    for item in items:
        require(item == item)  # where a NaN ends up depends on the algorithm
    items.sort()


@stand_in
def _sorted(items: Any) -> Any:
    ordered = [item for item in items]  # noqa: C416
    _sort(ordered)
    return ordered


@stand_in
def _search_sorted(ordered: Any, value: Any) -> Any:
    require(value == value and (ordered[1:] >= ordered[:-1]).all() and (ordered == ordered).all())
    return (ordered < value).sum()


@by_types
def _require_fit(values: Any, array: Any) -> Any:
    """NumPy raises or wraps around, depending on where a number came from."""
    if not isinstance(array.dtype, types.Integer) or array.dtype == getattr(
        values, "dtype", values
    ):
        return lambda values, array: None
    low, high = max(array.dtype.minval, -EXACT), min(array.dtype.maxval, EXACT)
    if isinstance(values, types.Array):
        return lambda values, array: require(((low <= values) & (values <= high)).all())
    return lambda values, array: require(low <= values <= high)


@by_types
def _require_match(array: Any, index: Any) -> Any:
    """Numba checks no mask's length."""
    if isinstance(index, types.Array) and index.dtype == types.boolean:
        return lambda array, index: require(len(index) == len(array))
    return lambda array, index: None


@by_types
def _get_item(container: Any, index: Any) -> Any:
    if isinstance(index, types.Array):
        return lambda container, index: (_require_match(container, index), container[index])[1]
    return lambda container, index: container[index]


@by_types
def _set_item(container: Any, index: Any, value: Any) -> Any:
    def in_list(container: Any, index: Any, value: Any) -> None:
        container[index] = value

    def number(container: Any, index: Any, value: Any) -> None:
        _require_match(container, index)
        _require_fit(value, container)
        container[index] = value

    def numbers(container: Any, index: Any, value: Any) -> None:
        _require_fit(value, container)
        container[index] = value.copy()  # it may be a view of the container

    if not isinstance(container, types.Array):
        return in_list
    return numbers if isinstance(value, types.Array) else number


@stand_in
def _fill(array: Any, value: Any) -> None:
    _set_item(array, slice(None), value)


@stand_in
def _as_type(array: Any, dtype: Any) -> Any:
    converted = array.astype(dtype)
    _require_fit(array, converted)
    return converted


@by_types
def _array(values: Any, dtype: Any = None) -> Any:
    if not is_absent(dtype):
        return lambda values, dtype=None: _as_type(_array(values), dtype)
    if isinstance(values, types.Array):
        return lambda values, dtype=None: values.copy()
    return lambda values, dtype=None: np.array(values)


@by_types
def _full(shape: Any, fill_value: Any, dtype: Any = None) -> Any:
    if is_absent(dtype):
        return lambda shape, fill_value, dtype=None: np.full(shape, fill_value)
    return lambda shape, fill_value, dtype=None: _as_type(np.full(shape, fill_value), dtype)


def _clipping() -> Any:
    return stand_in(lambda values, low, high: np.minimum(np.maximum(values, low), high))


_MAY_RAISE = (
    "acos acosh asin asinh atan atanh cos cosh degrees erf erfc exp expm1 fabs gamma lgamma log10 "
    "log1p log2 radians sin sinh sqrt tan tanh"
)
MATH = {
    **{plain: _finite(plain) for plain in (getattr(math, name) for name in _MAY_RAISE.split())},
    math.floor: _to_whole(np.floor),
    math.ceil: _to_whole(np.ceil),
    math.trunc: _to_whole(np.trunc),
    math.log: _log,
    math.pow: real_power,
    math.hypot: _hypot,
    math.atan2: _atan2,
}
FUNCTIONS: dict[Any, Any] = {
    **OPERATORS,
    **MATH,
    operator.contains: _contains,
    operator.getitem: _get_item,
    operator.setitem: _set_item,
    int: _to_whole(np.trunc),
    float: by_types(lambda x: lambda x: np.float64(x)),
    np.int64: _to_whole(np.trunc),
    round: _round,
    divmod: stand_in(lambda a, b: (_floor_divide(a, b), _modulo(a, b))),
    sum: _sum,
    min: _extreme(operator.lt),
    max: _extreme(operator.gt),
    any: _any,
    all: _all,
    range: _range,
    sorted: _sorted,
    np.array: _array,
    np.asarray: stand_in(lambda values, dtype=None: _array(values, dtype)),
    np.full: _full,
    np.clip: _clipping(),
    np.searchsorted: _search_sorted,
}
ALIASES: dict[Any, Any] = {pow: operator.pow, np.empty: np.zeros, np.empty_like: np.zeros_like}

METHODS: dict[Any, Any] = {
    np.ndarray.astype: _as_type,
    np.ndarray.fill: _fill,
    np.ndarray.clip: _clipping(),
    list.sort: _sort,  # and an array's
    **draws.DRAWS,
}
"""These take the method's owner first."""
