"""Fresh episodes of a policy: a sample that can grow, and a trial of a fixed size."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from qlearn.engine import rollouts
from qlearn.engine.arrays import Floats, Records
from qlearn.engine.randomness import EVALUATION, stream
from qlearn.engine.rollouts import NOT_BEGUN
from qlearn.engine.threads import interruptibly
from qlearn.errors import DivergenceError
from qlearn.planning.deciders import Decider, as_decider
from qlearn.planning.players import CHUNK, blank_episodes, player_for
from qlearn.policies.policy import Policy
from qlearn.problems.freezing import frozen
from qlearn.problems.generators import DrawDetector
from qlearn.problems.labels import Label, plain
from qlearn.problems.problem import Problem
from qlearn.usercode.restarts import restartable

LONG_RUN = 100_000
"""Steps after which an episode is taken not to end, unless others have ended."""

_NEGLIGIBLE_WEIGHT = 1e-6
_TRIAL_EPISODES = 10_000
_TRACED_STEPS, _LONGEST_CYCLE = 256, 2000


class Plan(NamedTuple):
    epsilon: float
    horizon: int | None
    episodes: int | None
    """If None, as many as the precision needs and `steps` allows."""
    seed: int
    steps: int | None = None
    """If None, a budget that suits the kind of problem and policy."""
    progress: bool = True
    fewest_episodes: int = 10


class Ending(NamedTuple):
    state: Label
    reward: float


def fading_steps(gamma: float, negligible: float = _NEGLIGIBLE_WEIGHT) -> float:
    """After so many steps, the discount leaves nothing that matters."""
    return math.inf if gamma == 1 else math.ceil(math.log(negligible, max(gamma, 1e-9)))


class Sample:
    """Episode n has the same seed in every sample of a plan: common random numbers.

    An episode is followed until its value and its score are both known, or for `longest` steps
    where they need more. After `shorten`, only until one of them is.
    """

    def __init__(self, problem: Problem, decider: Decider, plan: Plan, scored: bool = True) -> None:
        self.problem, self.plan, self._decider, self._scored = problem, plan, decider, scored
        self.player = player_for(problem, decider, plan.seed)
        self.limit = min(problem.max_steps or math.inf, plan.horizon or math.inf)
        self.records, self.steps, self.longest = blank_episodes(0), 0, LONG_RUN
        self.deterministic = self.ends = False
        self.cycle: Floats | None = None
        """The rewards that a deterministic episode was seen to repeat for ever."""
        self._whole: int | None = None
        self.whole_steps = 0
        """The steps before `shorten`."""
        self._seeding = np.random.default_rng([plan.seed, EVALUATION])
        self._seeds, self._exploring = np.zeros(0, np.int64), stream(plan.seed, EVALUATION)

    def __len__(self) -> int:
        return len(self.records)

    @property
    def value_steps(self) -> int:
        longest = max(self.longest, self.problem.max_steps or 0)
        return self.plan.horizon or int(min(fading_steps(self.problem.gamma), longest))

    @property
    def score_steps(self) -> int:
        return int(self.limit if self.limit < math.inf else self.longest) * self._scored

    @property
    def shortened(self) -> bool:
        return self._whole is not None

    @property
    def whole(self) -> Records:
        """The episodes that were followed for both figures."""
        return self.records[: self._whole]

    @property
    def valued(self) -> Records:
        return self.records if self.value_steps <= self.score_steps else self.whole

    @property
    def scored(self) -> Records:
        return self.records if self.score_steps <= self.value_steps else self.whole

    @property
    def endless(self) -> bool:
        """Whether there are no episodes to speak of: there is no limit, and none has ended."""
        return self.limit == math.inf and not self.ends

    def shorten(self) -> None:
        self._whole, self.whole_steps = len(self), self.steps

    def _course(self, shortened: bool) -> rollouts.Course:
        steps = [self.value_steps, self.score_steps]
        value_steps, score_steps = [min(steps)] * 2 if shortened else steps
        terms = value_steps, score_steps, self._seeds, self._exploring
        return rollouts.Course(self.problem.gamma, self.plan.epsilon, *terms)

    def _with_room(self, count: int) -> Records:
        records = interruptibly(10 * count, blank_episodes, count)
        records[: len(self)] = self.records
        if (lacking := count - len(self._seeds)) > 0:
            self._seeds = np.append(self._seeds, self._seeding.integers(2**63, size=lacking))
        return records

    def _keep(self, records: Records) -> None:
        added = records[len(self) :]
        if not np.isfinite(added["value"]).all() or not np.isfinite(added["total"]).all():
            raise DivergenceError(f"{self.problem.name} gave a reward that is not a finite number.")
        self.records, self.steps = records, self.steps + int(added["length"].sum())
        self.ends = self.ends or bool((added["terminated"] | added["truncated"]).any())
        if self.deterministic and not self._all_alike():
            self.deterministic, self.cycle = False, None

    def _all_alike(self) -> bool:
        figures = self.valued["value"], self.scored["score"], self.whole[["length", "terminated"]]
        return all((x == x[0]).all() for x in figures)

    def extend(self, count: int, enough: Callable[[int, int], bool]) -> None:
        """Play until there are `count` episodes, or `enough(episodes, steps)`. The episode under
        way is then finished, as leaving it out would favour short ones."""
        records, index, steps = self._with_room(count), len(self), self.steps
        course = self._course(self.shortened)
        while index < len(records):
            index, steps = self.player.play(course, records, index, CHUNK), steps + CHUNK
            if index < len(records) and enough(index, steps):
                records = records[: index + 1]
        self._keep(records)

    def trim(self, count: int) -> None:
        self.steps -= int(self.records["length"][count:].sum())
        self.records = self.records[:count]

    def examine_chance(self) -> None:
        """After the first episode: if that drew no random number, play a second under watch. If it
        draws none either, the sample counts as deterministic for as long as its episodes agree."""
        if self.plan.epsilon > 0 or self.player.drew or self._world_drew():
            return
        detector, records = DrawDetector(self.problem, self._decider), self._with_room(2)
        course = self._course(False)
        with detector.tracing():
            index = self.player.play(course, records, 1, _TRACED_STEPS)
        while index < 2:
            index = self.player.play(course, records, index, CHUNK)
        self._keep(records)
        self.deterministic = self._all_alike() and not (detector.drew() or detector.made_generator)
        # An environment's observation may leave out part of its state, such as a count of days.
        if self.deterministic and not self.ends and not self.problem.costly_steps:
            self.cycle = self._find_cycle()

    def _world_drew(self) -> bool:
        """From the generator that this library gave it. An environment has its own."""
        if self.problem.costly_steps:
            return False
        sampler = self.player.sampler
        after = sampler.snapshot()
        with np.errstate(over="ignore"):
            sampler.world.reseed(self._seeds[0])
        return bool(sampler.snapshot() != after)

    def _find_cycle(self) -> Floats | None:
        """Go on with the latest episode, to see if it comes back to where it stands."""
        discounted = self.limit < math.inf and self.problem.gamma < 1
        if discounted or self.plan.horizon is not None:
            return None  # no figure is a sum without end
        record, sampler, rewards = self.records[-1:].copy(), self.player.sampler, list[float]()
        course = self._course(False)._replace(score_steps=2**62)
        origin = plain(sampler.as_given(int(record["state"][0])))
        while len(rewards) < _LONGEST_CYCLE and self.player.play(course, record, 0, 1) == 0:
            rewards.append(float(record["last_reward"][0]))
            if plain(sampler.as_given(int(record["state"][0]))) == origin:
                return np.array(rewards)
        return None

    def finish(self) -> None:
        """A result holds no table of states or compiled code, and sees no later edits."""
        del self.player
        shared = [self._decider] if isinstance(self._decider, Policy) else []
        self._replayed = frozen((self.problem, self._decider), self.problem, *shared).value

    @restartable
    def endings(self) -> list[Ending]:
        """Found by playing the same episodes again, one at a time."""
        problem, decider = self._replayed
        player = player_for(problem, as_decider(decider, "policy", problem), self.plan.seed)
        records, found = blank_episodes(len(self)), []
        course = self._course(False)._replace(rng=stream(self.plan.seed, EVALUATION))
        for index, length in enumerate(self.records["length"].tolist()):
            for last in (length - 1, length):
                while records[index]["length"] < last or records[index]["state"] == NOT_BEGUN:
                    steps = min(CHUNK, last - int(records[index]["length"]))
                    player.play(course, records[: index + 1], index, steps)
                if last < length:
                    state = player.sampler.as_given(int(records[index]["state"]))
            found.append(Ending(state, float(records[index]["last_reward"])))
        return found


class SampledValues(Sample):
    """A quick trial to rank policies by: the episodes that end within the plan's steps."""

    def __init__(self, problem: Problem, decider: Decider, plan: Plan) -> None:
        super().__init__(problem, decider, plan)
        records, index, steps = self._with_room(plan.episodes or _TRIAL_EPISODES), 0, 0
        course, budget = self._course(False), math.inf if plan.episodes else plan.steps or 0
        while index < len(records) and (steps < budget or index < plan.fewest_episodes):
            index, steps = self.player.play(course, records, index, CHUNK), steps + CHUNK
        self._keep(records[:index])
        self.values: Floats = self.records["value"].copy()
