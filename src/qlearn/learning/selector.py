"""Stops a run on features that has no budget.

Learning on features need not converge, and can lose what it had. So the greedy policy plays fresh
episodes from time to time, and the run stops when it has stopped improving. The default method then
returns its best weights. An agent that the user named returns its last, so it goes on until they
are about as good.
"""

import functools
import math
from dataclasses import dataclass

import numpy as np

from qlearn.engine.arrays import Floats
from qlearn.learning.feature_workspace import FeatureWorkspace
from qlearn.learning.patience import Patience
from qlearn.learning.settling import Verdict
from qlearn.learning.workspace import NEVER
from qlearn.policies.policy import Policy
from qlearn.policies.weighted import WeightedValues
from qlearn.problems.freezing import frozen
from qlearn.problems.problem import Problem
from qlearn.problems.samplers import Sampler
from qlearn.problems.turns import TurnBased

_CHEAP_STEPS = Patience(
    first_turn=20_000, fewest_steps=1_000_000, most_steps=50_000_000, growth=1.15
)
_COSTLY_STEPS = Patience(first_turn=10_000, fewest_steps=200_000, most_steps=1_500_000, growth=1.15)
_MOST_WORK = 2e10
"""In active features read."""
_WAIT, _LEAST_GAIN, _RETRIAL = 2.5, 0.01, 4
_LONGEST_EPISODE = 100_000


@dataclass
class Scorebook:
    costly: bool
    named: bool
    turn_ends: int = 0
    finished: bool = False
    settled: bool = False
    worst: float = math.inf
    best: float = -math.inf
    best_step: int = 0
    marked: float = -math.inf
    """The value at the latest clear gain."""
    marked_step: int = 0
    latest: float = 0.0


class Selector:
    def __init__(
        self,
        problem: Problem,
        sampler: Sampler,
        workspace: FeatureWorkspace,
        seed: int,
        log: Scorebook,
    ) -> None:
        self._problem, self._sampler, self._workspace = problem, sampler, workspace
        self._seed, self.log = seed, log
        self._patience = _COSTLY_STEPS if log.costly else _CHEAP_STEPS
        self._trial: Floats = np.zeros(0)
        log.turn_ends = log.turn_ends or workspace.steps + self._patience.first_turn
        # An episode that never ends would leave the start behind, and the value is judged there.
        fading = _LONGEST_EPISODE if problem.gamma == 1 else max(1000, 10 / (1 - problem.gamma))
        self._horizon = min(problem.max_steps or int(fading), NEVER)
        if not log.named:
            workspace.position["max_steps"] = self._horizon

    @property
    def verdict(self) -> Verdict:
        return Verdict(self.log.marked_step, 0.0, self.log.settled)

    def _turn_length(self) -> int:
        patience = self._patience
        return max(patience.first_turn, round((patience.growth - 1) * self._workspace.steps))

    def _fresh_seed(self, purpose: int) -> int:
        entropy = [self._seed, self._workspace.steps, purpose]
        return int(np.random.default_rng(entropy).integers(2**62))

    def _play(self, purpose: int, times: int) -> Floats:
        from qlearn.planning.deciders import as_decider
        from qlearn.planning.sampled import Plan, SampledValues

        workspace, problem = self._workspace, self._tried_on
        steps = times * self._turn_length() // 8
        plan = Plan(0.0, self._horizon, None, self._fresh_seed(purpose), steps, False, 10 * times)
        policy = Policy(WeightedValues(workspace.basis, workspace.weights()))
        return SampledValues(problem, as_decider(policy, "policy", problem), plan).values

    @functools.cached_property
    def _tried_on(self) -> Problem:
        """An environment is copied, so that trials do not disturb the episode under way."""
        problem = self._problem
        if isinstance(problem, TurnBased):
            return problem.against("random")
        return frozen(problem, problem).value if problem.costly_steps else problem

    def examine(self) -> None:
        """A policy that looks like the best so far plays again, so that luck does not choose it."""
        self._trial = self._play(0, 1)
        if self._trial.mean() > self.log.best:
            self._trial = self._play(1, _RETRIAL)

    def end_turn(self) -> None:
        log, workspace, steps = self.log, self._workspace, self._workspace.steps
        value = log.latest = float(self._trial.mean())
        log.worst = min(log.worst, value)
        noise = 2 * self._trial.std() / math.sqrt(len(self._trial))
        margin = max(noise, _LEAST_GAIN * (max(value, log.best) - log.worst))
        if value > log.best:
            log.best, log.best_step = value, steps
            if not log.named:
                best_weights = workspace.array(
                    "best_weights", workspace.size, workspace.basis.dtype
                )
                best_weights[:] = workspace.weights()
            if value - log.marked > margin:
                log.marked, log.marked_step = value, steps
        if self._problem.costly_steps and self._tried_on is self._problem:  # it cannot be copied
            workspace.abandon_episode()
            self._sampler.in_python().reseed(self._fresh_seed(2))

        memory = workspace.agent.memory
        updates = 1 if memory is None or log.costly else 1 + memory.updates
        affordable = _MOST_WORK / (workspace.width * len(workspace.actions) + 50)
        waited = steps >= _WAIT * log.marked_step and steps * updates >= self._patience.fewest_steps
        spent = steps * updates >= min(self._patience.most_steps, affordable)
        # While every trial has had the same result, nothing has been found yet.
        is_good = not log.named or value >= log.best - margin
        log.settled = bool(waited and is_good and (log.best > log.worst or spent))
        log.finished = log.settled or spent
        log.turn_ends = steps + self._turn_length()
