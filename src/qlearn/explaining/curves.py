"""How a run went: its returns, and its distance from the exact values."""

import warnings
from typing import NamedTuple

import numpy as np

from qlearn.engine.arrays import Bools, Floats, Ints
from qlearn.errors import QlearnError, QlearnWarning
from qlearn.explaining.updates import Json, finite
from qlearn.learning.schedules import Decay, PerVisit
from qlearn.learning.workspace import Workspace
from qlearn.planning.exact import reachable
from qlearn.planning.models import model_of
from qlearn.planning.solution import solve
from qlearn.problems.mdp import MDP
from qlearn.problems.problem import Problem

MAX_POINTS = 500


class Yardstick(NamedTuple):
    """The values of the best ε-greedy policy; at ε = 0, q*."""

    q: Floats
    epsilon: float
    counted: Bools

    def distance(self, q: Floats) -> float:
        """The root mean square, over the pairs that can be reached."""
        return float(np.sqrt(np.mean((q[self.counted] - self.q[self.counted]) ** 2)))

    def describe(self) -> Json:
        return {"epsilon": self.epsilon, "q": finite(self.q)}


def lasting_epsilon(workspace: Workspace) -> float:
    """How much the policy whose values the agent learns will still explore in the end."""
    agent, exploration = workspace.agent, workspace.exploration
    if workspace.takes_turns:
        return 0.0
    if not agent.on_policy or agent.temperature is not None:
        return getattr(agent, "target_epsilon", None) or 0.0
    return exploration.end if isinstance(exploration, Decay | PerVisit) else exploration


def yardstick(problem: Problem, epsilon: float) -> Yardstick | None:
    """None without a model, or where some exact values are not finite."""
    if not isinstance(model := problem.rules, MDP):
        return None
    try:
        with warnings.catch_warnings(action="ignore", category=QlearnWarning):
            q = solve(problem, epsilon=epsilon).q
    except QlearnError:
        return None
    counted = model.choosable() & reachable(model_of(model), model)[:, None]
    return Yardstick(q, epsilon, counted)


def by_episode(figures: Floats | Ints) -> Json:
    """Each point is the mean of `block` episodes, placed at the last of them."""
    block = max(1, -(-len(figures) // MAX_POINTS))
    firsts = np.arange(0, len(figures), block)
    lasts = np.minimum(firsts + block, len(figures))
    means = np.add.reduceat(figures, firsts) / (lasts - firsts)
    return {"x": lasts.tolist(), "y": means.tolist(), "block": block}
