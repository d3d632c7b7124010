"""The user's part of encoding a state, compiled: legal actions, afterstates and own features."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numba
import numpy as np
from numba.core import types
from numba.extending import overload, register_jitable

from qlearn.engine.addresses import unpack
from qlearn.engine.outlook import ILLEGAL
from qlearn.engine.simulation import RAISED
from qlearn.usercode.adapter import action_table, compiled_once, from_source
from qlearn.usercode.arithmetic import require
from qlearn.usercode.packing import Shape

_SOURCE = """
def describe(row_address, encoder_address, slot):
    row = carray(pointer_at(row_address, np.int64), {width})
    encoder = unpack(encoder_address, ENCODER)
    state, any_legal = {read}, False
    for number in range({count}):
        action = actions[number]
        if {legal}:
            any_legal = True
            seen, known = {after}
            require(abs(known) < np.inf)
            encoder.open_pair(slot, number, np.float64(known))
            {for_each_action}
        else:
            encoder.open_pair(slot, number, ILLEGAL)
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


def _write_point(points: Any, row: int, place: int, state: Any) -> Any:
    """Lay the state's numbers out from `place` on, and return the place after them."""


@overload(_write_point, strict=False, jit_options={"forceinline": True})
def _select_point(points: Any, row: Any, place: Any, state: Any) -> Any:
    def number(points: Any, row: int, place: int, state: Any) -> int:
        require(place < points.shape[1] and math.isfinite(state))
        points[row, place] = state
        return place + 1

    def numbers(points: Any, row: int, place: int, state: Any) -> int:
        require(place + len(state) <= points.shape[1])
        for offset in range(len(state)):
            require(math.isfinite(state[offset]))
            points[row, np.uint64(place + offset)] = state[offset]
        return place + len(state)

    if not isinstance(state, types.BaseTuple | types.Array):
        return number
    if isinstance(getattr(state, "dtype", None), types.Number | types.Boolean):
        return numbers
    calls = "place"
    for part in range(len(state)):
        calls = f"write(points, row, {calls}, state[{part}])"
    return eval(f"lambda points, row, place, state: {calls}", {"write": _write_point})


@register_jitable(forceinline=True)
def _enter(encoder: Any, slot: int, action: int, own: Any, feature: int, amount: float) -> None:
    size, _, first, stride, shift = own
    require(0 <= feature < size and abs(amount) < np.inf)
    encoder.enter(slot, action, first + feature * stride + action * shift, np.float64(amount))


def _enter_all(encoder: Any, slot: int, action: int, own: Any, result: Any) -> None:
    """Enter what a user's function returned: every amount, or (features, amounts)."""


@overload(_enter_all, strict=False, jit_options={"forceinline": True})
def _select_entries(encoder: Any, slot: Any, action: Any, own: Any, result: Any) -> Any:
    def dense(encoder: Any, slot: int, action: int, own: Any, result: Any) -> None:
        require(len(result) == own[0] == own[1])
        for feature in range(len(result)):
            _enter(encoder, slot, action, own, feature, result[feature])

    def sparse(encoder: Any, slot: int, action: int, own: Any, result: Any) -> None:
        features, amounts = result
        require(len(features) == len(amounts) <= own[1])
        for place in range(len(features)):
            _enter(encoder, slot, action, own, features[place], amounts[place])

    def single(encoder: Any, slot: int, action: int, own: Any, result: Any) -> None:
        require(own[0] == 1)
        _enter(encoder, slot, action, own, 0, result)

    if not isinstance(result, types.BaseTuple):
        return single if isinstance(result, types.Number | types.Boolean) else dense
    if not isinstance(result[0], types.Number | types.Boolean):
        return sparse
    floats = ", ".join(f"np.float64(result[{part}])" for part in range(len(result)))
    source = (
        f"lambda encoder, slot, action, own, result: dense(encoder, slot, action, own, ({floats},))"
    )
    return eval(source, {"np": np, "dense": register_jitable(forceinline=True)(dense)})


@dataclass(frozen=True, eq=False)
class Describer:
    compiled: Any

    @property
    def address(self) -> int:
        return int(self.compiled.address)


def describer_for(
    shape: Shape,
    actions: Sequence[Any],
    legal: Any,
    after: Any,
    own: Sequence[OwnFeatures],
    dimensions: int,
    encoder_kind: Any,
) -> Describer:
    """`dimensions` is the length of a point, or 0 if none is needed. Raises NotCompilableError."""
    functions = {"legal": legal, "after": after}
    functions |= {f"features_{n}": features.function for n, features in enumerate(own)}

    def build(names: dict[str, Any]) -> Describer:
        read = shape.reading(names)  # a fresh copy, for functions that change their arrays
        entries = [
            f"enter_all(encoder, slot, number, {features[2:]}, "
            f"features_{n}({'seen' if after else read}{', action' * features.takes_action}))"
            for n, features in enumerate(own)
        ]
        point = [f"require(write_point(encoder.points, number, 0, seen) == {dimensions})"]
        point *= dimensions > 0
        each, once = (point, []) if after else ([], point)
        (each if after or any(features.takes_action for features in own) else once).extend(entries)
        source = _SOURCE.format(
            width=len(shape.kinds()),
            read=read,
            count=len(actions),
            legal="legal(state, action)" if legal else "True",
            after=f"after({read}, action)" if after else "state, 0.0",
            for_each_action="; ".join(each),
            once="; ".join(["seen, number = state, 0", *once] if once else []),
        )
        names |= {"actions": action_table(actions)[0], "ENCODER": encoder_kind.instance_type}
        names |= {"enter_all": _enter_all, "write_point": _write_point, "unpack": unpack}
        describe = from_source(source, "describe", names | {"ILLEGAL": ILLEGAL, "RAISED": RAISED})

        def guarded(row: int, encoder: int, slot: int) -> Any:
            try:
                return describe(row, encoder, slot)
            except Exception:
                return RAISED

        return Describer(numba.cfunc(types.int64(*[types.int64] * 3))(guarded))

    rest = shape, tuple(map(repr, actions)), tuple(features[1:] for features in own), dimensions
    return compiled_once(functions, rest, build)
