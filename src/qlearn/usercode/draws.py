"""Draws from NumPy's Generator as NumPy makes them: the same numbers, and the same refusals.
Numba's own draws check nothing."""

from typing import Any

import numpy as np
from numba.core import types
from numba.np.random.random_methods import buffered_bounded_lemire_uint32

from qlearn.usercode.arithmetic import by_types, is_absent, require, stand_in
from qlearn.usercode.refusals import GENERATED

_SUM_TOLERANCE = 1e-9  # within NumPy's own
_HUGE = 2**53


@stand_in
def _below(rng: Any, count: int) -> Any:
    require(count > 0)
    if count == 1:
        return 0
    if count >= 2**32:
        return rng.integers(0, count)
    return np.int64(buffered_bounded_lemire_uint32(rng.bit_generator, count - 1))


@stand_in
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


@by_types
def _integers(rng: Any, low: Any, high: Any = None, size: Any = None) -> Any:
    def one(rng: Any, low: Any, high: Any = None, size: Any = None) -> Any:
        require(low < high)
        return low + _below(rng, high - low)  # which is negative if it overflows

    def many(rng: Any, low: Any, high: Any = None, size: Any = None) -> Any:
        drawn = np.empty(size, np.int64)
        for place in range(drawn.size):
            drawn.flat[place] = _integers(rng, low, high)
        return drawn

    if not is_absent(size):
        return many
    if is_absent(high):
        return lambda rng, low, high=None, size=None: _below(rng, np.int64(low))
    return one


@by_types
def _choice(rng: Any, a: Any, *, p: Any = None) -> Any:
    if not isinstance(a, types.Integer):
        return lambda rng, a, p=None: a[_choice(rng, len(a), p=p)]
    if is_absent(p):
        return lambda rng, a, p=None: _below(rng, np.int64(a))
    return lambda rng, a, p=None: _weighted(rng, a, p)


_SCALED = "loc=0.0, scale=1.0", "scale > 0 or is_plus_zero(scale)"
_DISTRIBUTIONS = {
    **dict.fromkeys(
        ("random", "standard_normal", "standard_exponential", "standard_cauchy"), ("", "")
    ),
    **dict.fromkeys(("normal", "laplace", "logistic"), _SCALED),
    **dict.fromkeys(("exponential", "rayleigh"), ("scale=1.0", _SCALED[1])),
    **dict.fromkeys(("pareto", "power", "weibull"), ("a", "a > 0")),
    **dict.fromkeys(("chisquare", "standard_t"), ("df", "df > 0")),
    "beta": ("a, b", "a > 0.01 and b > 0.01"),
    "binomial": ("n, p", "0 <= n and 0 <= p <= 1"),
    "gamma": ("shape, scale=1.0", "shape > 0 and scale > 0"),
    "geometric": ("p", "1e-12 < p <= 1"),
    "lognormal": ("mean=0.0, sigma=1.0", "sigma > 0 or is_plus_zero(sigma)"),
    "negative_binomial": ("n, p", "0 < n < 1e9 and 1e-6 < p <= 1"),
    "poisson": ("lam=1.0", "lam >= 0"),
    "standard_gamma": ("shape", "shape > 0"),
    "triangular": ("left, mode, right", "left <= mode <= right and left < right"),
    "uniform": ("low=0.0, high=1.0", "high > low or is_plus_zero(high - low)"),
}
"""For each: its parameters, and when Numba draws it as NumPy does."""

_SOURCE = """
def draw(rng, {parameters}size=None):
    require({condition})
    return rng.{method}({arguments}size)
"""


@stand_in
def _is_plus_zero(x: float) -> Any:
    """NumPy takes −0.0 for a negative scale."""
    return np.float64(x).view(np.int64) == 0


def _distribution(method: str, parameters: str, condition: str) -> Any:
    names = [x.partition("=")[0] for x in parameters.split(", ") if x]
    conditions = [f"({condition or True})", *(f"abs({name}) < {_HUGE}" for name in names)]
    whole = ("n",) if method == "binomial" else ()  # the | refuses a float
    source = _SOURCE.format(
        parameters=parameters and f"{parameters}, ",
        condition=" and ".join(conditions),
        method=method,
        arguments="".join(f"{x} | 0, " if x in whole else f"np.float64({x}), " for x in names),
    )
    scope = {"np": np, "require": require, "is_plus_zero": _is_plus_zero, "__name__": __name__}
    exec(compile(source, GENERATED, "exec"), scope)
    return stand_in(scope["draw"])


DISTRIBUTIONS = {
    getattr(np.random.Generator, method): _distribution(method, *parameters)
    for method, parameters in _DISTRIBUTIONS.items()
}
DRAWS = DISTRIBUTIONS | {
    np.random.Generator.integers: _integers,
    np.random.Generator.choice: _choice,
}
"""Methods of a Generator, and what is called in their place."""
