"""LSTD-Q: the weights at which the logged errors are uncorrelated with every feature."""

import functools
import warnings
from typing import Any

import numpy as np
from scipy import linalg, sparse
from scipy.sparse import linalg as sparse_linalg

from qlearn import checks
from qlearn.engine.arrays import Bools, Floats, Ints
from qlearn.engine.products import SparseRows, add_product
from qlearn.engine.threads import in_slices, interruptibly
from qlearn.offline.encoded_log import EncodedLog
from qlearn.offline.logs import CUT_OFF

_LARGEST_DENSE, _SMALLEST_ROUGH, _ROUGH_RIDGE = 3000, 500, 1e-8
_DENSE_SHARE, _CHUNK_CELLS = 0.05, 2**22
_RESIDUAL, _MOST_REFINEMENTS = 1e-6, 10


def value_range(rewards: Floats, ends: Bools, gamma: float) -> tuple[float, float]:
    """What rewards like these could add up to."""
    horizon = len(rewards) if gamma == 1 else 1 / (1 - gamma)
    low, high = (
        extreme(rewards[~ends], initial=0.0) * horizon + extreme(rewards[ends], initial=0.0)
        for extreme in (np.min, np.max)
    )
    return float(low), float(high)


def _rows(matrix: Any) -> SparseRows:
    return SparseRows(
        matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32, copy=False), matrix.data
    )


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

    @functools.cached_property
    def weighted(self) -> Any:
        return sparse.diags_array(self.counts) @ self.features

    def system(self, ahead: Any | None, dtype: type = np.float64) -> Any:
        """Φᵀ(Φ − γ Φ′), or with no Φ′ just ΦᵀΦ. It is sparse only if it is large."""
        pairs, size = self.features.shape
        terms = [(1.0, self.weighted)] + ([] if ahead is None else [(-self.gamma, ahead)])
        is_sparse = terms[-1][1].nnz < _DENSE_SHARE * pairs * size
        if is_sparse and size <= _LARGEST_DENSE:
            total = np.zeros((size, size), dtype)
            for times, right in terms:
                work = self.features.nnz * right.nnz // pairs
                in_slices(
                    add_product, size, work, _rows(self.transposed), _rows(right), times, total
                )
            return total
        right = self.weighted if ahead is None else self.weighted - self.gamma * ahead
        if is_sparse:
            checks.fits_in_memory(
                "The least-squares system", 12 * min(size**2, right.nnz * self.features.nnz / pairs)
            )
            return self.transposed @ right
        checks.fits_in_memory(f"Least squares on {size:,} features", 24 * size**2)
        step = max(1, _CHUNK_CELLS // size)
        chunks = (slice(first, first + step) for first in range(0, pairs, step))
        return sum(self.features[x].toarray().T @ right[x].toarray() for x in chunks)

    def implausible(self, weights: Floats) -> bool:
        """Whether the logged pairs' values lie far outside what the rewards could add up to. A few
        may stray, as smooth features overshoot at the edges of the data."""
        (low, high), values = self.value_range, self.features @ weights
        excess = np.maximum(low - values, values - high).clip(0)
        return not np.sqrt(np.average(excess**2, weights=self.counts)) <= 2 * (high - low)


class Factors:
    """A square matrix plus a ridge, ready to solve with."""

    def __init__(self, matrix: Any, ridge: float) -> None:
        self._sparse, work = sparse.issparse(matrix), 10 * matrix.shape[0] ** 2
        if self._sparse:
            shifted = sparse.csc_array(matrix + ridge * sparse.eye_array(matrix.shape[0]))
            self._factors = interruptibly(work, sparse_linalg.splu, shifted, "MMD_AT_PLUS_A")
            return
        matrix.flat[:: len(matrix) + 1] += ridge
        with warnings.catch_warnings(action="ignore", category=linalg.LinAlgWarning):
            # The transpose is in LAPACK's order, so nothing is copied.
            self._factors = interruptibly(
                work, linalg.lu_factor, matrix.T, overwrite_a=True, check_finite=False
            )

    def solve(self, vector: Floats, transposed: bool = False) -> Floats:
        if self._sparse:
            return np.asarray(self._factors.solve(vector, "T" if transposed else "N"))
        size = np.abs(vector).max() or 1.0  # keeps it within the range of single precision
        scaled = (vector / size).astype(self._factors[0].dtype)
        solved = linalg.lu_solve(self._factors, scaled, int(not transposed), check_finite=False)
        return np.asarray(solved * np.float64(size), float)


class Equations:
    """Solves Φᵀ(Φ − γ Φ′) w + ridge · w = Φᵀ r, for one Φ′ after another.

    `ahead` is Φ′: for each taken pair, the total features of the pairs that follow it.
    `known_ahead` totals their known rewards.
    """

    def __init__(self, sample: Sample, ridge: float) -> None:
        self.sample, self.ridge = sample, ridge
        self.factors: Factors | None = None
        self._weights = np.zeros(sample.features.shape[1])
        self._rough_will_do = len(self._weights) >= _SMALLEST_ROUGH

    def _right(self, known_ahead: Floats) -> Floats:
        sample = self.sample
        return np.asarray(sample.transposed @ (sample.reward_totals + sample.gamma * known_ahead))

    def solve(self, ahead: Any, known_ahead: Floats) -> Floats:
        self.factors = Factors(self.sample.system(ahead), self.ridge)
        self._weights = self.factors.solve(self._right(known_ahead))
        return self._weights

    def solve_quickly(self, ahead: Any, known_ahead: Floats, *, nearly_as_before: bool) -> Floats:
        """Factoring takes most of the time. So it tries the last factors, and then factors in
        single precision, either of which lets GMRES converge in a few cheap steps."""
        right = self._right(known_ahead)
        if self._rough_will_do:
            if nearly_as_before and self._refine(ahead, right):
                return self._weights
            self.factors = Factors(
                self.sample.system(ahead, np.float32), max(self.ridge, self._least_rough_ridge())
            )
            if self._refine(ahead, right):
                return self._weights
            self._rough_will_do = False
        return self.solve(ahead, known_ahead)

    def _least_rough_ridge(self) -> float:
        """A smaller one would be lost in the rounding of single precision."""
        return float(_ROUGH_RIDGE * self.sample.weighted.sum(axis=0).max())

    def _refine(self, ahead: Any, right: Floats) -> bool:
        """Flexible GMRES, as rounding makes the factors act a little differently each time."""
        sample, factors = self.sample, self.factors
        assert factors is not None

        def times(weights: Floats) -> Floats:
            errors = sample.weighted @ weights - sample.gamma * (ahead @ weights)
            return np.asarray(sample.transposed @ errors + self.ridge * weights)

        system, guess = (
            sparse_linalg.LinearOperator((len(right),) * 2, x, dtype=float)
            for x in (times, factors.solve)
        )
        with np.errstate(all="ignore"):
            weights, failed = sparse_linalg.gcrotmk(
                system,
                right,
                self._weights,
                rtol=_RESIDUAL,
                maxiter=2,
                M=guess,
                m=_MOST_REFINEMENTS,
                k=0,
            )
        if not failed:
            self._weights = weights
        return not failed
