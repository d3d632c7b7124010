"""What the held-out rows say of a chosen policy, beside what the log itself achieved."""

import math

import numpy as np
from scipy import special

from qlearn.engine.arrays import Floats, Ints
from qlearn.offline.estimation import Estimate
from qlearn.offline.evidence import Evidence
from qlearn.policies.value_table import shares_of

_UNSEEN_EVENTS = 2
"""Makes an interval reach about three events past those seen, as the rule of three asks."""


def _for_ever(reward: float, gamma: float) -> float:
    if gamma < 1:
        return reward / (1 - gamma)
    return math.copysign(math.inf, reward) if reward else 0.0


class Assessment:
    """`testing` holds the rows that had no part in the `vouched` choices.

    Those are UNKNOWN elsewhere. `starts` counts the episodes' first states.
    """

    def __init__(
        self,
        choices: Ints,
        vouched: Ints,
        testing: Evidence,
        logged: Estimate,
        starts: Floats,
        reward_range: tuple[float, float],
    ) -> None:
        whole, gamma = logged.evidence, logged.gamma
        self._testing = testing
        self._whole = whole
        self._starts = starts
        self._reward_range = reward_range
        self.logged, self.logged_value = logged, logged.value
        self.own = own = Estimate(
            testing, shares_of(vouched, whole.counts.actions), logged.start, gamma
        )
        self.value = logged.value if own.missing.all() else own.value
        self._variances = whole.variances(whole.targets(gamma, own.values))
        bounds, rare = self._state_bounds(choices), self._rare_event_variance()

        below, above = own.gap_bounds(*bounds)
        noise = self._noise(self._own_variance() + self._start_variance(own.values) + rare)
        low, high = own.value - below - noise, own.value + above + noise
        self.interval = min(low, self.value), max(high, self.value)

        gain, noise = own.value - logged.value, self._noise(self._gain_variance() + rare)
        logged_below, logged_above = logged.gap_bounds(*bounds)
        self.gain_interval = (
            gain - below - logged_above - noise,
            gain + above + logged_below + noise,
        )
        if testing is whole:  # the log never had a choice, so the policy is the log's own
            self.gain_interval = 0.0, 0.0

    def _state_bounds(self, choices: Ints) -> tuple[Floats, Floats]:
        """A state with a known way on is bounded by the best and worst that any row led to; any
        other, only by the best and worst reward for ever."""
        logged, whole, gamma = self.logged, self._whole, self.logged.gamma
        in_sample = Estimate(whole, shares_of(choices, whole.counts.actions), logged.start, gamma)
        targets = [whole.targets(gamma, estimate.values) for estimate in (logged, in_sample)]
        known = ~(logged.missing | in_sample.missing) & self._testing.rows.any()
        worst, best = min(self._reward_range[0], 0.0), max(self._reward_range[1], 0.0)
        return (
            np.where(known, min(x.min() for x in targets), _for_ever(worst, gamma)),
            np.where(known, max(x.max() for x in targets), _for_ever(best, gamma)),
        )

    def _rare_event_variance(self) -> float:
        """A sample's own spread says nothing of events too rare to be in it. So allow for the most
        extreme reward, next state or ending to turn up where it would move the value most."""
        own, whole = self.own, self._whole
        rewards = whole.means(whole.counts.rewards)
        ahead = whole.means(own.gamma * own.values[whole.counts.successors])
        extremes = (
            *(np.abs(reward - rewards) for reward in self._reward_range),
            *(np.abs(own.gamma * value - ahead) for value in (own.values.min(), own.values.max())),
        )
        return _UNSEEN_EVENTS * max(float((own.row_weights * x).max()) for x in extremes) ** 2

    def _own_terms(self) -> Floats:
        terms: Floats = self.own.row_weights**2 * self._testing.rows * self._variances
        return terms

    def _own_variance(self) -> float:
        return float(self._own_terms().sum())

    def _noise(self, variance: float) -> float:
        """Half a 95% interval. Few rows may carry most of the noise, so the degrees of freedom
        are Satterthwaite's."""
        terms = self._own_terms() / (self._own_variance() or 1.0)
        spread = (terms**2 / np.maximum(self._whole.rows, 1)).sum()
        freedom = 1 / spread if spread > 0 else 1e9
        return float(special.stdtrit(freedom, 0.975)) * math.sqrt(variance)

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
