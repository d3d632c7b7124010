"""How many episodes to sample: until the figures are within ±1%, or a budget of steps is spent.

Budgets are counts that take about two seconds, so that a seed gives one result on any machine.
"""

import math
from collections.abc import Callable

from qlearn.planning.deciders import Decider
from qlearn.planning.estimates import Estimate, gain_of, rate_of, score_of, value_of
from qlearn.planning.players import WeightsPlayer
from qlearn.planning.sampled import LONG_RUN, Plan, Sample, fading_steps
from qlearn.problems.problem import Problem
from qlearn.views.progress import ProgressBar

PRECISION = 0.01
_GAIN_PRECISION = 0.1

_COMPILED_STEPS, _PYTHON_STEPS, _ENVIRONMENT_STEPS = 25_000_000, 500_000, 250_000
_STEPS_PER_RESET, _MOST_EPISODES = 3, 1_000_000
_FEWEST_STEPS, _LEAST_SHARE, _FEWEST_PRECISE = 100_000, 0.04, 30
"""Before it stops early. A sample that has not yet met a rare loss looks precise, and these steps
miss one that comes once in 10,000 with a chance of e⁻¹⁰."""
_CONSTANT_STEPS = 4_000_000
"""The same, if all episodes agree though they drew random numbers: the mark of a rare outcome."""
_LONGEST_EPISODE = 1_000_000
_FEWEST_LONG_RUNS, _LONG_RUNS, _LONG_RUNS_SHARE = 3, 32, 1 / 3
"""Runs may differ for good, by where they begin or what they fall into, so a few will not do."""
_FIRST_RUN = 4
"""So many times as long, to find an end that comes late."""


