"""A policy's value estimated from fresh episodes."""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from qlearn.engine import rollouts
from qlearn.engine.arrays import Floats, Records
from qlearn.engine.episodes import FAILED
from qlearn.engine.randomness import EVALUATION, stream
from qlearn.engine.threads import interruptibly
from qlearn.errors import DivergenceError
from qlearn.planning.deciders import Decider
from qlearn.planning.players import CHUNK, blank_episodes, player_for
from qlearn.problems.labels import Label
from qlearn.problems.problem import Problem
from qlearn.views.progress import ProgressBar

LONGEST_EPISODE = 100_000
NEGLIGIBLE_WEIGHT = 1e-6
DEFAULT_STEPS = 250_000
_DEFAULT_EPISODES = 10_000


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


class Plan(NamedTuple):
    epsilon: float
    horizon: int | None
    episodes: int | None
    """If None, as many as fit in `steps`."""
    seed: int
    steps: int = DEFAULT_STEPS
    progress: bool = True
    fewest_episodes: int = 10


class Ending(NamedTuple):
    state: Label
    reward: float


class SampledValues:
    def __init__(self, problem: Problem, decider: Decider, plan: Plan) -> None:
        self._problem, self._decider, self._plan = problem, decider, plan
        self._limit = min(problem.max_steps or math.inf, plan.horizon or math.inf)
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
        fading = max(longest, self._problem.max_steps or 0) * 1.0
        if gamma < 1:
            fading = math.log(NEGLIGIBLE_WEIGHT, max(gamma, 1e-9))
        value_steps = plan.horizon or math.ceil(fading)
        score_steps = int(self._limit) if self._limit < math.inf else max(value_steps, longest)
        seeds = np.random.default_rng([plan.seed, EVALUATION]).integers(2**63, size=episodes)
        rng = stream(plan.seed, EVALUATION)
        return rollouts.Course(gamma, plan.epsilon, value_steps, score_steps, seeds, rng)

    def endings(self) -> list[Ending]:
        """Found by playing the same episodes again, one at a time."""
        player = player_for(self._problem, self._decider, self._plan.seed)
        records, found = blank_episodes(len(self.records)), []
        course = self._course(self._plan, len(records))
        for index, length in enumerate(self.records["length"].tolist()):
            for last in (length - 1, length):
                while records[index]["length"] < last or records[index]["state"] == FAILED:
                    steps = min(CHUNK, last - int(records[index]["length"]))
                    player.play(course, records[: index + 1], index, steps)
                if last < length:
                    state = player.sampler.as_given(int(records[index]["state"]))
            found.append(Ending(state, float(records[index]["last_reward"])))
        return found

    def _play(self, plan: Plan) -> Records:
        player = player_for(self._problem, self._decider, plan.seed)
        count = plan.episodes or _DEFAULT_EPISODES
        records = interruptibly(10 * count, blank_episodes, count)
        course, index, steps = self._course(plan, len(records)), 0, 0
        budget = math.inf if plan.episodes else plan.steps
        with ProgressBar("Evaluating", plan.progress) as bar:
            while index < len(records) and (steps < budget or index < plan.fewest_episodes):
                index, steps = player.play(course, records, index, CHUNK), steps + CHUNK
                if (
                    self._limit == math.inf
                    and index >= 3
                    and not records["terminated"][:index].any()
                ):
                    # The problem seems not to end, so only the discounted value is worth sampling.
                    course = course._replace(score_steps=course.value_steps)
                bar.update(max(index / len(records), min(steps / budget, 1)), f"{index:,} episodes")
        return records[:index]
