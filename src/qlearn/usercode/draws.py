"""Draws from NumPy's Generator as NumPy makes them: the same numbers, and the same refusals."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
from numba.core import types
from numba.extending import overload, register_jitable
from numba.np.random.random_methods import buffered_bounded_lemire_uint32

from qlearn.usercode.arithmetic import NotCompilableError, require

_SUM_TOLERANCE = 1e-9  # within NumPy's own


@register_jitable
def _below(rng: Any, count: int) -> Any:
    require(count > 0)
    if count == 1:
        return 0
    if count >= 2**32:
        return rng.integers(0, count)
    return np.int64(buffered_bounded_lemire_uint32(rng.bit_generator, count - 1))


@register_jitable
def _weighted(rng: Any, count: int, chances: Any) -> int:
    total = 0.0
    for chance in chances:
        require(chance >= 0)
        total += chance
    require(len(chances) == count and abs(total - 1) <= _SUM_TOLERANCE)
    drawn, reached, chosen = rng.random(), 0.0, 0
    for chance in chances:
        reached += chance
        chosen += reached / total <= drawn
    return chosen


def integers(rng: Any, low: Any, high: Any = None) -> Any: ...


def choice(rng: Any, a: Any, p: Any = None) -> Any: ...


def _is_absent(kind: Any) -> bool:
    return kind is None or isinstance(kind, types.NoneType | types.Omitted)


@overload(integers, strict=False)
def _integers(rng: Any, low: Any, high: Any = None) -> Any:
    if not all(isinstance(kind, types.Integer) or _is_absent(kind) for kind in (low, high)):
        return None
    if _is_absent(high):
        return lambda rng, low, high=None: _below(rng, np.int64(low))
    return lambda rng, low, high=None: (
        require(low < high),
        low + _below(rng, np.int64(high - low)),
    )[1]


@overload(choice, strict=False)
def _choice(rng: Any, a: Any, p: Any = None) -> Any:
    if isinstance(a, types.Integer):
        if _is_absent(p):
            return lambda rng, a, p=None: _below(rng, np.int64(a))
        return lambda rng, a, p=None: _weighted(rng, a, p)
    # From a list of tuples NumPy would return an array.
    if isinstance(getattr(a, "dtype", None), types.Number | types.Boolean | types.UnicodeType):
        return lambda rng, a, p=None: a[choice(rng, len(a), p)]
    return None


def stand_in(method: str, positional: int, keywords: set[str]) -> Any:
    """The function that takes the place of `rng.method(…)` in a call of this shape, if any."""
    if (
        method == "integers"
        and 1 <= positional + len(keywords) <= 2
        and keywords <= {"low", "high"}
    ):
        return integers
    return choice if method == "choice" and positional == 1 and keywords <= {"p"} else None


@register_jitable
def _positive(value: float) -> None:
    require(0 < value < 1e18)


@register_jitable
def _not_negative(value: float) -> None:
    require(0 <= value < 1e18)


@register_jitable
def _chance(value: float) -> None:
    require(0 <= value <= 1)


@register_jitable
def _positive_chance(value: float) -> None:
    require(0 < value <= 1)


@register_jitable
def _in_order(low: float, high: float) -> None:
    require(low <= high)


_SCALED = {"loc": None, "scale": _not_negative}
_PARAMETERS: dict[str, dict[str, Any]] = {
    **dict.fromkeys(("normal", "laplace", "logistic", "gumbel"), _SCALED),
    **{name: {"scale": _not_negative} for name in ("exponential", "rayleigh")},
    **{name: {"a": _positive} for name in ("pareto", "power", "weibull")},
    **{name: {"df": _positive} for name in ("chisquare", "standard_t")},
    "beta": {"a": _positive, "b": _positive},
    "binomial": {"n": _not_negative, "p": _chance},
    "gamma": {"shape": _not_negative, "scale": _not_negative},
    "geometric": {"p": _positive_chance},
    "lognormal": {"mean": None, "sigma": _not_negative},
    "negative_binomial": {"n": _positive, "p": _positive_chance},
    "poisson": {"lam": _not_negative},
    "standard_gamma": {"shape": _not_negative},
    "triangular": {"left": None, "mode": None, "right": None},
    "uniform": {"low": None, "high": None},
    "wald": {"mean": _positive, "scale": _positive},
}
_UNCHECKED = {"f", "logseries", "noncentral_chisquare", "noncentral_f", "zipf"}


def checks(
    method: str, positional: list[Any], keywords: dict[str, Any]
) -> Iterator[tuple[Any, ...]]:
    """Calls, as (function, *arguments), that raise where NumPy would refuse a draw's parameters.
    Numba's own draws check nothing."""
    if method in _UNCHECKED:
        raise NotCompilableError(f"compiled code cannot check the parameters of {method}")
    parameters = _PARAMETERS.get(method, {})
    given = dict(zip(parameters, positional, strict=False)) | keywords
    yield from (
        (check, given[name]) for name, check in parameters.items() if check and name in given
    )
    if method in ("uniform", "triangular"):
        bounds = [given[name] for name in parameters if name in given]
        yield from ((_in_order, *pair) for pair in itertools.pairwise(bounds))
