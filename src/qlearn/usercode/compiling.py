"""Compiling users' functions behind a generated entry point, once for as long as they stay the
same."""

import re
import threading
import warnings
from collections.abc import Callable
from typing import Any, TypeVar

import numba
import numpy as np
from numba.core import cgutils, types
from numba.core.compiler_lock import global_compiler_lock
from numba.core.errors import NumbaWarning
from numba.extending import intrinsic

from qlearn.engine import simulation
from qlearn.engine.addresses import pointer_at
from qlearn.engine.caching import replaced
from qlearn.usercode.arithmetic import require
from qlearn.usercode.cloning import Cloner
from qlearn.usercode.refusals import GENERATED, Line, NotCompilableError

GENERATOR = numba.typeof(np.random.default_rng(0))
_KEPT = 64

Result = TypeVar("Result")

_compiled: dict[tuple[Any, ...], Any] = {}
_compiling = threading.RLock()


@intrinsic
def _as_generator(typing_context: Any, address: Any) -> Any:
    """Numba's Generator, from the address of NumPy's `bitgen_t`: a state and three functions."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        generator = cgutils.create_struct_proxy(GENERATOR)(context, builder)
        bits = cgutils.create_struct_proxy(numba.typeof(np.random.SFC64(0)))(context, builder)
        fields = builder.inttoptr(arguments[0], cgutils.intp_t.as_pointer())
        for place, name in enumerate(
            ("state", "fnptr_next_uint64", "fnptr_next_uint32", "fnptr_next_double")
        ):
            setattr(bits, name, builder.load(cgutils.gep(builder, fields, place)))
        bits.state_address, bits.bit_generator = bits.state, arguments[0]
        generator.bit_generator = bits._getvalue()
        return generator._getvalue()

    return GENERATOR(types.int64), generate


def compiled_once(
    functions: dict[str, Any], rest: Any, build: Callable[[dict[str, Any]], Result]
) -> Result:
    """`build(copies of the functions)`, remembered while they, their globals and `rest` stay the
    same. Raises NotCompilableError."""
    if numba.config.DISABLE_JIT:
        raise NotCompilableError("NUMBA_DISABLE_JIT is set")

    def copies(cloner: Cloner) -> dict[str, Any]:
        return {name: cloner.function(given, name) for name, given in functions.items() if given}

    names = copies(inspector := Cloner(to_compile=False))
    key = (*inspector.fingerprint, *names, rest)
    with _compiling:
        if key not in _compiled:
            if len(_compiled) >= _KEPT:
                del _compiled[next(iter(_compiled))]
            try:
                with (
                    warnings.catch_warnings(action="ignore", category=NumbaWarning),
                    global_compiler_lock,
                    replaced(numba.config, BOUNDSCHECK=None),  # NUMBA_BOUNDSCHECK=0 would win
                ):
                    _compiled[key] = build(copies(Cloner(to_compile=True)))
            except Exception as error:  # Numba raises many kinds, and Python can always take over
                _compiled[key] = _reason(error)
        result: Result | str = _compiled[key]
    if isinstance(result, str):
        raise NotCompilableError(result)
    return result


def distrust(compiled: Any, reason: str) -> None:
    """From now on `compiled_once` refuses what gave this."""
    with _compiling:
        _compiled.update({key: reason for key, held in _compiled.items() if held is compiled})


def entry_point(source: str, names: dict[str, Any]) -> Any:
    """The function `entry` of generated `source`, as a C function of whole numbers that gives
    RAISED in place of an exception."""
    names = names | {name: getattr(simulation, name) for name in ("RESET", "LEGAL", "YES", "NO")}
    names |= {"np": np, "carray": numba.carray, "pointer_at": pointer_at, "__name__": __name__}
    names |= {"require": require, "as_generator": _as_generator, "RAISED": simulation.RAISED}
    exec(compile(source, GENERATED, "exec"), names)
    count = names["entry"].__code__.co_argcount
    names["entry"] = numba.njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, forceinline=True)(
        names["entry"]
    )
    arguments = ", ".join(f"word_{n}" for n in range(count))
    exec(_GUARDED.format(arguments=arguments), names)
    return numba.cfunc(types.int64(*[types.int64] * count))(names["guarded"])


_GUARDED = """
def guarded({arguments}):
    try:
        return entry({arguments})
    except Exception:
        return RAISED
"""


def _reason(error: Exception) -> str:
    message = re.sub(r"\x1b\[[\d;]*m", "", str(error))
    if isinstance(error, NotCompilableError):
        return message
    for path, number in re.findall(r'File "(.*?)", line (\d+):', message):
        if not re.search(rf"site-packages|qlearn.usercode|{GENERATED}", path):
            return f"Numba cannot compile {Line(path, int(number))}"
    telling = [
        line.strip() for line in message.splitlines() if line.strip() and "Failed in" not in line
    ]
    return f"Numba cannot compile it ({(telling or [type(error).__name__])[0][:150]})"
