"""The result of `evaluate`, exact or sampled, and its report."""

import abc

import numpy as np

from qlearn.engine.arrays import Floats
from qlearn.errors import QlearnError
from qlearn.planning.exact import ExactValues
from qlearn.planning.sampled import Ending, SampledValues, mean, mean_interval
from qlearn.problems.problem import Problem
from qlearn.views import text


class Evaluation(abc.ABC):
    """`value` is discounted, from the start; `score` is undiscounted, within `max_steps`.

    `interval` is the value's 95% interval, of no width if `exact`. With a baseline, `gain` is the
    value less `baseline_value`. `q` and `v` are None unless exact.
    """

    exact: bool
    value: float
    interval: tuple[float, float]
    episodes: int | None = None
    baseline_value: float | None = None
    gain: float | None = None
    gain_interval: tuple[float, float] | None = None

    def __init__(self, problem: Problem, horizon: int | None) -> None:
        self.problem, self.horizon = problem, horizon

    @property
    @abc.abstractmethod
    def score(self) -> float: ...

    @property
    @abc.abstractmethod
    def end_chance(self) -> float:
        """The chance that an episode ends by itself, with no time limit."""

    @property
    def q(self) -> Floats | None:
        return None

    @property
    def v(self) -> Floats | None:
        return None

    @property
    def scores(self) -> Floats | None:
        """Each sampled episode's score."""
        return None

    def endings(self) -> list[Ending]:
        """Each sampled episode's last step: the state that it was taken in, and its reward."""
        raise QlearnError("An exact evaluation plays no episodes. Use exact=False to sample some.")

    @abc.abstractmethod
    def describe_value(self) -> str: ...

    @abc.abstractmethod
    def caveats(self) -> list[tuple[str, str]]: ...

    def describe_score(self) -> str:
        limits = [limit for limit in (self.horizon, self.problem.max_steps) if limit is not None]
        within = f", within {text.count(min(limits), 'step')}" if limits else ""
        return f"{text.figure(self.score)} an episode, undiscounted{within}"

    def __repr__(self) -> str:
        facts = [("Value", self.describe_value()), ("Score", self.describe_score())]
        if self.gain is not None and self.baseline_value is not None and self.gain_interval:
            gain = (
                f"{text.figure(self.gain)} over the baseline's {text.figure(self.baseline_value)}"
            )
            facts.append(
                ("Gain", gain + ("" if self.exact else f" ({text.interval(self.gain_interval)})"))
            )
        return text.report(f"Evaluation on {self.problem!r}", facts + self.caveats())


class ExactEvaluation(Evaluation):
    exact = True

    def __init__(self, own: ExactValues, baseline: ExactValues | None) -> None:
        super().__init__(own.problem, own.horizon)
        self._own = own
        self.value, self.interval = own.value, (own.value, own.value)
        if baseline is not None:
            self.baseline_value, self.gain = baseline.value, own.value - baseline.value
            self.gain_interval = self.gain, self.gain

    @property
    def score(self) -> float:
        return self._own.score

    @property
    def end_chance(self) -> float:
        return self._own.end_chance

    @property
    def q(self) -> Floats:
        return self._own.q

    @property
    def v(self) -> Floats:
        return self._own.v

    def describe_value(self) -> str:
        return f"{text.figure(self.value)}, exact"

    def caveats(self) -> list[tuple[str, str]]:
        own, facts = self._own, []
        if self.horizon is None and self.end_chance < 1:
            if own.problem.ends().any():
                state = own.problem.states[int((own.cycles.inside & own.visited).argmax())]
                share = text.percent(1 - self.end_chance)
                facts.append(
                    ("Never ends", f"in {share} of episodes: it cycles through state {state!r}")
                )
            else:
                facts.append(("Never ends", "this problem has no ending"))
        if guessed := np.count_nonzero(own.unknown & own.visited):
            reached = f"can reach {text.count(int(guessed), 'state')} that it never saw"
            facts.append(
                ("Guesses", f"the policy {reached}; the first legal action was used there")
            )
        return facts


class SampledEvaluation(Evaluation):
    exact = False
    failure_past_limit: str | None = None

    def __init__(
        self,
        problem: Problem,
        horizon: int | None,
        own: SampledValues,
        baseline: SampledValues | None,
    ) -> None:
        super().__init__(problem, horizon)
        self._own = own
        self.episodes = len(own.values)
        self.value, self.interval = mean(own.values), mean_interval(own.values)
        if baseline is not None:
            with np.errstate(invalid="ignore"):
                gains = own.values - baseline.values
            self.baseline_value, self.gain = mean(baseline.values), mean(gains)
            self.gain_interval = mean_interval(gains)

    @property
    def score(self) -> float:
        return mean(self._own.scores)

    @property
    def scores(self) -> Floats:
        return self._own.scores

    def endings(self) -> list[Ending]:
        return self._own.endings()

    @property
    def end_chance(self) -> float:
        return float(self._own.records["terminated"].mean())

    def describe_value(self) -> str:
        sample = text.count(len(self._own.values), "episode")
        return f"{text.figure(self.value)} ({text.interval(self.interval)}, from {sample})"

    def caveats(self) -> list[tuple[str, str]]:
        records, given_up, facts = self._own.records, self._own.given_up, []
        if self.horizon is None and given_up.any():
            share, steps = text.percent(float(given_up.mean())), records["length"][given_up].max()
            facts.append(
                ("Never ends", f"{share} of episodes had not ended after up to {steps:,} steps")
            )
        if self.failure_past_limit is not None:
            facts.append(
                (
                    "Cut short",
                    f"the problem raised {self.failure_past_limit} past max_steps, so the value "
                    f"counts only {self.horizon:,} steps. If it ends there, return terminated=True",
                )
            )
        if (cut := float(records["truncated"].mean())) > 0:
            facts.append(
                (
                    "Cut short",
                    f"the environment itself cut off {text.percent(cut)} of episodes, and the "
                    "value omits their rest",
                )
            )
        if guesses := int(records["guesses"].sum()):
            share = text.percent(guesses / int(records["length"].sum()))
            facts.append(
                (
                    "Guesses",
                    f"{share} of steps were in states that the policy never saw; the first legal "
                    "action was used there",
                )
            )
        return facts
