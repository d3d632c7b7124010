"""The result of `search`."""

import contextlib
import functools
from collections.abc import Mapping

import numpy as np

from qlearn.engine.arrays import Floats
from qlearn.files.atomic import PathLike
from qlearn.planning.deciders import as_decider
from qlearn.planning.evaluating import evaluate, sample
from qlearn.planning.evaluation import Evaluation
from qlearn.planning.sampled import Plan
from qlearn.policies.policy import Policy
from qlearn.problems.freezing import frozen
from qlearn.problems.mdp import MDP
from qlearn.problems.problem import Problem
from qlearn.searching.methods import Method
from qlearn.views import text

_FINAL_EPISODES = 100
_FLAT = (
    "every round did alike, and no episode ended. If ending is the aim, the returns gave the "
    "search nothing to follow: use train, or start from its policy"
)
_STOPS = {
    "budget": "the budget was used up",
    "settled": "it had stopped improving",
    "interrupted": "it was interrupted",
}


class Search:
    """`curve` holds the value of each round's policy, and `curve_steps` the steps played by then.

    `value`, `score` and the score's 95% `interval` come from fresh episodes, or exactly from a
    model. `stopped` is "budget", "settled" or "interrupted".
    """

    def __init__(
        self,
        problem: Problem,
        method: Method,
        policy: Policy,
        curves: Floats,
        steps: int,
        seed: int,
        stopped: str,
    ) -> None:
        self.problem, self.method, self.policy = problem, method, policy
        self.curve, self.curve_steps = curves[:, 0], curves[:, 1].astype(int)
        self.rounds, self.steps, self.seed, self.stopped = len(curves), steps, seed, stopped
        copy = frozen(problem, problem)
        self._problem = copy.value
        if not copy.is_frozen and stopped != "interrupted":
            with contextlib.suppress(Exception):  # it is raised again when a figure is read
                _ = self.evaluation

    @functools.cached_property
    def evaluation(self) -> Evaluation:
        if isinstance(problem := self._problem, MDP):
            return evaluate(problem, self.policy)
        plan = Plan(0.0, None, None, self.seed, fewest_episodes=_FINAL_EPISODES)
        return sample(problem, as_decider(self.policy, "policy", problem), None, plan)

    @property
    def value(self) -> float:
        return self.evaluation.value

    @property
    def score(self) -> float:
        return self.evaluation.score

    @property
    def interval(self) -> tuple[float, float]:
        return self.evaluation.score_interval

    @property
    def weights(self) -> Mapping[str, float]:
        return self.policy.weights

    def save(self, path: PathLike) -> None:
        self.policy.save(path)

    def __repr__(self) -> str:
        effort = f"{text.count(self.rounds, 'round')}, {text.count(self.steps, 'step')}"
        shown = self.curve[:: max(1, -(-self.rounds // 8))]
        flat = bool(self.rounds > 1 and np.ptp(self.curve) == 0 and self.evaluation.end_chance == 0)
        facts = [
            ("Searched", f"{effort}, seed {self.seed}; {_STOPS[self.stopped]}"),
            ("Score", self.evaluation.describe_score()),
            ("Value", self.evaluation.describe_value()),
            *self.evaluation.caveats(),
            ("Curve", ", ".join(text.figure(value, 4) for value in shown.tolist())),
            *[("No lead", _FLAT)] * flat,
            ("Found", self.policy.backing.summary()),
        ]
        return text.report(f"{self.method!r} on {self.problem!r}", facts, repr(self.weights))
