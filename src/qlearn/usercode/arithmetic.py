"""Arithmetic that raises wherever compiled code would quietly differ from Python.

Any exception sends the step back to Python, which then gives the true answer or the true error.
"""

import builtins
import math
import operator
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from numba.core import types
from numba.extending import intrinsic, overload, register_jitable

_LARGEST = 2.0**62
_LONGEST_LOOP = 100_000_000


class NotCompilableError(Exception):
    """The message says why, to follow "because"."""


def _is_whole(kind: Any) -> bool:
    return isinstance(kind, types.Integer | types.Boolean)


def _require_full_width(*kinds: Any) -> None:
    for kind in kinds:
        if isinstance(kind, types.Number) and types.unliteral(kind) not in (
            types.int64,
            types.float64,
        ):
            raise NotCompilableError(
                f"it calculates with {kind}, which NumPy and Numba treat differently"
            )


def _with_overflow(instruction: str) -> Any:
    @intrinsic
    def exact(typing_context: Any, left: Any, right: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            both = getattr(builder, instruction)(*arguments)
            with builder.if_then(builder.extract_value(both, 1), likely=False):
                context.call_conv.return_user_exc(builder, OverflowError, ())
            return builder.extract_value(both, 0)

        return types.int64(types.int64, types.int64), generate

    return exact


_add, _subtract, _multiply = (
    _with_overflow(f"s{name}_with_overflow") for name in ("add", "sub", "mul")
)


@register_jitable
def require(holds: bool) -> None:
    if not holds:
        raise ArithmeticError


@register_jitable
def _whole_power(base: int, exponent: int) -> Any:
    require(exponent >= 0)
    if abs(base) <= 1:
        return base**exponent
    result = 1
    for _ in range(exponent):  # overflows within 63 turns
        result = _multiply(result, base)
    return result


@register_jitable
def _real_power(base: float, exponent: float) -> float:
    result = math.pow(float(base), float(exponent))
    require(math.isfinite(result))
    return result


_WHOLE: dict[Any, Callable[..., Any]] = {
    operator.add: lambda a, b: _add(a, b),
    operator.sub: lambda a, b: _subtract(a, b),
    operator.mul: lambda a, b: _multiply(a, b),
    operator.pow: lambda a, b: _whole_power(a, b),
    operator.lshift: lambda a, b: _multiply(a, _whole_power(2, b)),
    operator.rshift: lambda a, b: (require(b >= 0), a >> min(b, 63))[1],
    operator.floordiv: lambda a, b: _subtract(0, a) if b == -1 else a // b,
}
_REAL: dict[Any, Callable[..., Any]] = {operator.pow: lambda a, b: _real_power(a, b)}


def _binary(plain: Any, as_written: Any) -> Callable[..., Any]:
    """The checked form of an operator. `as_written` is its in-place form where that was used."""

    def checked(a: Any, b: Any) -> Any: ...

    @overload(checked, strict=False, jit_options={"forceinline": True})
    def select(a: Any, b: Any) -> Any:
        _require_full_width(a, b)
        if plain is operator.add and all(isinstance(kind, types.Boolean) for kind in (a, b)):
            # True + True is 2 for Python's flags and True for NumPy's, which look alike here.
            return lambda a, b: (require(not (a and b)), _add(a, b))[1]
        if all(isinstance(kind, types.Number | types.Boolean) for kind in (a, b)):
            special = _WHOLE if _is_whole(a) and _is_whole(b) else _REAL
            if plain in special:
                return special[plain]
        return lambda a, b: as_written(a, b)

    return checked


def _unary(plain: Any) -> Callable[..., Any]:
    def checked(a: Any) -> Any: ...

    @overload(checked, strict=False, jit_options={"forceinline": True})
    def select(a: Any) -> Any:
        _require_full_width(a)
        if plain is operator.invert and isinstance(a, types.Boolean):
            raise NotCompilableError("it applies ~ to True or False; write `not`")
        if plain is operator.neg and _is_whole(a):
            return lambda a: _subtract(0, a)
        if plain is abs and _is_whole(a):
            return lambda a: _subtract(0, a) if a < 0 else a + 0
        return lambda a: plain(a)

    return checked


class FrozenList:
    """Marks the named tuples that stand in for users' lists."""


def _holds_lists(kind: Any) -> bool:
    if not isinstance(kind, types.BaseTuple):
        return False
    return issubclass(getattr(kind, "instance_class", tuple), FrozenList) or any(
        map(_holds_lists, kind)
    )


def _comparison(plain: Any) -> Callable[..., Any]:
    def checked(a: Any, b: Any) -> Any: ...

    @overload(checked, strict=False, jit_options={"forceinline": True})
    def select(a: Any, b: Any) -> Any:
        compared = (
            (*a, b) if plain is operator.contains and isinstance(a, types.BaseTuple) else (a, b)
        )
        if any(map(_holds_lists, compared)):
            raise NotCompilableError("it compares a list, which never equals a tuple")
        return lambda a, b: plain(a, b)

    return checked


# Made ahead of time: Numba does not see an overload that is added while it compiles.
BINARY = {
    getattr(operator, prefix + name): _binary(
        getattr(operator, name), getattr(operator, prefix + name)
    )
    for name in ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "lshift", "rshift")
    for prefix in ("", "i")
}
BINARY |= {plain: _comparison(plain) for plain in (operator.eq, operator.ne, operator.contains)}
UNARY = {plain: _unary(plain) for plain in (operator.neg, operator.invert)}


