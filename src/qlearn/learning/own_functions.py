"""What an agent's own target and exploration functions take."""

import functools
import inspect
import numbers
from collections.abc import Callable, Mapping
from typing import Any

from qlearn import checks
from qlearn.errors import QlearnError
from qlearn.problems.problem import optional_function

ARGUMENTS = {
    "target": ("pick", "read", "probabilities"),
    "explore": ("values", "visits", "step", "rng"),
}


def unwrapped(role: str, given: Any) -> tuple[Callable[..., Any] | None, dict[str, Any]]:
    """The function, and the parameters that `functools.partial` had bound to it."""
    if isinstance(given, functools.partial) and not given.args:
        return given.func, dict(given.keywords)
    return optional_function(role, given), {}


def declared(role: str, function: Callable[..., Any]) -> dict[str, Any]:
    """The function's own parameters, with their defaults or `inspect.Parameter.empty`."""
    signature, fixed = inspect.signature(function), ARGUMENTS[role]
    try:
        taken = signature.bind_partial(*fixed).arguments
    except TypeError:
        raise QlearnError(
            f"{role} must take ({', '.join(fixed)}) and then any parameters of its own, not "
            f"{signature}."
        ) from None
    own = (
        x
        for x in signature.parameters.values()
        if x.name not in taken and x.kind is not x.VAR_KEYWORD
    )
    return {x.name: x.default for x in own if x.kind is not x.VAR_POSITIONAL}


def all_declared(**functions: Callable[..., Any] | None) -> dict[str, Any]:
    """`declared`, for the function that each role has, if any."""
    each = (declared(role, x) for role, x in functions.items() if x is not None)
    return {name: default for parameters in each for name, default in parameters.items()}


def passed(role: str, function: Callable[..., Any], given: Mapping[str, float]) -> dict[str, float]:
    """Those of the `given` parameters that are this function's."""
    own = declared(role, function)
    for name, default in own.items():
        if default is inspect.Parameter.empty and name not in given:
            raise QlearnError(f"{role} needs a value for {name}: give parameters={{{name!r}: …}}.")
    return {name: value for name, value in given.items() if name in own}


def checked_parameters(given: Any, known: Mapping[str, Any]) -> dict[str, float]:
    if not isinstance(given, Mapping):
        raise QlearnError(f"parameters must be a dict, such as {{'omega': 5}}, not {given!r}.")
    for name in given.keys() - known.keys():
        raise QlearnError(
            "The agent's functions have no parameter "
            f"{name!r}.{checks.suggestion(str(name), known)} "
            f"They have {', '.join(known) or 'none'}."
        )
    return {name: _plain_number(name, given[name]) for name in sorted(given)}


def _plain_number(name: str, value: Any) -> float:
    if isinstance(value, bool):
        return value
    if isinstance(value, numbers.Integral):
        return checks.whole(name, value, -(2**62))
    return checks.number(name, value)
