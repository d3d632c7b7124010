"""A simulator's functions, compiled behind one address that the engine can call."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numba
import numpy as np
from numba.core import types

from qlearn.usercode import subset
from qlearn.usercode.arithmetic import EXACT
from qlearn.usercode.compiling import GENERATOR, compiled_once, entry_point
from qlearn.usercode.origins import Analysis, Origin, Typed, origins_of
from qlearn.usercode.packing import Shape
from qlearn.usercode.refusals import NotCompilableError

_SOURCE = """
def entry(request, action, row_address, new_address, reward_address, generator):
    row = carray(pointer_at(row_address, np.int64), {width})
    new_row = carray(pointer_at(new_address, np.int64), {width})
    if request == LEGAL:
        return {legal}
    if request == RESET:
        start = reset(as_generator(generator))
        {write_start}
        return NO
    state, reward, terminated = step({read}, actions[action], as_generator(generator))
    pointer_at(reward_address, np.float64)[0] = np.float64(reward)
    if terminated:
        return YES
    {write_state}
    return NO
"""


@dataclass(frozen=True, eq=False)
class Adapter:
    compiled: Any
    shape: Shape
    state: Typed

    @property
    def address(self) -> int:
        return int(self.compiled.address)


def adapt(reset: Any, step: Any, legal: Any, actions: Sequence[Any]) -> Adapter:
    """Compile the functions as they and their globals are now, or raise NotCompilableError."""
    return compiled_once(
        {"reset": reset, "step": step, "legal": legal},
        (*map(type, actions), *map(repr, actions)),
        lambda names: _compile(names, reset, actions),
    )


def action_table(actions: Sequence[Any]) -> tuple[Any, Typed]:
    """The actions in a form that compiled code can index, and what one of them is."""
    table: Any = tuple(actions)
    classes = set(map(type, table))
    if classes <= {int, float} and max(map(abs, table)) < EXACT:
        table = np.array(table)
        origin = Origin.WHOLE if len(classes) > 1 else Origin.PYTHON
        return table, Typed(numba.typeof(table).dtype, origin)
    kind = numba.typeof(table)
    if not (isinstance(kind, types.UniTuple) and subset.is_data(kind)):
        raise NotCompilableError("its actions are not all numbers, text, enums or like tuples")
    return table, Typed(kind.dtype, Analysis().items_in(kind, origins_of(table)))


def require_legal_compiles(analysis: Analysis, legal: Any, state: Typed, action: Typed) -> None:
    if not subset.has_truth(analysis.call(legal, state.shared(), action).kind):
        raise NotCompilableError("legal does not return True or False")


def _state_of(names: dict[str, Any], python_reset: Any, action: Typed) -> tuple[Shape, Typed]:
    """Widened until it holds whatever `step` makes of it, as when a start of 0 becomes 0.5."""
    analysis, rng = Analysis(), Typed(GENERATOR, Origin.PYTHON)
    state = analysis.call(names["reset"], rng)
    example = python_reset(np.random.default_rng(0))  # it compiled, so it has no side effects
    shape, narrower = Shape.of(state.kind, example), None
    state = state.widened(shape.numba_type())
    while state != narrower:
        result = analysis.call(names["step"], state, action, rng)
        if not isinstance(result.kind, types.BaseTuple) or len(result.kind) != 3:
            raise NotCompilableError("step does not always return (next_state, reward, terminated)")
        following, reward, terminated = result.parts()
        if not (subset.is_scalar(subset.bare(reward.kind)) and subset.has_truth(terminated.kind)):
            raise NotCompilableError("step's reward or terminated is not a single number")
        if isinstance(terminated.kind, types.Float):
            raise NotCompilableError("step's terminated is a float, not a flag")
        shape = shape.joined(Shape.of(following.kind, example))
        state, narrower = state.widened(shape.numba_type(), following), state
    if "legal" in names:
        require_legal_compiles(analysis, names["legal"], state, action)
    return shape, state


def _compile(names: dict[str, Any], python_reset: Any, actions: Sequence[Any]) -> Adapter:
    names["actions"], action = action_table(actions)
    shape, state = _state_of(names, python_reset, action)
    read = shape.reading(names)
    source = _SOURCE.format(
        width=len(shape.kinds()),
        read=read,
        legal=f"YES if legal({read}, actions[action]) else NO" if "legal" in names else "YES",
        write_start="\n        ".join(shape.writing("start", names)),
        write_state="\n    ".join(shape.writing("state", names)),
    )
    return Adapter(entry_point(source, names), shape, state)
