"""The exact values of a chain, from its linear equations."""

import contextlib
import functools
import threading
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg import solve_banded
from scipy.sparse import linalg
from threadpoolctl import ThreadpoolController

from qlearn.engine import graphs
from qlearn.engine.arrays import Floats
from qlearn.engine.bellman import Model
from qlearn.engine.threads import interruptibly
from qlearn.errors import QlearnError
from qlearn.planning.models import EPSILON, TINY, matrix_of

_ALWAYS_FACTORISED = 300
_NARROW = 12
_ENDLESS = (
    "Episodes last so long that float64 cannot tell them from endless ones. Use a smaller gamma, "
    "or a horizon."
)

# Each takes about 100 products. The first is three times as fast, but it can break down.
_KRYLOV_METHODS = (
    functools.partial(linalg.bicgstab, rtol=1e-8, maxiter=60),
    functools.partial(linalg.gcrotmk, rtol=1e-8, m=20, k=5, maxiter=5),
)

_blas, _blas_lock = functools.cache(ThreadpoolController), threading.Lock()


@contextlib.contextmanager
def _one_blas_thread() -> Iterator[None]:
    """On a busy machine, BLAS's threads make a product of two vectors a hundred times slower. Their
    number also changes its rounding."""
    with _blas_lock, _blas().limit(limits=1, user_api="blas"):
        yield


class Equations:
    """Solves chains of one model, remembering which method suits it.

    Factorising suits grids and queues, but fills in without limit on well-mixed graphs. Those are
    just where a Krylov method needs few steps, so it is tried first.
    """

    def __init__(self) -> None:
        self._krylov_methods = list(_KRYLOV_METHODS)

    def values(self, chain: Model, gamma: float) -> Floats:
        """With gamma = 1, the chain must end from every state."""
        if len(chain.terminal) <= TINY or (gamma < 1 and is_narrow(chain)):
            return banded_values(chain, gamma)
        values, live = np.zeros(len(chain.terminal) + 1), np.flatnonzero(~chain.terminal)
        rewards = chain.rewards[live]
        if not rewards.any():
            return values
        system = sparse.eye_array(len(live), format="csr") - gamma * matrix_of(chain)[live][:, live]
        values[live] = self._by_sparse_methods(system, rewards)
        return values

    def _by_sparse_methods(self, system: Any, rewards: Floats) -> Floats:
        with _one_blas_thread():
            while len(rewards) > _ALWAYS_FACTORISED and self._krylov_methods:
                if (solution := _by_krylov(self._krylov_methods[0], system, rewards)) is not None:
                    return solution
                del self._krylov_methods[0]
        return _by_factors(system, rewards)


def is_narrow(model: Model) -> bool:
    """Whether states only lead to their near neighbours in number, as in a queue."""
    return len(model.terminal) > _ALWAYS_FACTORISED and graphs.bandwidth(model, _NARROW) <= _NARROW


def banded_values(chain: Model, gamma: float, end_value: float = 0.0) -> Floats:
    states = len(chain.terminal)
    width = graphs.bandwidth(chain, states)
    band, totals = np.zeros((2 * width + 1, states)), np.zeros(states)
    band[width] = 1.0
    graphs.fill_band(chain, gamma, end_value, band, totals)
    try:
        return np.append(solve_banded((width, width), band, totals, True, True, False), end_value)
    except np.linalg.LinAlgError:
        raise QlearnError(_ENDLESS) from None


def _by_krylov(method: Callable[..., Any], system: Any, rewards: Floats) -> Floats | None:
    solution, residual = np.zeros(len(rewards)), rewards
    for _ in range(6):
        size = np.abs(residual).max()
        if size <= 4 * EPSILON * np.abs(solution).max():
            break
        with np.errstate(all="ignore"):
            solution = solution + size * method(system, residual / size)[0]
            residual = rewards - system @ solution
        if not np.abs(residual).max() <= size / 100:
            break
    # A breakdown leaves a solution so large that any residual is small beside it.
    allowed = min(64 * EPSILON * np.abs(solution).max(), 1e-3 * np.abs(rewards).max())
    return solution if np.abs(residual).max() <= allowed else None


def _by_factors(system: Any, rewards: Floats) -> Floats:
    try:
        factors = interruptibly(len(rewards) ** 2, linalg.splu, system.tocsc())
    except RuntimeError:
        raise QlearnError(_ENDLESS) from None
    solution: Floats = factors.solve(rewards)
    refined: Floats = solution + factors.solve(rewards - system @ solution)
    return refined
