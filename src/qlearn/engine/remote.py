"""Calling the learning step from Python, once per step, at the least possible cost.

Numba takes microseconds to type and unpack nested tuples. So the tuple is packed into a buffer
once, and each call passes only its address, straight to the compiled code.
"""

import functools
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba.core import types
from numba.extending import intrinsic

from qlearn.engine.compiler import kernel
from qlearn.engine.episodes import Life
from qlearn.engine.rule import Transition

_PACKED_BYTES = 4096


@intrinsic
def _store(typing_context: Any, address: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        layout = context.get_value_type(value)
        assert context.get_abi_sizeof(layout) <= _PACKED_BYTES
        builder.store(arguments[1], builder.inttoptr(arguments[0], layout.as_pointer()))
        return context.get_dummy_value()

    return types.none(address, value), generate


@intrinsic
def _load(typing_context: Any, address: Any, kind: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        layout = context.get_value_type(kind.instance_type)
        return builder.load(builder.inttoptr(arguments[0], layout.as_pointer()), typ=layout)

    return kind.instance_type(address, kind), generate


@kernel
def _pack(address: int, life: Life) -> None:
    _store(address, life)


@kernel
def _begin(address: int, kind: Any, state: int) -> Any:
    return _load(address, kind).begin(state)


@kernel
def _react(
    address: int, kind: Any, next_state: int, reward: float, terminated: bool, truncated: bool
) -> Any:
    return _load(address, kind).react(next_state, reward, terminated, truncated)


@kernel
def _absorb(
    address: int,
    kind: Any,
    state: int,
    action: int,
    reward: float,
    next_state: int,
    terminated: bool,
    truncated: bool,
    next_action: int,
) -> Any:
    life = _load(address, kind)
    life.meet(state)
    step = Transition(state, action, reward, next_state, terminated)
    old, target, new, next_action = life.absorb(step, truncated, next_action)
    now = life.position[0]
    full = life.mind.rule.clock[0]["episodes"] >= len(life.returns)
    return old, target, new, next_action, full or now["crowded"] or not life.mind.memory.has_room()


class Remote:
    """A `Life`'s methods as fast Python callables."""

    def __init__(self, life: Life) -> None:
        self._life = life  # the buffer points into its arrays
        self._buffer = np.zeros(_PACKED_BYTES // 8, np.int64)
        self._kind = types.TypeRef(numba.typeof(life))
        _pack(self._buffer.ctypes.data, life)

    def _bind(self, function: Any, *parameters: Any) -> Callable[..., Any]:
        entry_point = function.compile((types.int64, self._kind, *parameters))
        return functools.partial(entry_point, self._buffer.ctypes.data, None)

    @functools.cached_property
    def begin(self) -> Callable[..., Any]:
        return self._bind(_begin, types.int64)

    @functools.cached_property
    def react(self) -> Callable[..., Any]:
        return self._bind(_react, types.int64, types.float64, types.boolean, types.boolean)

    @functools.cached_property
    def absorb(self) -> Callable[..., Any]:
        """Also returns whether room must be made before the next call."""
        whole, flag = types.int64, types.boolean
        return self._bind(_absorb, whole, whole, types.float64, whole, flag, flag, whole)
