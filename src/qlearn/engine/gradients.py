"""The policy gradient of a softmax policy, from whole episodes."""

from typing import Any

import numpy as np

from qlearn.engine.actors import LinearActor
from qlearn.engine.arrays import Floats, Records, wide
from qlearn.engine.compiler import inline, kernel
from qlearn.engine.episodes import FAILED
from qlearn.engine.exploration import Softmax
from qlearn.engine.outlook import ILLEGAL

TRAIL = np.dtype([("state", "i8"), ("action", "i8"), ("reward", "f8")])


@inline
def leave_trail(world: Any, actor: Any, seed: int, trail: Records) -> int:
    """Play one episode, and return its length, or FAILED. Python runs this for its own worlds."""
    world.reseed(seed)
    state = world.reset()
    for length in range(len(trail)):
        if state == FAILED:
            return FAILED
        step, action = trail[length], actor.preferred(state)
        step["state"], step["action"] = state, action
        state, step["reward"], terminated, truncated = world.step(state, action)
        if terminated or truncated:
            return length + 1
    return FAILED if state == FAILED else len(trail)


@kernel
def leave_trail_compiled(world: Any, actor: LinearActor, seed: int, trail: Records) -> int:
    return leave_trail(world, actor, seed, trail)


@kernel
def add_gradient(
    actor: LinearActor,
    trail: Records,
    gamma: float,
    baseline: Floats,
    gradient: Floats,
    returns: Floats,
) -> None:
    """Add Σ (Gₜ − baseline[t]) ∇ log π(aₜ | sₜ) to `gradient`, and each Gₜ to `returns[t]`."""
    policy, ahead = Softmax(1.0), 0.0
    for time in range(len(trail) - 1, -1, -1):
        step = trail[time]
        state, ahead = wide(step["state"]), step["reward"] + gamma * ahead
        returns[time] += ahead
        values = actor.look(state)
        total = policy.total_weight(values)
        for action in range(values.actions):
            if values.of(action) > ILLEGAL:
                surprise = (action == step["action"]) - policy.weight(values, action) / total
                actor.rows.add_to(state, action, gradient, (ahead - baseline[time]) * surprise)
