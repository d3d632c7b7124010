"""Operators that raise wherever compiled code would quietly differ from Python.

Any exception sends the work back to Python, which then gives the true answer or the true error.
"""

import inspect
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from numba.core import types
from numba.extending import intrinsic, overload, register_jitable

from qlearn.engine.compiler import LINK_ONLY

EXACT = 2.0**53
"""A float may stand for one of Python's whole numbers, which it holds exactly up to this."""

_OPTIONS = {**LINK_ONLY, "boundscheck": True}
Function = Callable[..., Any]


def stand_in(function: Function) -> Any:
    """Make a function callable from users' compiled code."""
    return register_jitable(**_OPTIONS)(function)


def by_types(select: Function) -> Any:
    """A stand-in whose body `select` chooses from the types of the arguments."""

    def stub(*arguments: Any) -> None: ...

    def select_unless_optional(*kinds: Any, **named: Any) -> Any:
        """Numba then asks again with the types inside, and raises on a None."""
        optional = any(isinstance(kind, types.Optional) for kind in kinds)
        try:
            inspect.signature(select).bind(*kinds, **named)
        except TypeError:
            return None  # Numba then names the user's line
        return None if optional else select(*kinds, **named)

    stub.__name__ = select.__name__
    overload(stub, strict=False, jit_options=_OPTIONS)(select_unless_optional)
    return stub


def is_whole(kind: Any) -> bool:
    return isinstance(kind, types.Integer | types.Boolean)


def is_scalar(kind: Any) -> bool:
    return isinstance(kind, types.Integer | types.Float | types.Boolean)


def is_absent(kind: Any) -> bool:
    return kind is None or isinstance(kind, types.NoneType | types.Omitted)


@intrinsic
def require(typing_context: Any, holds: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        with builder.if_then(builder.not_(arguments[0]), likely=False):
            context.call_conv.return_user_exc(builder, ArithmeticError, ())
        return context.get_dummy_value()

    return types.none(types.boolean), generate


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


@stand_in
def _whole_power(base: int, exponent: int) -> Any:
    require(exponent >= 0)
    if -1 <= base <= 1:
        return 1 if exponent == 0 else base if exponent % 2 else base * base
    result = 1
    for _ in range(exponent):  # overflows within 63 turns
        result = _multiply(result, base)
    return result


@stand_in
def real_power(base: float, exponent: float) -> float:
    result = math.pow(np.float64(base), np.float64(exponent))
    require(math.isfinite(result))
    return result


@stand_in
def _exact(x: Any) -> Any:
    require(abs(np.float64(x)) < EXACT)
    return np.float64(x)


_WHOLE: dict[Any, Function] = {
    operator.add: lambda a, b: _add(a, b),
    operator.sub: lambda a, b: _subtract(a, b),
    operator.mul: lambda a, b: _multiply(a, b),
    operator.pow: lambda a, b: _whole_power(np.int64(a), np.int64(b)),
    operator.lshift: lambda a, b: _multiply(a, _whole_power(2, np.int64(b))),
    operator.rshift: lambda a, b: (require(b >= 0), np.int64(a) >> min(int(b), 63))[1],
    operator.floordiv: lambda a, b: _subtract(0, a) if b == -1 else np.int64(a) // np.int64(b),
    operator.mod: lambda a, b: np.int64(a) % np.int64(b),
}
_REAL: dict[Any, Function] = {
    operator.pow: lambda a, b: real_power(a, b),
    operator.floordiv: lambda a, b: _exact(a) // _exact(b),
    operator.mod: lambda a, b: _exact(a) % _exact(b),
}


def _binary(plain: Any, as_written: Any) -> Any:
    """The checked form of an operator. `as_written` is its in-place form where that was used."""

    def in_place(a: Any, b: Any) -> Any:
        a[...] = plain(a, b)  # as in NumPy, even if `b` is a view of `a`
        return a

    def select(a: Any, b: Any) -> Any:
        if is_whole(a) and is_whole(b) and plain in _WHOLE:
            return _WHOLE[plain]
        if is_scalar(a) and is_scalar(b) and plain not in BITWISE:
            return _REAL.get(plain, lambda a, b: plain(np.float64(a), np.float64(b)))
        if isinstance(a, types.Array) and as_written is not plain:
            return in_place
        return (
            (lambda a, b: as_written(a, b))
            if isinstance(a, types.List)
            else (lambda a, b: plain(a, b))
        )

    return by_types(select)


@by_types
def _negative(a: Any) -> Any:
    return (lambda a: _subtract(0, a)) if is_whole(a) else (lambda a: -a)


@by_types
def _absolute(a: Any) -> Any:
    if is_whole(a):
        return lambda a: _subtract(0, a) if a < 0 else np.int64(a)
    return (lambda a: np.abs(a)) if isinstance(a, types.Array) else (lambda a: abs(a))


BITWISE = operator.and_, operator.or_, operator.xor
ARITHMETIC = *_WHOLE, operator.truediv
IN_PLACE = {
    getattr(operator, f"i{plain.__name__.rstrip('_')}"): plain for plain in (*ARITHMETIC, *BITWISE)
}

# Made ahead of time: Numba does not see an overload that is added while it compiles.
OPERATORS = {
    **{plain: _binary(plain, plain) for plain in ARITHMETIC},
    **{written: _binary(plain, written) for written, plain in IN_PLACE.items()},
    operator.neg: _negative,
    abs: _absolute,
}
"""Operators, and what is called in their place."""
