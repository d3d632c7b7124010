"""Whether features give one value to pairs whose true values differ."""

from typing import NamedTuple

import numpy as np

from qlearn.engine.arrays import Bools, Floats
from qlearn.engine.rows import FeatureRows
from qlearn.features.bulk import pair_signatures


class Alias(NamedTuple):
    """The worst case: two pairs, each as state · actions + action."""

    lower: int
    higher: int
    pairs: int
    """How many pairs have a twin whose true value differs."""


def worst_alias(
    rows: FeatureRows, true_values: Floats, counted: Bools, tolerance: float
) -> Alias | None:
    """Among the `counted` pairs."""
    pairs = np.flatnonzero(counted)
    to_learn = true_values.ravel()[pairs] - rows.known[pairs]
    signatures = pair_signatures(rows).ravel()[pairs]
    order = np.lexsort((to_learn, signatures))
    firsts = np.flatnonzero(np.append(True, np.diff(signatures[order]) != 0))
    lasts = np.append(firsts[1:], len(order)) - 1
    gaps = to_learn[order[lasts]] - to_learn[order[firsts]]
    if gaps.max() <= tolerance:
        return None
    worst, affected = gaps.argmax(), (lasts - firsts + 1)[gaps > tolerance].sum()
    return Alias(int(pairs[order[firsts[worst]]]), int(pairs[order[lasts[worst]]]), int(affected))
