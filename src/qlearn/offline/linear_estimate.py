"""A policy's value by LSTD-Q, with an interval for the noise in the rows."""

import math
from collections.abc import Callable

import numpy as np
from scipy import special

from qlearn.engine.arrays import Floats, Ints
from qlearn.offline.improving import RIDGES
from qlearn.offline.least_squares import Equations, Sample, value_range

Acting = Callable[[Ints, Ints | None], Ints]
"""Gives the actions in some states. It is also told the rows that led there, if any."""


class LinearEstimate:
    def __init__(self, sample: Sample, acting: Acting, ridge: float | None) -> None:
        encoded, log = sample.encoded, sample.encoded.log
        following, rows = sample.following[sample.going_on], sample.rows[sample.going_on]
        next_pairs = sample.next_looks * encoded.actions + acting(following, rows)
        flows = sample.flows_to(next_pairs, encoded.matrix.shape[0])
        ahead = flows @ encoded.matrix, flows @ encoded.known
        for one in RIDGES if ridge is None else [ridge]:
            equations = Equations(sample, one)
            self.weights, self.ridge = equations.solve(*ahead), one
            if not sample.implausible(self.weights):
                break

        starts = log.state if log.first_rows is None else log.state[log.first_rows]
        start_pairs = encoded.looks[starts] * encoded.actions + acting(starts, None)
        values = encoded.matrix @ self.weights + encoded.known
        self.value = float(values[start_pairs].mean())

        # The value is linear in the rows' errors, and `sway` gives each row's coefficient.
        assert equations.factors is not None
        shares = np.bincount(start_pairs, minlength=len(values)) / len(starts)
        direction = equations.factors.solve(encoded.matrix.T @ shares, transposed=True)
        sway = (sample.features @ direction)[sample.place_of_row]
        errors = log.reward[sample.rows] - values[encoded.pairs[sample.rows]]
        errors[sample.going_on] += sample.gamma * values[next_pairs]
        variance = _noise(sample, sway * errors) + values[start_pairs].var() / len(starts)
        spare_rows = max(len(sample.rows) - encoded.actions, 1)
        noise = special.stdtrit(spare_rows, 0.975) * math.sqrt(variance)

        # What the rows do not pin down, the ridge takes for 0. It could be anything in range.
        beyond = shares @ encoded.beyond + abs(
            sample.gamma * sway[sample.going_on] @ encoded.beyond[next_pairs]
        )
        low, high = sample.value_range
        width = max(encoded.matrix.sum(axis=1).max(), 1.0)
        guessed = min(1.0, beyond / width + self.ridge * np.linalg.norm(direction) / width)
        bounds = self.value - noise + guessed * low, self.value + noise + guessed * high
        # Held-out rows may miss the log's largest reward, so it is the whole log that limits.
        possible = value_range(log.reward, log.terminated, sample.gamma)
        self.value, lower, upper = np.clip([self.value, *bounds], *possible).tolist()
        self.interval = lower, upper


def _noise(sample: Sample, terms: Floats) -> float:
    """The variance of their sum. Features miss things, so an episode's errors may go together."""
    first_rows, by_row = sample.encoded.log.first_rows, float(np.square(terms).sum())
    if first_rows is None:
        return by_row
    episodes = np.searchsorted(first_rows, sample.rows, side="right")
    return max(by_row, float(np.square(np.bincount(episodes, terms)).sum()))
