"""The user's part of encoding a state, compiled: legal actions, afterstates and own features."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numba.core import types
from numba.extending import overload, register_jitable

from qlearn.engine.arrays import Ints
from qlearn.engine.encoding import Encoder
from qlearn.engine.outlook import ILLEGAL
from qlearn.usercode.adapter import Adapter, action_table, require_legal_compiles
from qlearn.usercode.arithmetic import require
from qlearn.usercode.compiling import compiled_once, entry_point
from qlearn.usercode.origins import Analysis, Typed
from qlearn.usercode.refusals import GENERATED, NotCompilableError

# It writes through bare pointers: the encoder's arrays would be reference-counted at every use.
_SOURCE = """
def entry(row_address, places_address, slot):
    row = carray(pointer_at(row_address, np.int64), {width})
    places = pointer_at(places_address, np.int64)
    known = pointer_at(places[0] + 8 * {count} * slot, np.float64)
    spans = pointer_at(places[1] + 16 * {rows} * slot, np.int64)
    cells, amounts = pointer_at(places[2], np.int32), pointer_at(places[3], np.float64)
    state, any_legal = {read}, False
    for number in range({count}):
        action, known[number] = actions[number], ILLEGAL
        span = 2 * number * ({rows} > 1)
        end = spans[span]
        if {legal}:
            any_legal = True
            seen, reward = {after}
            require(abs(reward) < np.inf)
            known[number] = np.float64(reward)
            {for_each_action}
        spans[span + 1] = end - spans[span]
    {once}
    return YES if any_legal else RAISED
"""


class OwnFeatures(NamedTuple):
    """A user's function. Its feature `n` has the cell first + n · stride + action · shift."""

    function: Any
    takes_action: bool
    size: int
    most_active: int
    first: int
    stride: int
    shift: int


def _write_point(point: Any, length: int, place: int, state: Any) -> Any:
    """Lay the state's numbers out from `place` on, and return the place after them."""


@overload(_write_point, strict=False, jit_options={"forceinline": True})
def _select_point(point: Any, length: Any, place: Any, state: Any) -> Any:
    def number(point: Any, length: int, place: int, state: Any) -> int:
        require(place < length and math.isfinite(state))
        point[place] = state
        return place + 1

    def numbers(point: Any, length: int, place: int, state: Any) -> Any:
        for one in state:
            place = _write_point(point, length, place, one)
        return place

    if not isinstance(state, types.BaseTuple):
        return numbers if isinstance(state, types.Array) else number
    calls = "".join(
        f"    place = write(point, length, place, state[{n}])\n" for n in range(len(state))
    )
    return _defined(
        f"def parts(point, length, place, state):\n{calls}    return place", write=_write_point
    )


def _defined(source: str, **names: Any) -> Any:
    """A tuple's parts are taken one by one, in generated code: a loop over them is far slower."""
    found: dict[str, Any] = {}
    exec(compile(source, GENERATED, "exec"), names, found)
    return found.popitem()[1]


@register_jitable(forceinline=True)
def _enter(cells: Any, amounts: Any, end: int, own: Any, feature: int, amount: float) -> int:
    size, _, first, stride = own
    require(0 <= feature < size and abs(amount) < np.inf)
    # The | refuses a float.
    cells[end], amounts[end] = first + (feature | 0) * stride, np.float64(amount)
    return end + (amount != 0)


def _enter_all(cells: Any, amounts: Any, end: int, own: Any, result: Any) -> Any:
    """Enter what a user's function returned from `end` on, and return the new end."""


