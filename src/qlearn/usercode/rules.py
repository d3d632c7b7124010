"""A user's target or exploration, compiled behind an address."""

import dis
import functools
import inspect
from collections.abc import Mapping
from typing import Any, NamedTuple

import numba
import numpy as np
from numba.core import types

from qlearn.usercode.compiling import GENERATOR, compiled_once, entry_point
from qlearn.usercode.origins import Analysis, Origin, Typed
from qlearn.usercode.refusals import NotCompilableError
from qlearn.usercode.subset import bare

# The first word of the parameters counts down to the next call that Python is to check.
_SOURCE = """
def entry(count, scratch, parameters, step, generator):
    unchecked = pointer_at(parameters, np.int64)
    if unchecked[0] == 0:
        return RAISED
    unchecked[0] -= 1
    result = function({arguments})
    require({check})
    pointer_at(scratch, np.float64)[0] = np.float64(result)
    return YES
"""
_STORED = {types.boolean: "int64", types.int64: "int64", types.float64: "float64"}


class Role(NamedTuple):
    arrays: tuple[Any, ...]
    """The type of each array's items."""
    others: dict[str, Any]
    """An expression for each further argument, and its type."""
    results: tuple[Any, ...]
    check: str


TARGET = Role((types.float64,) * 3, {}, (types.int64, types.float64), "abs(result) < np.inf")
EXPLORATION = Role(
    (types.float64, types.int64),
    {"step": types.int64, "as_generator(generator)": GENERATOR},
    (types.int64,),
    "0 <= result < count",
)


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
    return np.array([0, *words], np.int64)


def compile_rule(function: Any, role: Role, parameters: Mapping[str, float]) -> Any:
    """The parameters are read as data, so a sweep over them compiles once. Raises
    NotCompilableError."""
    kinds = {name: numba.typeof(value) for name, value in parameters.items()}
    arrays = [Typed(types.Array(kind, 1, "C"), Origin.PYTHON) for kind in role.arrays]
    others = [Typed(kind, Origin.PYTHON) for kind in role.others.values()]

    def build(names: dict[str, Any]) -> Any:
        call, copy = functools.partial(Analysis().call, names["function"], **kinds), ""
        try:
            result = call(*(x.shared() for x in arrays), *others)
        except NotCompilableError:  # if it changes them, Python must still find them as they were
            result, copy = call(*arrays, *others), ".copy()"
        if bare(result.kind) not in role.results:
            raise NotCompilableError(f"it returns {result.kind}")
        arguments = [
            f"carray(pointer_at(scratch + 8 + {8 * place} * count, np.{kind}), count){copy}"
            for place, kind in enumerate(role.arrays)
        ]
        keywords = [
            f"{name}=pointer_at(parameters + {8 * place}, np.{_STORED[kind]})[0]"
            + " != 0" * (kind == types.boolean)
            for place, (name, kind) in enumerate(kinds.items(), 1)
        ]
        given = ", ".join([*arguments, *role.others, *keywords])
        return entry_point(_SOURCE.format(arguments=given, check=role.check), names)

    return compiled_once({"function": function}, (role.check, *kinds.items()), build)
