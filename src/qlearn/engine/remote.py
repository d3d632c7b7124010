"""Calling the learning step or a compiled world from Python, at the least cost per call."""

import functools
from collections.abc import Callable
from typing import Any

from numba.core import types

from qlearn.engine.addresses import Packed, unpack
from qlearn.engine.compiler import kernel
from qlearn.engine.episodes import FAILED, Life
from qlearn.engine.rule import Transition


@kernel
def _begin(address: int, kind: Any, state: int) -> Any:
    return unpack(address, kind).begin(state)


@kernel
def _react(
    address: int, kind: Any, next_state: int, reward: float, terminated: bool, truncated: bool
) -> Any:
    return unpack(address, kind).react(next_state, reward, terminated, truncated)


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
    life = unpack(address, kind)
    life.meet(state)
    step = Transition(state, action, reward, next_state, terminated)
    old, target, new, next_action = life.absorb(step, truncated, next_action)
    now = life.position[0]
    if life.mind.has_diverged(target - old, now["largest_reward"]):
        now["diverged"] = now["crowded"] = True
    full = life.mind.rule.clock[0]["episodes"] >= len(life.returns)
    return old, target, new, next_action, full or now["crowded"] or not life.mind.memory.has_room()


class Remote:
    """A `Life`'s methods as fast Python callables."""

    def __init__(self, life: Life) -> None:
        self._bind = Packed(life).bind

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


@kernel
def _move(address: int, kind: Any, state: int, action: int) -> Any:
    world = unpack(address, kind)
    return (world.reset(), 0.0, False, False) if state == FAILED else world.step(state, action)


class RemoteWorld:
    """A compiled world that Python can step."""

    def __init__(self, world: Any) -> None:
        self._world, self._packed, self.reseed = world, Packed(world), world.reseed
        self.step = self._packed.bind(_move, types.int64, types.int64)

    def __reduce__(self) -> Any:
        """A copy must point into its own arrays."""
        return RemoteWorld, (self._world,)

    def reset(self) -> int:
        return int(self.step(FAILED, 0)[0])