@overload(_enter_all, strict=False, jit_options={"forceinline": True})
def _select_entries(cells: Any, amounts: Any, end: Any, own: Any, result: Any) -> Any:
    def dense(cells: Any, amounts: Any, end: int, own: Any, result: Any) -> int:
        require(len(result) == own[0] == own[1])
        for feature in range(len(result)):
            end = _enter(cells, amounts, end, own, feature, result[feature])
        return end

    def sparse(cells: Any, amounts: Any, end: int, own: Any, result: Any) -> int:
        features, given = result
        require(len(features) == len(given) <= own[1])
        for place in range(len(features)):
            end = _enter(cells, amounts, end, own, features[place], given[place])
        return end

    if isinstance(result, types.Number | types.Boolean):
        parts = ["result"]
    elif not isinstance(result, types.BaseTuple):
        return dense
    elif not isinstance(result[0], types.Number | types.Boolean):
        return sparse
    else:
        parts = [f"result[{n}]" for n in range(len(result))]
    lines = [f"end = enter(cells, amounts, end, own, {n}, {x})" for n, x in enumerate(parts)]
    body = "\n    ".join([f"require({len(parts)} == own[0] == own[1])", *lines, "return end"])
    return _defined(
        f"def parts(cells, amounts, end, own, result):\n    {body}", enter=_enter, require=require
    )


@dataclass(frozen=True, eq=False)
class Describer:
    compiled: Any

    @property
    def address(self) -> int:
        return int(self.compiled.address)


def places_of(encoder: Encoder) -> Ints:
    """The addresses that a describer writes to."""
    rows = encoder.rows
    return np.array(
        [x.ctypes.data for x in (rows.known, rows.spans, rows.cells, rows.amounts, encoder.points)],
        np.int64,
    )


def _require_in_subset(
    names: dict[str, Any], own: Sequence[OwnFeatures], state: Typed, action: Typed
) -> None:
    analysis, seen = Analysis(), state
    if "legal" in names:
        require_legal_compiles(analysis, names["legal"], state, action)
    if "after" in names:  # Python, too, gives each call its own copy of the state
        result = analysis.call(names["after"], state, action)
        if not isinstance(result.kind, types.BaseTuple) or len(result.kind) != 2:
            raise NotCompilableError("after does not always return (afterstate, reward)")
        seen = result.parts()[0]
    for number, features in enumerate(own):
        given = seen.shared() if "after" in names else state
        analysis.call(names[f"features_{number}"], *(given, action)[: 1 + features.takes_action])


def describer_for(
    adapter: Adapter,
    actions: Sequence[Any],
    legal: Any,
    after: Any,
    own: Sequence[OwnFeatures],
    dimensions: int,
) -> Describer:
    """`dimensions` is the length of a point, or 0 if none is needed. Raises NotCompilableError."""
    shape, functions = adapter.shape, {"legal": legal, "after": after}
    functions |= {f"features_{n}": features.function for n, features in enumerate(own)}

    def build(names: dict[str, Any]) -> Describer:
        names["actions"], action = action_table(actions)
        _require_in_subset(names, own, adapter.state, action)
        read = shape.reading(names)  # a fresh copy, for functions that change their arrays
        entries = [
            f"end = enter_all(cells, amounts, end, ({x.size}, {x.most_active}, {x.first} + "
            f"{x.shift} * number, {x.stride}), "
            f"features_{n}({'seen' if after else read}{', action' * x.takes_action}))"
            for n, x in enumerate(own)
        ]
        point = f"pointer_at(places[4] + {8 * dimensions} * number, np.float64)"
        writing = [f"require(write_point({point}, {dimensions}, 0, seen) == {dimensions})"] * (
            dimensions > 0
        )
        per_action = bool(after) or any(features.takes_action for features in own)
        each, once = (writing, []) if after else ([], ["seen, number = state, 0", *writing])
        if per_action:
            each += entries
        else:
            once += ["end = spans[0]", *entries, "spans[1] = end - spans[0]"]
        source = _SOURCE.format(
            width=len(shape.kinds()),
            read=read,
            count=len(actions),
            rows=len(actions) if per_action else 1,
            legal="legal(state, action)" if legal else "True",
            after=f"after({read}, action)" if after else "state, 0.0",
            for_each_action="; ".join(each),
            once="; ".join(once),
        )
        names |= {"enter_all": _enter_all, "write_point": _write_point, "ILLEGAL": ILLEGAL}
        return Describer(entry_point(source, names))

    rest = adapter, tuple(features[1:] for features in own), dimensions
    return compiled_once(functions, rest, build)
