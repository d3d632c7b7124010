"""A policy's value estimated from fresh episodes."""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from qlearn.engine import rollouts
from qlearn.engine.arrays import Floats, Ints, Records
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
DEFAULT_STEPS = 250_000
_DEFAULT_EPISODES, _FEWEST_EPISODES = 10_000, 10
_CHUNK = 2**12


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


class Plan(NamedTuple):
    epsilon: float
    horizon: int | None
    episodes: int | None
    """If None, as many as fit in `steps`."""
    seed: int
    steps: int = DEFAULT_STEPS


class SampledValues:
    def __init__(self, problem: Problem, decider: Decider, plan: Plan) -> None:
        self._problem, self._decider = problem, decider
        self._limit = min(problem.max_steps or math.inf, plan.horizon or math.inf)
        self._sampler = problem.sampler(0)
        self._choices = self._table_choices()
        self._actor = _PythonActor(decider, problem, self._sampler)
        self.records = records = self._play(plan)

        self.values, self.scores = records["value"].copy(), records["score"].copy()
        if not np.isfinite(self.values).all():
            raise DivergenceError(f"{problem.name} gave a reward that is not a finite number.")
        self.given_up = ~records["terminated"] & ~records["truncated"]
        # An episode that was given up while its rewards still ran on has no finite total.
        drift = records["total"] - records["halfway_total"]
        running = self.given_up & (drift != 0)
        if self._limit == math.inf:
            self.scores[running] = np.copysign(np.inf, drift[running])
        if problem.gamma == 1 and plan.horizon is None:
            self.values[running] = np.copysign(np.inf, drift[running])

    def _course(self, plan: Plan, episodes: int) -> rollouts.Course:
        gamma, longest = self._problem.gamma, min(LONGEST_EPISODE, plan.steps)
        fading = longest if gamma == 1 else math.log(NEGLIGIBLE_WEIGHT, max(gamma, 1e-9))
        value_steps = plan.horizon or math.ceil(fading)
        score_steps = int(self._limit) if self._limit < math.inf else max(value_steps, longest)
        seeds = np.random.default_rng([plan.seed, EVALUATION]).integers(2**63, size=episodes)
        rng = stream(plan.seed, EVALUATION)
        return rollouts.Course(gamma, plan.epsilon, value_steps, score_steps, seeds, rng)

    def _play(self, plan: Plan) -> Records:
        records = np.zeros(plan.episodes or _DEFAULT_EPISODES, rollouts.EPISODE)
        records["state"], records["action"], records["weight"] = FAILED, NO_ACTION, 1.0
        course, index, steps = self._course(plan, len(records)), 0, 0
        budget = math.inf if plan.episodes else plan.steps
        with ProgressBar("Evaluating") as bar:
            while index < len(records) and (steps < budget or index < _FEWEST_EPISODES):
                index, steps = self._play_chunk(course, records, index), steps + _CHUNK
                if (
                    self._limit == math.inf
                    and index >= 3
                    and not records["terminated"][:index].any()
                ):
                    # The problem seems not to end, so only the discounted value is worth sampling.
                    course = course._replace(score_steps=course.value_steps)
                bar.update(max(index / len(records), min(steps / budget, 1)), f"{index:,} episodes")
        return records[:index]

    def _play_chunk(self, course: rollouts.Course, records: Records, index: int) -> int:
        sampler, steps = self._sampler, _CHUNK
        if self._choices is not None and sampler.compiled:
            if sampler.index.grows:
                sampler.index.reserve(len(sampler.index) + 2 * _CHUNK + 2)
            actor = rollouts.TableActor(self._choices, sampler.index.legal)
            index, steps, intact = rollouts.roll_out_compiled(
                sampler.world, actor, course, records, index, steps
            )
            if intact:
                return index
            state = int(records[index]["state"])
            sampler.recover(None if state == FAILED else state)
        with np.errstate(over="ignore"):  # the engine's generator wraps around
            return rollouts.roll_out(
                sampler.in_python(None), self._actor, course, records, index, steps
            )[0]

    def _table_choices(self) -> Ints | None:
        """The policy as an array by the sampler's rows, where the compiled loop can use one."""
        policy, sampler, index = self._decider, self._sampler, self._sampler.index
        if not (isinstance(policy, Policy) and sampler.compiled) or policy.table.coding is not None:
            return None
        table = policy.table
        if index.grows:
            index.admit(table.states)
        states = index.labels()
        choices = deciders.table_choices(policy, self._problem.actions, states, table.choices)
        known = np.flatnonzero(choices != NO_ACTION)
        return choices if sampler.compiled and index.legal[known, choices[known]].all() else None