def _to_whole(plain: Any) -> Any:
    def checked(x: Any) -> Any: ...

    @overload(checked, strict=False)
    def select(x: Any) -> Any:
        if _is_whole(x):
            return lambda x: np.int64(x)
        return lambda x: (require(-_LARGEST < x < _LARGEST), plain(x))[1]

    return checked


def to_real(x: Any) -> Any:
    """`float(x)`, which Numba refuses for True and False."""


@overload(to_real, strict=False, jit_options={"forceinline": True})
def _select_real(x: Any) -> Any:
    return (lambda x: np.float64(x)) if isinstance(x, types.Boolean) else (lambda x: float(x))


_round_to_whole = _to_whole(round)


@register_jitable
def _round(x: Any, digits: Any = None) -> Any:
    if digits is None:
        return _round_to_whole(x)
    scaled = x * 10.0**digits
    # Python rounds the exact decimal, which differs from this only near a half.
    require(0 <= digits <= 15 and abs(scaled) < 1e9 and abs(scaled % 1 - 0.5) > 1e-6)
    return np.rint(scaled) / 10.0**digits


_checked_add = BINARY[operator.add]
_COMPENSATED_SUM = sys.version_info >= (3, 12)


@register_jitable
def _sum(items: Any) -> Any:
    total = 0
    for item in items:
        total = _checked_add(total, item)
    if _COMPENSATED_SUM:  # Python carries the rounding along, so compiled sums must have none
        for item in items:
            require(item * 1024 % 1 == 0)
    return total


def _finite(plain: Any) -> Any:
    @register_jitable
    def checked(*arguments: Any) -> Any:
        result = plain(*arguments)
        require(math.isfinite(result))
        return result

    return checked


_MAY_RAISE = (
    "acos acosh asin atanh cos cosh exp expm1 gamma lgamma log log10 log1p log2 sin sinh sqrt tan"
)
STAND_INS: dict[Any, Any] = {
    **{plain: _finite(plain) for plain in (getattr(math, name) for name in _MAY_RAISE.split())},
    **{plain: _to_whole(plain) for plain in (int, math.floor, math.ceil, math.trunc)},
    builtins.round: _round,
    builtins.sum: _sum,
    builtins.abs: _unary(abs),
    builtins.pow: BINARY[operator.pow],
    math.pow: _real_power,
}
"""Functions, and what is called in their place."""


@register_jitable
def count_turn(turns: int) -> int:
    """Compiled code ignores Ctrl-C, so a loop that goes on and on is handed to Python."""
    require(turns < _LONGEST_LOOP)
    return turns + 1
