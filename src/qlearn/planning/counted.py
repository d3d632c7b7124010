"""A model counted from experience, to solve as it is or with its evidence resampled."""

import functools
from dataclasses import dataclass

import numpy as np

from qlearn.engine.arrays import Bools, Floats, Ints, any_in_row
from qlearn.engine.bellman import Model


@dataclass(frozen=True, eq=False)
class Counts:
    """An entry for each distinct outcome, in order of `pairs`. Successor `states` is the end."""

    states: int
    actions: int
    pairs: Ints
    successors: Ints
    counts: Floats
    rewards: Floats
    """Their means."""
    scatter: Floats
    """The sums of the rewards' squared distances from those means."""

    @functools.cached_property
    def _starts(self) -> Ints:
        sizes = np.bincount(self.pairs, minlength=self.states * self.actions)
        return np.concatenate([[0], np.cumsum(sizes)])

    def pair_totals(self, values: Floats) -> Floats:
        totals = np.zeros(self.states * self.actions)
        filled = self._starts[1:] > self._starts[:-1]
        totals[filled] = np.add.reduceat(values, self._starts[:-1][filled]) if len(values) else 0
        return totals

    def model(self, allowed: Bools | None = None) -> Model:
        """Pairs that were never tried are illegal, and a state with no pair is terminal."""
        return self._model(self.counts, self.rewards, allowed)

    def resampled(self, rng: np.random.Generator) -> Model:
        """A model that could as well be the true one: a Bayesian bootstrap (Rubin, 1981)."""
        rewards = self.rewards + np.sqrt(self.scatter) / self.counts * rng.standard_normal(
            len(self.counts)
        )
        return self._model(rng.gamma(self.counts), rewards, None)

    def _model(self, weights: Floats, rewards: Floats, allowed: Bools | None) -> Model:
        totals = self.pair_totals(weights)
        chances = weights / totals[self.pairs]
        usable = totals > 0 if allowed is None else (totals > 0) & allowed.ravel()
        terminal = ~any_in_row(usable.reshape(self.states, self.actions))
        expected = np.where(usable, self.pair_totals(chances * rewards), -np.inf)
        expected.reshape(self.states, self.actions)[terminal] = 0.0
        successors = self.successors.astype(np.uint32)
        return Model(
            self._starts.astype(np.uint32),
            successors,
            chances,
            expected,
            terminal,
            self.actions,
            False,
        )
