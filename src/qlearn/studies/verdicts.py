"""What a study concludes: whether two agents differ, and how good the best one really is."""

import math
from dataclasses import dataclass

import numpy as np

from qlearn.engine.arrays import Floats
from qlearn.learning.agents import Agent
from qlearn.planning.moments import moments_of
from qlearn.studies.statistics import CONFIDENCE, mean_band
from qlearn.views import text


def estimate(
    samples: Floats, confidence: float = CONFIDENCE
) -> tuple[float, tuple[float, float], int]:
    """The mean, its interval, and how many samples count."""
    band = mean_band(moments_of(samples), confidence)
    return float(band["mean"]), (float(band["low"]), float(band["high"])), int(band["runs"])


def with_interval(mean: float, interval: tuple[float, float]) -> str:
    known = not math.isnan(interval[0])
    return text.figure(mean) + (f" ({text.interval(interval)})" if known else "")


@dataclass(frozen=True, repr=False)
class Comparison:
    """`difference` is the first agent's score less the second's, over the `pairs` of runs with one
    seed in which both have a score."""

    first: str
    second: str
    by: str
    difference: float
    interval: tuple[float, float]
    pairs: int

    @classmethod
    def of(
        cls, scores: dict[str, Floats], first: str, second: str, by: str, comparisons: int = 1
    ) -> "Comparison":
        """The interval is widened to hold for so many `comparisons` at once (Bonferroni)."""
        with np.errstate(invalid="ignore"):
            gaps = np.where(scores[first] == scores[second], 0.0, scores[first] - scores[second])
        return cls(first, second, by, *estimate(gaps, 1 - (1 - CONFIDENCE) / comparisons))

    @property
    def significant(self) -> bool:
        return self.interval[0] > 0 or self.interval[1] < 0

    @property
    def verdict(self) -> str:
        if math.isinf(self.difference):
            return "cannot be told: some scores are infinite"
        if math.isnan(self.interval[0]):
            return "cannot be told: too few runs have a finite score"
        if not self.significant:
            return "the difference may be only noise"
        return f"{self.first if self.difference > 0 else self.second} is better"

    def __repr__(self) -> str:
        gap = with_interval(self.difference, self.interval)
        facts = [
            ("Difference", f"{gap} in {self.by}, over {text.count(self.pairs, 'paired seed')}"),
            ("Verdict", self.verdict),
        ]
        return text.report(f"{self.first} against {self.second}", facts)


@dataclass(frozen=True, repr=False)
class Best:
    """`score` and `interval` come from fresh `seeds`. `selection_score`, on the seeds that chose
    the agent, includes the luck that helped it win."""

    name: str
    agent: Agent
    by: str
    score: float
    interval: tuple[float, float]
    seeds: range
    runs: int
    selection_score: float

    def __repr__(self) -> str:
        fresh = text.count(self.runs, "fresh seed")
        if failed := len(self.seeds) - self.runs:
            fresh += f" ({failed:,} more gave no score)"
        facts = [
            ("Score", f"{with_interval(self.score, self.interval)} on {fresh}"),
            ("Chosen at", f"{text.figure(self.selection_score)}, which includes its luck"),
        ]
        return text.report(f"Best by {self.by}: {self.name}", facts)
