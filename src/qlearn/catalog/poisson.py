"""Poisson demand, for the built-in problems."""

import numpy as np
from scipy import special

from qlearn.engine.arrays import Floats


def capped_poisson(mean: float, cap: int) -> Floats:
    """The chances that min(X, cap) is 0, 1, … cap."""
    counts = np.arange(cap)
    below = np.exp(special.xlogy(counts, mean) - mean - special.gammaln(counts + 1))
    return np.append(below, special.pdtrc(cap - 1, mean) if cap else 1.0)
