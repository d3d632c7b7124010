"""The result of `evaluate` and its report, and the exact kind."""

import abc

import numpy as np

from qlearn.engine.arrays import Floats
from qlearn.errors import QlearnError
from qlearn.planning.exact import ExactValues
from qlearn.planning.sampled import Ending
from qlearn.planning.time_limit import time_limit_caveats
from qlearn.problems.problem import Problem
from qlearn.views import text


class Evaluation(abc.ABC):
    """`value` is discounted, from the start; `score` is undiscounted, within `max_steps`.

    `interval` is the value's 95% interval, of no width if `exact`. With a baseline, `gain` is the
    value less `baseline_value`. `q` and `v` are None unless exact, and `reward_per_step` unless
    sampled.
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
    def score_interval(self) -> tuple[float, float]:
        return self.score, self.score

    @property
    def reward_per_step(self) -> float | None:
        """In the long run on an endless problem, and else over the steps that `score` counts."""
        return None

    @property
    def reward_per_step_interval(self) -> tuple[float, float] | None:
        return None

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
        return self._describe_total(text.figure(self.score))

    def _describe_total(self, score: str) -> str:
        limits = [limit for limit in (self.horizon, self.problem.max_steps) if limit is not None]
        within = f", within {text.count(min(limits), 'step')}" if limits else ""
        return f"{score} an episode, undiscounted{within}"

    def describe_gain(self) -> str:
        assert self.gain is not None
        return self._describe_lead(text.figure(self.gain))

    def _describe_lead(self, gain: str) -> str:
        assert self.baseline_value is not None
        return f"{gain} over the baseline's {text.figure(self.baseline_value)}"

    def __repr__(self) -> str:
        facts = [("Value", self.describe_value()), ("Score", self.describe_score())]
        if self.gain is not None:
            facts.append(("Gain", self.describe_gain()))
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

    def describe_score(self) -> str:
        problem = self._own.problem
        if self.horizon is None and problem.max_steps is None and not problem.ends().any():
            return "none, as this problem has no ending"
        return super().describe_score()

    def caveats(self) -> list[tuple[str, str]]:
        own, facts = self._own, []
        if self.horizon is None and own.problem.ends().any() and self.end_chance < 1:
            state = own.problem.states[int((own.cycles.inside & own.visited).argmax())]
            share = text.percent(1 - self.end_chance)
            facts.append(
                ("Never ends", f"in {share} of episodes: it cycles through state {state!r}")
            )
        if self.horizon is None and own.problem.max_steps is not None:
            facts += time_limit_caveats(own.problem, self.value, own.limited_value(own.v))
        if guessed := np.count_nonzero(own.unknown & own.visited):
            reached = f"can reach {text.count(int(guessed), 'state')} that it never saw"
            facts.append(
                ("Guesses", f"the policy {reached}; the first legal action was used there")
            )
        return facts
