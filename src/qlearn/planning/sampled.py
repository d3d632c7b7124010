"""A policy's value estimated from fresh episodes."""

import math
from typing import Any

import numpy as np
from scipy import special

from qlearn.engine import rollouts
from qlearn.engine.arrays import Floats, Records
from qlearn.engine.episodes import FAILED
from qlearn.engine.outlook import NO_ACTION
from qlearn.engine.randomness import EVALUATION, stream
from qlearn.errors import DivergenceError
from qlearn.planning import deciders
from qlearn.planning.deciders import Decider
from qlearn.policies.policy import Policy
from qlearn.problems.problem import Problem
from qlearn.problems.samplers import Sampler
from qlearn.views.progress import ProgressBar

LONGEST_EPISODE = 100_000
NEGLIGIBLE_WEIGHT = 1e-6
_DEFAULT_EPISODES, _DEFAULT_STEPS, _FEWEST_EPISODES = 10_000, 250_000, 10
_CHUNK = 2**14


def mean_interval(samples: Floats) -> tuple[float, float]:
    """Student's 95% interval for the mean."""
    if not np.isfinite(samples).all():
        return (mean(samples),) * 2
    if len(samples) < 2:
        return -math.inf, math.inf
    half = special.stdtrit(len(samples) - 1, 0.975) * samples.std(ddof=1) / math.sqrt(len(samples))
    return float(samples.mean() - half), float(samples.mean() + half)


@np.errstate(invalid="ignore")
def mean(samples: Floats) -> float:
    return float(samples.mean())


class _PythonActor:
    def __init__(self, decider: Decider, problem: Problem, sampler: Sampler) -> None:
        self._decider, self._problem, self._sampler = decider, problem, sampler
        self._known: dict[int, int] = {}

    def preferred(self, state: int) -> int:
        if (action := self._known.get(state)) is None:
            label, legal = self._sampler.as_given(state), self._sampler.index.legal[state]
            action = deciders.decide(self._decider, self._problem, label, legal)
            if isinstance(self._decider, Policy):  # a function may be random
                self._known[state] = action
        return action

    def any_legal(self, state: int, position: float) -> int:
        return rollouts.TableActor(np.zeros(0, int), self._sampler.index.legal).any_legal(
            state, position
        )


class SampledValues:
    def __init__(
        self,
        problem: Problem,
        decider: Decider,
        epsilon: float,
        horizon: int | None,
        episodes: int | None,
        seed: int,
    ) -> None:
        self._problem, self._decider = problem, decider
        gamma, limit = problem.gamma, min(problem.max_steps or math.inf, horizon or math.inf)
        fading = (
            math.inf if gamma == 1 else math.log(NEGLIGIBLE_WEIGHT) / math.log(max(gamma, 1e-9))
        )
        value_steps = horizon or math.ceil(fading if gamma < 1 else LONGEST_EPISODE)
        score_steps = int(limit) if limit < math.inf else max(value_steps, LONGEST_EPISODE)
        records = np.zeros(episodes or _DEFAULT_EPISODES, rollouts.EPISODE)
        records["state"], records["action"], records["weight"] = FAILED, NO_ACTION, 1.0
        seeds = np.random.default_rng([seed, EVALUATION]).integers(2**63, size=len(records))
        course = rollouts.Course(
            gamma, epsilon, value_steps, score_steps, seeds, stream(seed, EVALUATION)
        )
        self.records = self._play(course, records, math.inf if episodes else _DEFAULT_STEPS, limit)

        endless = ~self.records["terminated"] & ~self.records["truncated"]
        self.values, self.scores = self.records["value"].copy(), self.records["score"].copy()
        if not np.isfinite(self.values).all():
            raise DivergenceError(f"{problem.name} gave a reward that is not a finite number.")
        # An episode that was given up while its rewards still ran on has no finite total.
        drift = self.records["total"] - self.records["halfway_total"]
        running = endless & (drift != 0)
        if limit == math.inf:
            self.scores[running] = np.copysign(np.inf, drift[running])
        if gamma == 1 and horizon is None:
            self.values[running] = np.copysign(np.inf, drift[running])
        self.cut_at = int(self.records["length"][endless].max(initial=0))

    def _play(
        self, course: rollouts.Course, records: Records, budget: float, limit: float
    ) -> Records:
        sampler = self._problem.sampler(0)
        choices = self._table_choices(sampler)
        actor, index, steps = _PythonActor(self._decider, self._problem, sampler), 0, 0
        with ProgressBar("Evaluating") as bar:
            while index < len(records) and (steps < budget or index < _FEWEST_EPISODES):
                spare = _CHUNK
                if choices is not None and sampler.compiled:
                    if sampler.index.grows:
                        sampler.index.reserve(len(sampler.index) + 2 * _CHUNK + 2)
                    table_actor = rollouts.TableActor(choices, sampler.index.legal)
                    index, spare, intact = rollouts.roll_out_compiled(
                        sampler.world, table_actor, course, records, index, spare
                    )
                    if not intact:
                        state = int(records[index]["state"])
                        sampler.recover(None if state == FAILED else state)
                if choices is None or not sampler.compiled:
                    with np.errstate(over="ignore"):  # the engine's generator wraps around
                        world = sampler.in_python(None)
                        index, spare, _ = rollouts.roll_out(
                            world, actor, course, records, index, spare
                        )
                steps += _CHUNK - spare
                if limit == math.inf and index > 0 and not records["terminated"][:index].any():
                    # The problem seems not to end, so only the discounted value is worth sampling.
                    course = course._replace(score_steps=course.value_steps)
                bar.update(max(index / len(records), min(steps / budget, 1)), f"{index:,} episodes")
        return records[:index]

    def _table_choices(self, sampler: Sampler) -> Any:
        """The policy as an array by the sampler's rows, where the compiled loop can use one."""
        policy, index = self._decider, sampler.index
        if not (isinstance(policy, Policy) and sampler.compiled) or policy.table.coding is not None:
            return None
        table = policy.table
        if index.grows:
            index.admit(table.states)
        states = index.labels()
        choices = deciders.table_choices(policy, self._problem.actions, states, table.choices)
        known = np.flatnonzero(choices != NO_ACTION)
        return choices if sampler.compiled and index.legal[known, choices[known]].all() else None
