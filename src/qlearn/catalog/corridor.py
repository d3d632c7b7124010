"""Sutton and Barto's short corridor with switched actions."""

from collections.abc import Iterator

from qlearn.features.own import Features
from qlearn.problems.mdp import MDP

_SWITCHED, _GOAL = 1, 3


def _outcomes(state: int, action: str) -> Iterator[tuple[float, int, float, bool]]:
    forward = (action == "right") != (state == _SWITCHED)
    following = state + 1 if forward else max(state - 1, 0)
    yield 1.0, following, -1.0, following == _GOAL


def _features(state: int, action: str) -> tuple[bool, bool]:
    return action == "left", action == "right"


def short_corridor() -> MDP:
    """The features see only the action, so every policy that is not random walks for ever."""
    model = MDP.from_function(0, ["left", "right"], _outcomes, gamma=1.0)
    model.features = Features(_features, ["left", "right"])
    return model
