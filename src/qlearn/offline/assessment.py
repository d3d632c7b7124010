"""What the held-out rows say of a chosen policy, beside what the log itself achieved."""

import math

import numpy as np
from scipy import special

from qlearn.engine.arrays import Floats, Ints
from qlearn.offline.estimation import Estimate
from qlearn.offline.evidence import Evidence
from qlearn.policies.value_table import shares_of


class Assessment:
    """`testing` holds the rows that had no part in the choice; `starts` counts the episodes' first
    states."""

    def __init__(
        self,
        choices: Ints,
        testing: Evidence,
        whole: Evidence,
        starts: Floats,
        gamma: float,
        reward_range: tuple[float, float],
    ) -> None:
        self._testing, self._whole, self._starts, self._gamma = testing, whole, starts, gamma
        start, shares = starts / starts.sum(), shares_of(choices, whole.rows.shape[1])
        self.own = Estimate(testing, shares, start, gamma)
        self.logged = Estimate(whole, whole.usual_shares(), start, gamma)
        self._bounds = self._state_bounds(shares, start, reward_range)

        blind = self.own.missing.all()
        self.value, self.logged_value = (
            self.logged.value if blind else self.own.value,
            self.logged.value,
        )
        self._variances = whole.variances(whole.targets(gamma, self.own.values))
        below, above = self.own.gap_bounds(*self._bounds)
        noise = self._quantile() * math.sqrt(
            self._own_variance() + self._start_variance(self.own.values)
        )
        self.interval = (
            min(self.own.value - below - noise, self.value),
            max(self.own.value + above + noise, self.value),
        )

        gain = self.own.value - self.logged_value
        logged_below, logged_above = self.logged.gap_bounds(*self._bounds)
        noise = self._quantile() * math.sqrt(self._gain_variance())
        self.gain_interval = (
            gain - below - logged_above - noise,
            gain + above + logged_below + noise,
        )
        if testing is whole:  # the log never had a choice, so the policy is the log's own
            self.gain_interval = 0.0, 0.0

    def _state_bounds(
        self, shares: Floats, start: Floats, reward_range: tuple[float, float]
    ) -> tuple[Floats, Floats]:
        """A state that the log left is bounded by the best and worst that any row led to; one that
        it never left, only by the best and worst reward for ever."""
        gamma, whole = self._gamma, self._whole
        seen = [
            whole.targets(gamma, x.values)
            for x in (self.logged, Estimate(whole, shares, start, gamma))
        ]
        targets, left = np.concatenate(seen), whole.rows.any(axis=1) & ~self.logged.missing
        left &= self._testing.rows.any()
        worst, best = min(reward_range[0], 0.0), max(reward_range[1], 0.0)
        worst, best = (
            x / (1 - gamma) if gamma < 1 else x and math.copysign(math.inf, x)
            for x in (worst, best)
        )
        return np.where(left, targets.min(), worst), np.where(left, targets.max(), best)

    def _own_terms(self) -> Floats:
        terms: Floats = self.own.row_weights**2 * self._testing.rows * self._variances
        return terms

    def _own_variance(self) -> float:
        return float(self._own_terms().sum())

    def _quantile(self) -> float:
        """Student's, with Satterthwaite's degrees of freedom: few rows may carry most of the
        noise."""
        terms = self._own_terms() / (self._own_variance() or 1.0)
        spread = (terms**2 / np.maximum(self._whole.rows, 1)).sum()
        return float(special.stdtrit(1 / spread if spread > 0 else 1e9, 0.975))

    def _start_variance(self, values: Floats) -> float:
        episodes, values = float(self._starts.sum()), values[:-1]
        mean = self._starts @ values / episodes
        return float(self._starts @ (values - mean) ** 2 / (episodes * max(episodes - 1, 1)))

    def _gain_variance(self) -> float:
        """The two estimates share the held-out rows, so some of their noise cancels."""
        own, logged, whole, testing = self.own, self.logged, self._whole, self._testing
        errors, counts = logged.errors(whole), whole.counts
        weights = logged.row_weights.ravel()[counts.pairs]
        alone = weights**2 @ (
            (counts.counts * errors**2 + counts.scatter) * whole.inflation[counts.pairs]
        )
        counts = testing.counts
        weights = (own.row_weights * logged.row_weights).ravel()[counts.pairs]
        shared = weights @ (
            counts.counts * own.errors(testing) * logged.errors(testing) + counts.scatter
        )
        rows = max(self._own_variance() + float(alone - 2 * shared), 0.0)
        return float(rows + self._start_variance(own.values - logged.values))
