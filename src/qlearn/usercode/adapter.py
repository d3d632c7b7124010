"""A simulator's functions, compiled behind one address that the engine can call."""

import re
import threading
import warnings
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numba
import numpy as np
from numba.core import cgutils, types
from numba.core.errors import NumbaWarning
from numba.extending import intrinsic, register_jitable

from qlearn.engine import simulation
from qlearn.engine.addresses import pointer_at
from qlearn.usercode.arithmetic import NotCompilableError, require
from qlearn.usercode.cloning import Cloner
from qlearn.usercode.packing import Shape

_GENERATOR = numba.typeof(np.random.default_rng(0))
_KEPT = 64

Result = TypeVar("Result")

_SOURCE = """
def serve(request, action, row_address, new_address, reward_address, generator):
    row = carray(pointer_at(row_address, np.int64), {width})
    new_row = carray(pointer_at(new_address, np.int64), {width})
    if request == LEGAL:
        return {legal}
    if request == RESET:
        start = reset(as_generator(generator))
        {write_start}
        return NO
    state, reward, terminated = step({read}, {action}, as_generator(generator))
    pointer_at(reward_address, np.float64)[0] = np.float64(reward)
    if terminated:
        return YES
    {write_state}
    return NO
"""


@intrinsic
def as_generator(typing_context: Any, address: Any) -> Any:
    """Numba's Generator, from the address of NumPy's `bitgen_t`: a state and three functions."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        generator = cgutils.create_struct_proxy(_GENERATOR)(context, builder)
        bits = cgutils.create_struct_proxy(numba.typeof(np.random.SFC64(0)))(context, builder)
        fields = builder.inttoptr(arguments[0], cgutils.intp_t.as_pointer())
        for place, name in enumerate(
            ("state", "fnptr_next_uint64", "fnptr_next_uint32", "fnptr_next_double")
        ):
            setattr(bits, name, builder.load(cgutils.gep(builder, fields, place)))
        bits.state_address, bits.bit_generator = bits.state, arguments[0]
        generator.bit_generator = bits._getvalue()
        return generator._getvalue()

    return _GENERATOR(types.int64), generate


@register_jitable
def _real_word(number: float) -> Any:
    require(abs(number) < 2.0**53)  # Python may be holding a whole number that a float cannot
    return np.float64(number + 0.0).view(np.int64)


@dataclass(frozen=True, eq=False)
class Adapter:
    compiled: Any
    shape: Shape

    @property
    def address(self) -> int:
        return int(self.compiled.address)


_compiled: dict[tuple[Any, ...], Any] = {}
_compiling = threading.RLock()


def compiled_once(
    functions: dict[str, Any], rest: Hashable, build: Callable[[dict[str, Any]], Result]
) -> Result:
    """`build(copies of the functions)`, remembered while they, their globals and `rest` stay the
    same. Raises NotCompilableError."""

    def copies(cloner: Cloner) -> dict[str, Any]:
        return {name: cloner.function(given, name) for name, given in functions.items() if given}

    names = copies(inspector := Cloner(to_compile=False))
    key = (*inspector.fingerprint, *names, rest)
    with _compiling:
        if key not in _compiled:
            if len(_compiled) >= _KEPT:
                del _compiled[next(iter(_compiled))]
            try:
                with warnings.catch_warnings(action="ignore", category=NumbaWarning):
                    _compiled[key] = build(copies(Cloner(to_compile=True)))
            except Exception as error:  # Numba raises many kinds, and Python can always take over
                _compiled[key] = _reason(error)
        result: Result | str = _compiled[key]
    if isinstance(result, str):
        raise NotCompilableError(result)
    return result


def adapt(reset: Any, step: Any, legal: Any, actions: Sequence[Any]) -> Adapter:
    """Compile the functions as they and their globals are now, or raise NotCompilableError."""
    return compiled_once(
        {"reset": reset, "step": step, "legal": legal},
        tuple(map(repr, actions)),
        lambda names: _compile(names, reset, actions),
    )


def from_source(source: str, name: str, names: dict[str, Any]) -> Any:
    """A function that generated `source` defines over `names`, to be inlined where it is called."""
    names |= {name: getattr(simulation, name) for name in ("RESET", "LEGAL", "YES", "NO")}
    names |= {"np": np, "carray": numba.carray, "pointer_at": pointer_at}
    names |= {"real_word": _real_word, "require": require, "__name__": __name__}
    exec(source, names)
    return numba.njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, forceinline=True)(names[name])


def _reason(error: Exception) -> str:
    message = re.sub(r"\x1b\[[\d;]*m", "", str(error))
    if isinstance(error, NotCompilableError):
        return message
    if own := re.search(r"NotCompilableError: (.*)", message):
        return own[1]
    for path, number, code in re.findall(
        r'File "(.*?)", line (\d+):\n(?:.*\n){1,4}?\s*(.*)\n\s*\^', message
    ):
        if "site-packages" not in path and "qlearn/usercode" not in path:
            return f"Numba cannot compile `{code.strip()}` ({path}, line {number})"
    telling = [
        line.strip() for line in message.splitlines() if line.strip() and "Failed in" not in line
    ]
    return f"Numba cannot compile it ({(telling or [type(error).__name__])[0][:150]})"


def _result_type(function: Any, *arguments: Any) -> Any:
    return numba.typeof(function).get_call_type(function.typingctx, arguments, {}).return_type


def action_table(actions: Sequence[Any]) -> tuple[Any, Any]:
    """The actions in a form that compiled code can index, and the type of one."""
    table: Any = tuple(actions)
    if {type(action) for action in table} <= {int, float}:
        table = np.array(table)
    kind = numba.typeof(table)
    if not isinstance(kind, types.Array | types.UniTuple):
        raise NotCompilableError("its actions are of mixed types")
    return table, kind.dtype


def _state_shape(names: dict[str, Any], python_reset: Any, action_type: Any) -> Shape:
    """Widened until it holds whatever `step` makes of it, as when a start of 0 becomes 0.5."""
    start_type = _result_type(names["reset"], _GENERATOR)
    example = python_reset(np.random.default_rng(0))  # it compiled, so it has no side effects
    shape, narrower = Shape.of(start_type, example), None
    while shape != narrower:
        result = _result_type(names["step"], shape.numba_type(), action_type, _GENERATOR)
        if not isinstance(result, types.BaseTuple) or len(result) != 3:
            raise NotCompilableError("step does not always return (next_state, reward, terminated)")
        shape, narrower = shape.joined(Shape.of(result[0], example)), shape
    return shape


def _compile(names: dict[str, Any], python_reset: Any, actions: Sequence[Any]) -> Adapter:
    names["actions"], action_type = action_table(actions)
    shape = _state_shape(names, python_reset, action_type)
    read, action = shape.reading(names), "actions[action]"
    source = _SOURCE.format(
        width=len(shape.kinds()),
        read=read,
        action=action,
        legal=f"YES if legal({read}, {action}) else NO" if "legal" in names else "YES",
        write_start="\n        ".join(shape.writing("start")),
        write_state="\n    ".join(shape.writing("state")),
    )
    serve = from_source(source, "serve", names | {"as_generator": as_generator})

    def guarded(request: int, action: int, row: int, new: int, reward: int, generator: int) -> Any:
        try:
            return serve(request, action, row, new, reward, generator)
        except Exception:
            return simulation.RAISED

    return Adapter(numba.cfunc(simulation.SIGNATURE)(guarded), shape)
