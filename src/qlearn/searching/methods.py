"""Ways to search that need only the returns. Each yields its best guess after every round."""

import abc
from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass
from typing import ClassVar

import numpy as np

from qlearn import checks
from qlearn.checks import set_fields
from qlearn.engine.arrays import Floats, Ints
from qlearn.features.basis import Basis
from qlearn.searching.arena import Arena

_MOST = 1_000_000


def fresh_seeds(rng: np.random.Generator, count: int) -> Ints:
    return rng.integers(2**63, size=count)


def _fresh_value(arena: Arena, weights: Floats, episodes: int, rng: np.random.Generator) -> float:
    return float(arena.values(weights[None], fresh_seeds(rng, episodes)).mean())


def _require_room(candidates: int, weights: Floats) -> None:
    checks.fits_in_memory(f"{candidates:,} candidates", 24 * candidates * len(weights))


class Method(abc.ABC):
    stochastic: ClassVar[bool] = False
    """Whether it needs a policy that draws its actions."""
    rounds: ClassVar[int]
    """Unless the caller says otherwise."""
    patience: ClassVar[int | None] = None
    """With no budget given, so many rounds without a new best end the search."""

    def arena(self, basis: Basis, stochastic: bool) -> Arena:
        return Arena(basis, stochastic, None)

    @abc.abstractmethod
    def improve(
        self, arena: Arena, weights: Floats, rounds: int, rng: np.random.Generator
    ) -> Iterator[tuple[Floats, float]]:
        """Yields weights, and their value on episodes that had no say in them."""


def best_of(
    arena: Arena, candidates: Floats, keep: int, episodes: int, rng: np.random.Generator
) -> Ints:
    """The places of the best, best first. They play in heats, after each of which the worse half
    leaves, so that only contenders play all their `episodes`."""
    heats = max(1, min(episodes, int(np.ceil(np.log2(len(candidates) / keep)))))
    bounds = np.unique(np.ceil(episodes / 2.0 ** np.arange(heats)).astype(int))
    places, totals = np.arange(len(candidates)), np.zeros(len(candidates))
    for count in np.diff(bounds, prepend=0).tolist():
        totals[places] += arena.values(candidates[places], fresh_seeds(rng, count)).sum(axis=1)
        places = places[np.argsort(-totals[places], kind="stable")][: max(keep, len(places) // 2)]
    return places[:keep]


@dataclass(frozen=True)
class CrossEntropy(Method):
    """The noisy cross-entropy method (Szita and Lőrincz, 2006).

    Each round draws `candidates` from a normal distribution, and fits it to the best `elite` share.
    Its variance starts at `variance`, and gets `noise` added so that it does not collapse early.
    """

    _: KW_ONLY
    candidates: int = 200
    episodes: int = 10
    elite: float = 0.1
    variance: float = 100.0
    noise: float = 4.0

    rounds = 50
    patience = 10

    def __post_init__(self) -> None:
        set_fields(
            self,
            candidates=checks.whole("candidates", self.candidates, 2, _MOST),
            episodes=checks.whole("episodes", self.episodes, 1, _MOST),
            elite=checks.number("elite", self.elite, 0, 1, above=True),
            variance=checks.number("variance", self.variance, 0, 1e100, above=True),
            noise=checks.number("noise", self.noise, 0, 1e100),
        )

    def improve(
        self, arena: Arena, weights: Floats, rounds: int, rng: np.random.Generator
    ) -> Iterator[tuple[Floats, float]]:
        _require_room(self.candidates, weights)
        variance = np.full(len(weights), self.variance)
        keep = max(1, round(self.elite * self.candidates))
        for _ in range(rounds):
            candidates = rng.normal(weights, np.sqrt(variance), (self.candidates, len(weights)))
            elite = candidates[best_of(arena, candidates, keep, self.episodes, rng)]
            weights, variance = elite.mean(axis=0), elite.var(axis=0) + self.noise
            yield weights, _fresh_value(arena, weights, 4 * self.episodes, rng)


@dataclass(frozen=True)
class HillClimbing(Method):
    """Each round tries `candidates` near the current weights, and moves to the best if it also
    wins a second match. Their distances vary a hundredfold around `step` times each weight's size.
    """

    _: KW_ONLY
    candidates: int = 16
    episodes: int = 32
    step: float = 0.5

    rounds = 100
    patience = 30

    def __post_init__(self) -> None:
        set_fields(
            self,
            candidates=checks.whole("candidates", self.candidates, 1, _MOST),
            episodes=checks.whole("episodes", self.episodes, 1, _MOST),
            step=checks.number("step", self.step, 0, 100, above=True),
        )

    def improve(
        self, arena: Arena, weights: Floats, rounds: int, rng: np.random.Generator
    ) -> Iterator[tuple[Floats, float]]:
        _require_room(self.candidates, weights)
        for _ in range(rounds):
            sizes = np.abs(weights) + (0.1 * np.abs(weights).mean() or 1.0)
            reach = self.step * 10 ** rng.uniform(-1, 1, (self.candidates, 1))
            candidates = rng.normal(weights, reach * sizes)
            rival = candidates[best_of(arena, candidates, 1, self.episodes, rng)[0]]
            held, challenged = arena.values(
                np.stack([weights, rival]), fresh_seeds(rng, 2 * self.episodes)
            )
            weights = rival if challenged.mean() > held.mean() else weights
            yield weights, _fresh_value(arena, weights, self.episodes, rng)
