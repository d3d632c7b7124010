"""Baird's counterexample (1995), in its form for Q-learning."""

from collections.abc import Iterator

from qlearn.features.own import Features
from qlearn.problems.mdp import MDP

WEIGHTS = dict.fromkeys([f"w{n}" for n in range(1, 9)], 1.0) | {"w7": 10.0}
"""The start from which it diverges."""


def _outcomes(state: int, action: str) -> Iterator[tuple[float, int, float, bool]]:
    for following in (7,) if action == "solid" else range(1, 7):
        yield 1.0 if action == "solid" else 1 / 6, following, 0.0, False


def _features(state: int, action: str) -> dict[str, float]:
    if action == "dashed":
        return {f"dashed {state}": 1.0}
    return {"w7": 1.0, "w8": 2.0} if state == 7 else {f"w{state}": 2.0, "w8": 1.0}


def baird() -> MDP:
    """Every reward is 0, and weights of 0 give the true values. Each step starts afresh, so that
    all states are updated equally often."""
    start = dict.fromkeys(range(1, 8), 1 / 7)
    model = MDP.from_function(start, ["dashed", "solid"], _outcomes, gamma=0.99, max_steps=1)
    model.features = Features(_features, [*WEIGHTS, *(f"dashed {n}" for n in range(1, 8))])
    return model
