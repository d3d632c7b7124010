"""A user's target or exploration, compiled behind an address."""

import dis
import inspect
from collections.abc import Mapping
from typing import Any

import numba
import numpy as np
from numba.core import types

from qlearn.engine.simulation import RAISED
from qlearn.usercode.adapter import as_generator, compiled_once, from_source

SIGNATURE = types.int64(*[types.int64] * 5)

_SOURCE = """
def answer(count, scratch, parameters, step, generator):
    first = carray(pointer_at(scratch + 8, np.float64), count)
    second = carray(pointer_at(scratch + 8 + 8 * count, np.{second}), count)
    result = function(first, second, {rest})
    {check}
    pointer_at(scratch, np.float64)[0] = np.float64(result)
    return YES
"""
TARGET = {
    "second": "float64",
    "rest": "carray(pointer_at(scratch + 8 + 16 * count, np.float64), count)",
    "check": "require(abs(result) < np.inf)",
}
EXPLORATION = {
    "second": "int64",
    "rest": "step, as_generator(generator)",
    "check": "require(0 <= result | 0 < count)",  # the | refuses a float
}


def reads_argument(function: Any, place: int) -> bool:
    """False only if the function surely ignores it."""
    function = getattr(function, "py_func", function)
    if not inspect.isfunction(function) or function.__code__.co_argcount <= place:
        return True
    name = function.__code__.co_varnames[place]
    uses = (
        x.argval if isinstance(x.argval, tuple) else (x.argval,)
        for x in dis.get_instructions(function)
    )
    return any(name in use or "locals" in use for use in uses)


def parameter_words(parameters: Mapping[str, float]) -> Any:
    words = [
        np.float64(x).view(np.int64) if isinstance(x, float) else x for x in parameters.values()
    ]
    return np.array([*words, 0], np.int64)


def compile_rule(function: Any, role: dict[str, str], parameters: Mapping[str, float]) -> Any:
    """The parameters are read as data, so a sweep over them compiles once. Raises
    NotCompilableError."""
    kinds = {
        bool: "bool(pointer_at({}, np.int64)[0])",
        int: "pointer_at({}, np.int64)[0]",
        float: "pointer_at({}, np.float64)[0]",
    }
    keywords = [
        f"{name}=" + kinds[type(value)].format(f"parameters + {8 * place}")
        for place, (name, value) in enumerate(parameters.items())
    ]
    source = _SOURCE.format(**role | {"rest": ", ".join([role["rest"], *keywords])})

    def build(names: dict[str, Any]) -> Any:
        answer = from_source(source, "answer", names | {"as_generator": as_generator})

        def guarded(count: int, scratch: int, words: int, step: int, generator: int) -> Any:
            try:
                return answer(count, scratch, words, step, generator)
            except Exception:
                return RAISED

        return numba.cfunc(SIGNATURE)(guarded)

    return compiled_once({"function": function}, source, build)
