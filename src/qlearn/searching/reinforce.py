"""REINFORCE with a baseline (Williams, 1992)."""

import functools
from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass
from typing import NamedTuple

import numpy as np

from qlearn import checks
from qlearn.checks import set_fields
from qlearn.engine import gradients
from qlearn.engine.arrays import Floats, Ints
from qlearn.engine.episodes import FAILED
from qlearn.features.basis import Basis
from qlearn.planning.players import WeightsPlayer
from qlearn.searching.arena import LONGEST_EPISODE, Arena, require_finite
from qlearn.searching.methods import Method, fresh_seeds

_GROUPS = 8
_MOMENTUM, _SQUARE_MOMENTUM, _BASELINE_STEP = 0.9, 0.99, 0.2


class _Totals(NamedTuple):
    gradient: Floats
    returns: Floats
    """By time step, like `episodes`, which counts those that lasted so long."""
    episodes: Floats


def _play(
    arena: Arena, weights: Floats, baseline: Floats, player: WeightsPlayer, seeds: Ints
) -> _Totals:
    totals = _Totals(np.zeros(len(weights)), *np.zeros((2, arena.longest)))
    trail, sampler = np.zeros(arena.longest, gradients.TRAIL), player.sampler
    for seed in seeds.tolist():
        player.take_up(weights, seed)
        if sampler.compiled:
            length = gradients.leave_trail_compiled(sampler.world, player.actor, seed, trail)
            sampler.note_compiled(length, length != FAILED)
        else:
            length = gradients.leave_trail(sampler.in_python(), player.python_actor(), seed, trail)
        gradients.add_gradient(player.actor, trail[:length], arena.gamma, baseline, *totals[:2])
        totals.episodes[:length] += 1
    return totals


@dataclass(frozen=True)
class Reinforce(Method):
    """Follows the gradient of a softmax policy, from so many `episodes` a round.

    The baseline is the mean return from each time step on, in earlier rounds. Steps are scaled as
    by Adam, so `alpha` is about how far a weight moves in a round. It falls to 0 by the last.
    """

    _: KW_ONLY
    episodes: int = 32
    alpha: float = 0.2

    stochastic = True
    rounds = 500

    def __post_init__(self) -> None:
        episodes = checks.whole("episodes", self.episodes, 1, 1_000_000)
        set_fields(
            self, episodes=episodes, alpha=checks.number("alpha", self.alpha, 0, 1e6, above=True)
        )

    def arena(self, basis: Basis, stochastic: bool) -> Arena:
        assert basis.problem is not None
        longest = min(basis.problem.max_steps or LONGEST_EPISODE, LONGEST_EPISODE)
        return Arena(basis, True, longest, longest + 2)  # the ring holds a whole episode

    def improve(
        self, arena: Arena, weights: Floats, rounds: int, rng: np.random.Generator
    ) -> Iterator[tuple[Floats, float]]:
        baseline, (drift, square) = np.zeros(arena.longest), np.zeros((2, len(weights)))
        for number in range(rounds + 1):
            groups = np.array_split(fresh_seeds(rng, self.episodes), min(self.episodes, _GROUPS))
            played = arena.spread(functools.partial(_play, arena, weights, baseline), groups)
            gradient, returns, episodes = (np.sum(x, axis=0) for x in zip(*played, strict=True))
            require_finite(gradient)
            arena.steps += int(episodes.sum())
            reached = episodes > 0
            error = returns[reached] / episodes[reached] - baseline[reached]
            baseline[reached] += max(_BASELINE_STEP, 1 / (number + 1)) * error
            if number == 0:  # this round only sets the baseline
                continue
            drift += (1 - _MOMENTUM) * (gradient - drift)
            square += (1 - _SQUARE_MOMENTUM) * (gradient**2 - square)
            size = np.sqrt(square / (1 - _SQUARE_MOMENTUM**number)) + 1e-300
            step = self.alpha * (1 - (number - 1) / rounds) * drift / (1 - _MOMENTUM**number) / size
            weights = weights + step
            yield weights, float(returns[0] / self.episodes)