def budget_of(sample: Sample) -> int:
    """In steps."""
    if sample.plan.steps is not None:
        return sample.plan.steps
    player, work, own_code = sample.player, 0, False
    if isinstance(player, WeightsPlayer):
        basis = player.basis
        own_code = basis.afterstates or basis.built_in_width < basis.width
        work = basis.width * len(basis.actions) * (4 if own_code else 1)
    compiled = _COMPILED_STEPS * 16 // (16 + work)
    if player.compiled:
        return compiled
    python = _ENVIRONMENT_STEPS if sample.problem.costly_steps or work else _PYTHON_STEPS
    return min(python, compiled // 10 if own_code else compiled)


def _work(episodes: int, steps: int) -> int:
    return steps + _STEPS_PER_RESET * episodes


def _spent(sample: Sample, episodes: int | None = None, steps: int | None = None) -> float:
    """As a share of the budget. However long the whole episodes took, half is left for the rest."""
    episodes, budget = len(sample) if episodes is None else episodes, budget_of(sample)
    work = _work(episodes, steps or sample.steps) - max(sample.whole_steps - budget // 2, 0)
    return max(work / budget, episodes / _MOST_EPISODES)


def _whole_share(sample: Sample, episodes: int, steps: int) -> float:
    """Of the budget, for episodes that are followed to their end. Where they last far longer than
    the discount, they would starve the value, which needs many short ones."""
    if sample.shortened or sample.value_steps >= sample.score_steps:
        return math.inf
    if len(sample) > 0 and sample.endless:
        return _LONG_RUNS_SHARE
    lengthy = episodes >= sample.plan.fewest_episodes and steps > 2 * sample.value_steps * episodes
    return 0.5 if lengthy else math.inf


def _within(estimate: Estimate, error: float, sample: Sample) -> bool:
    unproven = estimate.constant and sample.steps < _CONSTANT_STEPS
    return not unproven and max(estimate.below, estimate.above) <= error


def _precise(figure: Callable[[Sample], Estimate], sample: Sample) -> bool:
    return _within(estimate := figure(sample), PRECISION * abs(estimate.mean), sample)


class Sampling:
    """Plays `own`, and the same episodes of the `baseline`."""

    def __init__(
        self, problem: Problem, policy: Decider, baseline: Decider | None, plan: Plan
    ) -> None:
        self._problem, self._plan = problem, plan
        with ProgressBar("Evaluating", plan.progress) as self._bar:
            self.own = self._begin(policy, True)
            self.baseline = None if baseline is None else self._begin(baseline, False)
            self._samples = [self.own] if self.baseline is None else [self.own, self.baseline]
            self._pair()
            while True:
                if self._should_shorten():
                    self.own.shorten()
                if self._finished():
                    break
                self._extend(self.own, self._next_size())
                self._pair()
        for sample in self._samples:
            sample.finish()

    def _extend(self, sample: Sample, count: int) -> None:
        plan = self._plan

        def enough(episodes: int, steps: int) -> bool:
            share = episodes / plan.episodes if plan.episodes else _spent(sample, episodes, steps)
            self._bar.update(min(share, 1.0), f"{episodes:,} episodes")
            overrun = share > 1.5 and episodes >= plan.fewest_episodes
            starving = share >= _whole_share(sample, episodes, steps)
            return plan.episodes is None and (overrun or starving or sample.player.crowded)

        if count > len(sample):
            sample.extend(count, enough)

    def _begin(self, decider: Decider, scored: bool) -> Sample:
        """The first episodes show whether any ends, and so how far the others are followed."""
        plan, sample = self._plan, Sample(self._problem, decider, self._plan, scored)
        budget, fading = budget_of(sample), fading_steps(self._problem.gamma)
        longest = min(max(budget // 10, LONG_RUN), _LONGEST_EPISODE, plan.steps or _LONGEST_EPISODE)
        affordable = LONG_RUN if plan.episodes else budget * _LONG_RUNS_SHARE / _LONG_RUNS
        first, later = (
            int(min(max(times * affordable, fading), LONG_RUN, longest))
            for times in (_FIRST_RUN, 1)
        )
        sample.longest = first
        self._extend(sample, 1)
        if later < first == sample.score_steps and sample.endless:
            sample = Sample(self._problem, decider, plan, scored)
            sample.longest = later
            self._extend(sample, 1)
        sample.examine_chance()
        if sample.longest not in (sample.value_steps, sample.score_steps):
            return sample
        while not (sample.ends or sample.deterministic or self._has_long_runs(sample)):
            self._extend(sample, len(sample) + 1)
        if sample.ends:
            if not (sample.records["terminated"] | sample.records["truncated"]).all():
                sample = Sample(self._problem, decider, plan, scored)
            sample.longest = longest
            self._extend(sample, 1)
        return sample

    def _has_long_runs(self, sample: Sample) -> bool:
        count = len(sample)
        spent = _spent(sample) >= _LONG_RUNS_SHARE or sample.player.crowded
        most = min(_LONG_RUNS, self._plan.episodes or _LONG_RUNS)
        return count >= most or (count >= _FEWEST_LONG_RUNS and spent)

    def _pair(self) -> None:
        own, baseline = self.own, self.baseline
        if baseline is not None:
            if not own.shortened:
                self._extend(own, len(baseline))
            wanted = len(own.valued)
            self._extend(baseline, wanted)
            baseline.trim(wanted)
            if len(baseline) < wanted:
                own.trim(len(baseline))
        for sample in self._samples:
            sample.trim(self._plan.episodes or len(sample))

    @property
    def _share(self) -> float:
        return max(map(_spent, self._samples))

    def _next_size(self) -> int:
        own, plan = self.own, self._plan
        count = len(own)
        if plan.episodes:
            return plan.episodes
        if own.shortened:  # the episodes to come are cheaper than those so far
            cost = min(own.value_steps, own.score_steps) + _STEPS_PER_RESET
            affordable = count + math.ceil((1 - self._share) * budget_of(own) / cost)
        else:
            affordable = math.ceil(count / self._share)
        wanted = max(min(2 * count, affordable), count + 1)
        return min(wanted, _MOST_EPISODES)

    def _should_shorten(self) -> bool:
        own, fixed = self.own, self._plan.episodes is not None
        if own.shortened:
            return False
        if own.score_steps < own.value_steps == own.longest:
            return not own.ends  # the value is only a bound, and the score needs less
        starving = _spent(own) >= _whole_share(own, len(own), own.steps)
        if own.endless and own.value_steps < own.score_steps:
            return fixed or starving or _precise(rate_of, own)
        return starving and not fixed

    def _finished(self) -> bool:
        own, plan, samples = self.own, self._plan, self._samples
        if plan.episodes:
            return len(own) >= plan.episodes
        if any(x.player.crowded for x in samples):
            return True
        if all(x.deterministic for x in samples):  # chance may come from where it was not seen
            return self._share >= 1 or min(_work(len(x), x.steps) for x in samples) >= _FEWEST_STEPS
        bounded = own.endless and own.value_steps == own.score_steps
        if len(own) < plan.fewest_episodes and not bounded:
            return False
        if self._share >= 1:
            return True
        if max(x.steps for x in samples) < _FEWEST_STEPS or self._share < _LEAST_SHARE:
            return False
        if bounded:
            return _precise(rate_of, own)
        return len(own) >= _FEWEST_PRECISE and self._all_precise()

    def _all_precise(self) -> bool:
        """Of the figures that more episodes would still improve."""
        own = self.own
        valued, scored = len(own.valued) == len(own), len(own.scored) == len(own)
        if valued and not _precise(value_of, own):
            return False
        if scored and not _precise(rate_of if own.endless else score_of, own):
            return False
        if self.baseline is None or not valued:
            return True
        gain, value = gain_of(own, self.baseline), float(own.valued["value"].mean())
        return _within(gain, min(PRECISION * abs(value), _GAIN_PRECISION * abs(gain.mean)), own)
