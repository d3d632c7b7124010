"""A policy's value from counted rows, with all that is uncertain about it.

Sampling noise is carried through by the delta method: an error in a pair's mean target moves the
value by as much as that pair is visited. Where the rows say nothing, bounds are used instead.
"""

import functools

import numpy as np
from scipy import sparse

from qlearn.engine.arrays import Floats, any_in_row
from qlearn.offline.evidence import Evidence
from qlearn.planning.cycles import find_cycles
from qlearn.planning.linear import Equations
from qlearn.planning.models import from_matrix, matrix_of


class Estimate:
    """`shares` (states × actions) is the policy, and `start` a probability for each state."""

    def __init__(self, evidence: Evidence, shares: Floats, start: Floats, gamma: float) -> None:
        self.evidence, self.shares, self.start, self.gamma = evidence, shares, start, gamma
        model, pairs = evidence.counts.model(), np.flatnonzero(shares * evidence.rows)
        entries = shares.ravel()[pairs], (pairs // shares.shape[1], pairs)
        weights = sparse.csr_array(entries, shape=(len(shares), shares.size))
        self.missing = ~any_in_row(shares * evidence.rows)
        """The states where the rows do not show what the policy leads to."""
        chain = from_matrix(weights @ matrix_of(model), weights @ model.rewards, self.missing)
        if gamma == 1:
            self.missing |= find_cycles(chain).inside  # no way out of them was seen
        self._chain, self._equations = chain, Equations()
        self._known = self._solve(chain.rewards)
        gaps = np.append(self.missing, False).astype(float)
        self._exposure = gaps + self._solve(gamma * (matrix_of(chain) @ gaps))

    def _solve(self, rewards: Floats) -> Floats:
        return self._equations.values(self._chain._replace(rewards=rewards), self.gamma)

    @functools.cached_property
    def visits(self) -> Floats:
        """How often each state is visited, discounted. A missing state is counted on arrival."""
        moves = matrix_of(self._chain)[:, :-1].multiply(~self.missing[:, None])
        backward = sparse.csr_array(moves.T)
        chain = from_matrix(backward, self.start, np.zeros(len(self.start), bool))
        visits: Floats = self._equations.values(chain, self.gamma)[:-1].clip(min=0.0)
        return visits

    @property
    def unmeasured(self) -> float:
        """The discounted share of episodes that reach a missing state."""
        return min(float(self.visits[self.missing].sum()), 1.0)

    @functools.cached_property
    def filler(self) -> float:
        """The value assumed for a missing state: the mean value of the states that the rows
        show."""
        weights = self.evidence.rows.sum(axis=1) * ~self.missing
        covered = weights @ (1 - self._exposure[:-1])
        return (
            float(weights @ self._known[:-1] / covered) if covered > 1e-9 * weights.sum() else 0.0
        )

    @functools.cached_property
    def values(self) -> Floats:
        """By state, and last the end."""
        values: Floats = self._known + self.filler * self._exposure
        return values

    @property
    def value(self) -> float:
        return float(self.start @ self.values[:-1])

    @functools.cached_property
    def row_weights(self) -> Floats:
        """By pair: how far the value moves for each unit by which one row's target is off."""
        used = self.shares * (self.visits * ~self.missing)[:, None]
        weights: Floats = used / np.maximum(self.evidence.rows, 1)
        return weights

    def errors(self, evidence: Evidence) -> Floats:
        """For each outcome in `evidence`: how far its target is from its state's value."""
        states = evidence.counts.pairs // evidence.counts.actions
        return evidence.targets(self.gamma, self.values) - self.values[states]

    def gap_bounds(self, lowest: Floats, highest: Floats) -> tuple[float, float]:
        """How far below and above `value` the truth may be, given bounds on each state's value."""
        gaps = self.missing & (self.visits > 1e-12)
        below, above = np.maximum([self.filler - lowest[gaps], highest[gaps] - self.filler], 0)
        return float(self.visits[gaps] @ below), float(self.visits[gaps] @ above)
