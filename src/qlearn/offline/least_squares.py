"""LSTD-Q: the weights at which the logged errors are uncorrelated with every feature."""

import warnings
from typing import Any

import numpy as np
from scipy import linalg, sparse
from scipy.sparse import linalg as sparse_linalg

from qlearn import checks
from qlearn.engine.arrays import Bools, Floats, Ints
from qlearn.offline.encoded_log import EncodedLog
from qlearn.offline.logs import CUT_OFF

_LARGEST_DENSE = 3000
_DENSE_SHARE, _CHUNK_CELLS = 0.05, 2**22
_RESIDUAL, _MOST_REUSES = 1e-8, 20


def value_range(rewards: Floats, ends: Bools, gamma: float) -> tuple[float, float]:
    """What rewards like these could add up to."""
    horizon = len(rewards) if gamma == 1 else 1 / (1 - gamma)
    low, high = (
        extreme(rewards[~ends], initial=0.0) * horizon + extreme(rewards[ends], initial=0.0)
        for extreme in (np.min, np.max)
    )
    return float(low), float(high)


class Sample:
    """Some of a log's rows, summed by pair."""

    def __init__(self, encoded: EncodedLog, rows: Ints, gamma: float) -> None:
        self.encoded, self.rows, self.gamma = encoded, rows, gamma
        self.following = encoded.next_states(rows)
        self.going_on = self.following != CUT_OFF
        pairs, rewards = encoded.pairs[rows], encoded.log.reward[rows]
        counts = np.bincount(pairs, minlength=encoded.matrix.shape[0])
        self.taken = np.flatnonzero(counts)
        self.place_of_row: Ints = (np.cumsum(counts > 0) - 1)[pairs]
        self.counts = counts[self.taken].astype(float)
        self.reward_totals = np.bincount(self.place_of_row, rewards - encoded.known[pairs])
        """Less what was known of them beforehand."""
        self.features = encoded.matrix[self.taken]
        self.transposed = self.features.T.tocsr()
        self.next_looks: Ints = encoded.looks[self.following[self.going_on]]
        self.flows = self.flows_to(self.next_looks, len(encoded.legal))
        """Taken pairs × looks: how often each followed."""
        self.value_range = value_range(rewards, ~self.going_on, gamma)

    def flows_to(self, places: Ints, count: int) -> Any:
        entries = np.ones(len(places)), (self.place_of_row[self.going_on], places)
        return sparse.csr_array(entries, shape=(len(self.taken), count))

    def weighted(self) -> Any:
        return sparse.diags_array(self.counts) @ self.features

    def correlations(self, other: Any) -> Any:
        """Features × features, from `other`, which has a row for each taken pair."""
        pairs, size = self.features.shape
        if other.nnz < _DENSE_SHARE * pairs * size:
            checks.fits_in_memory(
                "The least-squares system", 12 * min(size**2, other.nnz * self.features.nnz / pairs)
            )
            product = self.transposed @ other
            return product.toarray() if size <= _LARGEST_DENSE else product
        checks.fits_in_memory(f"Least squares on {size:,} features", 24 * size**2)
        step = max(1, _CHUNK_CELLS // size)
        chunks = (slice(first, first + step) for first in range(0, pairs, step))
        return sum(self.features[x].toarray().T @ other[x].toarray() for x in chunks)

    def implausible(self, weights: Floats) -> bool:
        """Whether the logged pairs' values lie far outside what the rewards could add up to. A few
        may stray, as smooth features overshoot at the edges of the data."""
        (low, high), values = self.value_range, self.features @ weights
        excess = np.maximum(low - values, values - high).clip(0)
        return not np.sqrt(np.average(excess**2, weights=self.counts)) <= 2 * (high - low)


class Factors:
    """A square matrix plus a ridge, ready to solve with."""

    def __init__(self, matrix: Any, ridge: float) -> None:
        self._sparse = sparse.issparse(matrix)
        if self._sparse:
            shifted = sparse.csc_array(matrix + ridge * sparse.eye_array(matrix.shape[0]))
            self._factors = sparse_linalg.splu(shifted, permc_spec="MMD_AT_PLUS_A")
            return
        matrix.flat[:: len(matrix) + 1] += ridge
        with warnings.catch_warnings(action="ignore", category=linalg.LinAlgWarning):
            # The transpose is in LAPACK's order, so nothing is copied.
            self._factors = linalg.lu_factor(matrix.T, overwrite_a=True, check_finite=False)

    def solve(self, vector: Floats, transposed: bool = False) -> Floats:
        if self._sparse:
            return np.asarray(self._factors.solve(vector, "T" if transposed else "N"))
        return np.asarray(
            linalg.lu_solve(self._factors, vector, int(not transposed), check_finite=False)
        )


class Equations:
    """Solves Φᵀ(Φ − γ Φ′) w + ridge · w = Φᵀ r, for one Φ′ after another."""

    def __init__(self, sample: Sample, ridge: float) -> None:
        self.sample, self.ridge = sample, ridge
        self._weighted = sample.weighted()
        self.factors: Factors | None = None
        self._weights, self._right = np.zeros((2, sample.features.shape[1]))

    def solve(self, ahead: Any, known_ahead: Floats, *, nearly_as_before: bool = False) -> Floats:
        """`ahead` is Φ′: for each taken pair, the total features of the pairs that follow it.
        `known_ahead` totals their known rewards."""
        sample = self.sample
        self._right = sample.transposed @ (sample.reward_totals + sample.gamma * known_ahead)
        differences = self._weighted - sample.gamma * ahead
        weights = self._from_old_factors(differences) if nearly_as_before else None
        if weights is None:
            self.factors = Factors(sample.correlations(differences), self.ridge)
            weights = self.factors.solve(self._right)
        self._weights = weights
        return weights

    def _from_old_factors(self, differences: Any) -> Floats | None:
        """Factors of a similar matrix make GMRES converge in a few cheap steps."""
        if (factors := self.factors) is None:
            return None
        shape, transposed = (len(self._right),) * 2, self.sample.transposed
        system = sparse_linalg.LinearOperator(
            shape,
            lambda w: factors.solve(transposed @ (differences @ w) + self.ridge * w),
            dtype=float,
        )
        weights, failed = sparse_linalg.gmres(
            system,
            factors.solve(self._right),
            self._weights,
            rtol=_RESIDUAL,
            restart=_MOST_REUSES,
            maxiter=1,
        )
        return None if failed else np.asarray(weights)
