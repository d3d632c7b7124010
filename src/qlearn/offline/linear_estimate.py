"""A policy's value by LSTD-Q, with an interval for the rows' noise and what the features miss."""

import functools
import math
from collections.abc import Callable

import numpy as np
from scipy import special

from qlearn.engine.arrays import Floats, Ints
from qlearn.offline.improving import RIDGES
from qlearn.offline.least_squares import Equations, Sample, value_range
from qlearn.offline.misfit import Choices, Groups, Misfit, misfit

Acting = Callable[[Ints, Ints | None], Ints]
"""Gives the actions in some states. It is also told the rows that led there, if any."""


class LinearEstimate:
    def __init__(self, sample: Sample, acting: Acting, ridge: float | None) -> None:
        self._sample, encoded, log = sample, sample.encoded, sample.encoded.log
        following, rows = sample.following[sample.going_on], sample.rows[sample.going_on]
        self._ahead = Choices(following, acting(following, rows))
        self._first = Choices(log.first_states, acting(log.first_states, None))
        self._next_pairs = encoded.pairs_of(*self._ahead)
        self._first_pairs = encoded.pairs_of(*self._first)

        flows = sample.flows_to(self._next_pairs, encoded.matrix.shape[0])
        ahead = flows @ encoded.matrix, flows @ encoded.known
        for one in RIDGES if ridge is None else [ridge]:
            self._equations = Equations(sample, one)
            self.weights, self.ridge = self._equations.solve(*ahead), one
            if not sample.implausible(self.weights):
                break

        values = encoded.matrix @ self.weights + encoded.known
        self._first_values = values[self._first_pairs]
        self._errors = log.reward[sample.rows] - values[encoded.pairs[sample.rows]]
        self._errors[sample.going_on] += sample.gamma * values[self._next_pairs]
        # Held-out rows may miss the log's largest reward, so it is the whole log that limits.
        self._possible = value_range(log.reward, log.terminated, sample.gamma)

    @functools.cached_property
    def groups(self) -> Groups:
        return Groups(self._sample)

    @functools.cached_property
    def _misfit(self) -> Misfit:
        return misfit(self._sample, self.groups, self._errors, self._first, self._ahead)

    @property
    def value(self) -> float:
        """A group of several states has errors of its own, so then nothing is corrected."""
        shifts = self._misfit.shifts if self.groups.are_states else 0.0
        return float(np.clip(np.mean(self._first_values + shifts), *self._possible))

    @functools.cached_property
    def interval(self) -> tuple[float, float]:
        shifts, variance, unmeasured = self._misfit
        bounds = np.clip(self._around(self._first_values + shifts, variance), *self._possible)
        bounds += unmeasured * (self._possible - bounds)
        if not self.groups.are_states:
            bounds = np.append(bounds, np.clip(self._bounds_by_features(), *self._possible))
        return float(bounds.min()), float(bounds.max())

    def _around(self, first_values: Floats, variance: float) -> Floats:
        """The mean, less and plus its noise: that of the rows, and of where episodes began."""
        variance += float(first_values.var()) / len(first_values)
        spare_rows = max(len(self._sample.rows) - self._sample.encoded.actions, 1)
        noise = special.stdtrit(spare_rows, 0.975) * math.sqrt(variance)
        return np.asarray(first_values.mean() + np.array([-noise, noise]))

    def _bounds_by_features(self) -> Floats:
        """If the features can hold the truth."""
        sample, encoded, factors = self._sample, self._sample.encoded, self._equations.factors
        assert factors is not None
        starts = self._first_pairs
        shares = np.bincount(starts, minlength=len(encoded.known)) / len(starts)
        # The value is linear in the rows' errors, and `sway` gives each row's coefficient.
        direction = factors.solve(encoded.matrix.T @ shares, transposed=True)
        sway = (sample.features @ direction)[sample.place_of_row]
        bounds = self._around(self._first_values, _noise(sample, sway * self._errors))

        # What the rows do not pin down, the ridge takes for 0. It could be anything in range.
        beyond = shares @ encoded.beyond
        beyond += abs(sample.gamma * sway[sample.going_on] @ encoded.beyond[self._next_pairs])
        width = max(encoded.matrix.sum(axis=1).max(), 1.0)
        guessed = min(1.0, (beyond + self.ridge * np.linalg.norm(direction)) / width)
        return np.asarray(bounds + guessed * np.array(sample.value_range))


def _noise(sample: Sample, terms: Floats) -> float:
    """The variance of their sum. Features miss things, so an episode's errors may go together."""
    first_rows, by_row = sample.encoded.log.first_rows, float(np.square(terms).sum())
    if first_rows is None:
        return by_row
    episodes = np.searchsorted(first_rows, sample.rows, side="right")
    return max(by_row, float(np.square(np.bincount(episodes, terms)).sum()))
