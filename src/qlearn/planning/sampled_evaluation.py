"""The result of a sampled evaluation, and what its report admits to."""

import functools
import math

import numpy as np

from qlearn.engine.arrays import Floats
from qlearn.engine.rollouts import WARM_UP_PARTS
from qlearn.planning.estimates import Estimate, gain_of, growth_of, rate_of, score_of, value_of
from qlearn.planning.evaluation import Evaluation
from qlearn.planning.sampled import Ending, Sample
from qlearn.planning.sequential import PRECISION
from qlearn.planning.time_limit import time_limit_caveats
from qlearn.views import text

_FEWEST_FOR_TAILS = 100


def _stated(estimate: Estimate, unit: str = "") -> str:
    """The figure, as a bound if episodes were cut off with no limit to what they had left."""
    figure, (low, high) = text.figure(estimate.mean), estimate.interval
    if not np.isinf(estimate.rest).any():
        return figure + unit
    if math.isinf(low) and math.isinf(high):
        return f"unknown: so far {figure}{unit}"
    side, bound = ("least", low) if math.isinf(high) else ("most", high)
    stated = text.figure(bound)
    return f"at {side} {stated}{unit}" + f": so far {figure}" * (stated != figure)


class SampledEvaluation(Evaluation):
    exact = False
    failure_past_limit: str | None = None

    def __init__(self, own: Sample, baseline: Sample | None) -> None:
        super().__init__(own.problem, own.plan.horizon)
        self._own, self._value, self.episodes = own, value_of(own), len(own)
        self.value, self.interval = self._value.mean, self._value.interval
        self._gain = None if baseline is None else gain_of(own, baseline)
        self._deterministic = own.deterministic and (baseline is None or baseline.deterministic)
        if baseline is not None and self._gain is not None:
            self.baseline_value, self.gain = value_of(baseline).mean, self._gain.mean
            self.gain_interval = self._gain.interval

    @functools.cached_property
    def _score(self) -> Estimate:
        return score_of(self._own)

    @functools.cached_property
    def _rate(self) -> Estimate:
        return rate_of(self._own)

    @property
    def score(self) -> float:
        return self._score.mean

    @property
    def score_interval(self) -> tuple[float, float]:
        return self._score.interval

    @property
    def reward_per_step(self) -> float:
        return self._rate.mean

    @property
    def reward_per_step_interval(self) -> tuple[float, float]:
        return self._rate.interval

    @functools.cached_property
    def scores(self) -> Floats:
        return self._own.scored["score"].copy()

    def endings(self) -> list[Ending]:
        return self._own.endings()

    @property
    def end_chance(self) -> float:
        return float(self._own.whole["terminated"].mean())

    def _doubt(self, estimate: Estimate, deterministic: bool) -> str:
        low, high = estimate.interval
        if deterministic and math.isclose(low, high, rel_tol=1e-4):
            return "every episode alike, and no random numbers seen"
        doubt = f"{text.interval((low, high))}, from {text.count(estimate.episodes, 'episode')}"
        error = max(estimate.below, estimate.above)
        short = PRECISION * abs(estimate.mean) < error < abs(estimate.mean)
        if short and math.isfinite(high - low):
            return f"{doubt}; ±{text.percent(round(error / abs(estimate.mean), 3))}"
        return doubt

    def describe_value(self) -> str:
        return f"{_stated(self._value)} ({self._doubt(self._value, self._own.deterministic)})"

    def describe_score(self) -> str:
        own = self._own
        if not own.endless:
            doubt = self._doubt(self._score, own.deterministic)
            return f"{self._describe_total(_stated(self._score))} ({doubt})"
        measured = own.cycle is None and not np.isinf(self._rate.rest).any()
        span = (
            f"from step {own.score_steps // WARM_UP_PARTS:,} on" if measured else "in the long run"
        )
        rate = _stated(self._rate, f" a step {span}")
        ending = f"no episode ended within {text.count(own.score_steps, 'step')}"
        if own.cycle is not None:
            ending = f"the episode ends up in a cycle of {text.count(len(own.cycle), 'step')}"
        return f"{rate} ({self._doubt(self._rate, own.deterministic)}); {ending}"

    def describe_gain(self) -> str:
        assert self._gain is not None
        doubt = self._doubt(self._gain, self._deterministic)
        return f"{self._describe_lead(_stated(self._gain))} ({doubt})"

    def caveats(self) -> list[tuple[str, str]]:
        facts = self._cut_offs() + self._trends() + self._time_limit() + self._tails()
        records = self._own.records
        if guesses := int(records["guesses"].sum()):
            share = text.percent(guesses / self._own.steps)
            unknown = f"{share} of steps were in states that the policy never saw"
            facts.append(("Guesses", f"{unknown}; the first legal action was used there"))
        return [*facts, ("Unseen", self._describe_unseen())]

    def _cut_offs(self) -> list[tuple[str, str]]:
        own, facts = self._own, []
        records = own.whole
        unfinished = ~records["terminated"] & ~records["truncated"]
        if self.horizon is None and unfinished.any() and not own.endless:
            share, steps = f"{unfinished.sum():,} of {len(records):,}", records["length"].max()
            if own.ends:
                fact = f"{share} episodes had not ended after {steps:,} steps"
            else:
                rate = f"{text.figure(self.reward_per_step)} a step"
                doubt = self._doubt(self._rate, own.deterministic)
                fact = (
                    f"no episode ended by itself in {steps:,} steps; the score is {rate} ({doubt})"
                )
            facts.append(("Unfinished" if own.ends else "No ending", fact))
        if self.failure_past_limit is not None:
            fact = (
                f"the problem raised {self.failure_past_limit} past max_steps, so the value "
                f"counts only {self.horizon:,} steps. If it ends there, return terminated=True"
            )
            facts.append(("Cut short", fact))
        if (cut := float(records["truncated"].mean())) > 0:
            fact = (
                f"the environment itself cut off {text.percent(cut)} of episodes. The value omits "
                "their rest, and its interval allows for it"
            )
            facts.append(("Cut short", fact))
        return facts

    def _trends(self) -> list[tuple[str, str]]:
        own, facts = self._own, []
        if own.endless and np.isinf(self._rate.rest).any():
            way = "rising" if self._rate.rest[1] > 0 else "falling"
            fact = f"the reward per step was still {way} after {own.score_steps:,} steps"
            facts.append(("Drifting", f"{fact}, and may go on without limit"))
        if growth_of(own):
            fact = "rewards grow about as fast as the discount shrinks them, so the value is only"
            facts.append(("Growing", f"{fact} a bound. If the problem has an end, give horizon"))
        return facts

    def _time_limit(self) -> list[tuple[str, str]]:
        records = self._own.valued
        later = records["value"] - records["limited_value"]
        noise = 0.0 if len(later) < 2 else 3 * later.std(ddof=1) / math.sqrt(len(later))
        if self.horizon is not None or (abs(later.mean()) <= noise and np.median(later) == 0):
            return []
        return time_limit_caveats(
            self.problem, self.value, float(self._own.records["limited_value"].mean())
        )

    def _estimates(self) -> list[Estimate]:
        second = self._rate if self._own.endless else self._score
        return [x for x in (self._value, second, self._gain) if x is not None]

    def _tails(self) -> list[tuple[str, str]]:
        estimates = self._estimates()
        if heavy := [x for x in estimates if x.heavy]:
            fact = "a few very large outcomes make up much of the mean, so the interval is widened"
            if any(np.isinf([x.below, x.above]).any() for x in heavy):
                fact = (
                    "the largest outcomes grow so fast with the sample that the tail is too heavy "
                    "for an interval on that side, and the estimate may be far off"
                )
            return [("Heavy tail", fact)]
        if rare := min((x.rare for x in estimates if x.rare), default=0):
            fact = (
                f"the most extreme rewards came in only {text.count(rare, 'episode')}, too rare to "
                "measure well; the interval allows for that"
            )
            return [("Rare outcome", fact)]
        return []

    def _describe_unseen(self) -> str:
        """By the rule of three: what n trials never showed has a chance below 3 / n."""
        own = self._own
        steps, episodes = (max(int(float(f"{n / 3:.2g}")), 1) for n in (own.steps, len(own)))
        fact = (
            f"an outcome rarer than 1 in {text.count(steps, 'step')}, or 1 in "
            f"{text.count(episodes, 'episode')}, could have been missed, and the intervals do not "
            "allow for a large one"
        )
        if own.endless and own.cycle is None:
            fact += f". Nor do they for a change after step {own.score_steps:,}"
        if self._value.constant or (self._gain is not None and self._gain.constant):
            which = "value" if self._value.constant else "gain"
            fact += f". Every episode gave the same {which}, though random numbers were drawn"
        elif len(own) < _FEWEST_FOR_TAILS:
            fact += ". So few episodes cannot show a heavy tail either"
        return fact
