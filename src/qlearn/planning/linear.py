"""The exact values of a chain, from its linear equations."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg import solve_banded
from scipy.sparse import linalg

from qlearn.engine import graphs
from qlearn.engine.arrays import Floats
from qlearn.engine.bellman import Model
from qlearn.errors import QlearnError
from qlearn.planning.models import EPSILON, matrix_of

_ALWAYS_FACTORISED = 300
_KRYLOV_STEPS = 100
_NARROW = 12


class Equations:
    """Solves chains of one model, remembering which method suits it.

    Factorising suits grids and queues, but fills in without limit on well-mixed graphs. Those are
    just where a Krylov method needs few steps, so it is tried first.
    """

    def __init__(self) -> None:
        self._krylov_failed = False

    def values(self, chain: Model, gamma: float) -> Floats:
        """With gamma = 1, the chain must end from every state."""
        if gamma < 1 and is_narrow(chain):
            return banded_values(chain, gamma)
        values, live = np.zeros(len(chain.terminal) + 1), np.flatnonzero(~chain.terminal)
        rewards = chain.rewards[live]
        if not rewards.any():
            return values
        system = sparse.eye_array(len(live), format="csr") - gamma * matrix_of(chain)[live][:, live]
        solution = None
        if len(live) > _ALWAYS_FACTORISED and not self._krylov_failed:
            solution = _by_krylov(system, rewards)
            self._krylov_failed = solution is None
        values[live] = _by_factors(system, rewards) if solution is None else solution
        return values


def is_narrow(model: Model) -> bool:
    """Whether states only lead to their near neighbours in number, as in a queue."""
    return len(model.terminal) > _ALWAYS_FACTORISED and graphs.bandwidth(model, _NARROW) <= _NARROW


def banded_values(chain: Model, gamma: float, end_value: float = 0.0) -> Floats:
    width, states = graphs.bandwidth(chain, _NARROW), len(chain.terminal)
    band, totals = np.zeros((2 * width + 1, states)), np.zeros(states)
    band[width] = 1.0
    graphs.fill_band(chain, gamma, end_value, band, totals)
    return np.append(solve_banded((width, width), band, totals, True, True, False), end_value)


def _by_krylov(system: Any, rewards: Floats) -> Floats | None:
    solution, residual = np.zeros(len(rewards)), rewards
    for _ in range(6):
        size = np.abs(residual).max()
        if size <= 4 * EPSILON * np.abs(solution).max():
            break
        with np.errstate(all="ignore"):
            step, _ = linalg.gcrotmk(
                system, residual / size, rtol=1e-8, m=20, k=5, maxiter=_KRYLOV_STEPS // 20
            )
        solution = solution + size * step
        residual = rewards - system @ solution
        if not np.abs(residual).max() <= size / 100:
            break
    return solution if np.abs(residual).max() <= 64 * EPSILON * np.abs(solution).max() else None


def _by_factors(system: Any, rewards: Floats) -> Floats:
    try:
        factors = linalg.splu(system.tocsc())
    except RuntimeError:
        raise QlearnError(
            "Episodes last so long that float64 cannot tell them from endless ones. "
            "Use a smaller gamma, or a horizon."
        ) from None
    solution: Floats = factors.solve(rewards)
    refined: Floats = solution + factors.solve(rewards - system @ solution)
    return refined
