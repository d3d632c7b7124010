"""A 95% interval for a mean that holds on skewed and heavy-tailed samples.

Each limit is Gaffke's (2005): a quantile of the Bayesian bootstrap of the sample plus one more
observation, at that end of the range. On a sample of 0s and 1s that is Clopper and Pearson's
interval, and on a large one with light tails it is Student's. The range is not known here, so it is
estimated from the sample's extremes and the weight of its tails.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from qlearn.engine.arrays import Floats

_LEVEL = 0.975
_ROUNDING = 1e-9
_FEWEST_IN_TAIL, _FEWEST_DISTINCT = 8, 6
_FALSE_GAPS = 0.002
_INFINITE_VARIANCE = 0.5
"""The extreme value index from which the central limit theorem fails."""


class Tail(NamedTuple):
    """What is known of one side of a distribution, apart from the sample."""

    reach: float = 0.0
    """An observation can be at least this far from the mean."""
    shape: float = 0.0
    """Its extreme value index, as from `tail_index`."""


def tail_index(values: Floats) -> float:
    """An upper limit for the extreme value index (1/α of a Pareto tail) of the upper tail, by
    peaks over a threshold; 0 unless that tail seems too heavy to have a variance."""
    size = min(len(values) // 3, int(5 * math.sqrt(len(values))))
    if size <= _FEWEST_IN_TAIL:
        return 0.0
    top = np.sort(np.partition(values, -size)[-size:])[::-1] - np.median(values)
    # The threshold would split a group of equal values, so the lowest group is left out.
    top = top[top > max(top[-1], _ROUNDING * np.abs(values).max())]
    if len(top) <= _FEWEST_IN_TAIL:
        return 0.0
    # Outcomes on a lattice, such as doubled stakes, tie. Each group is spread up to the one above.
    lasts = np.flatnonzero(np.diff(top, append=0.0))
    top = _above_gap(np.exp(np.interp(np.arange(len(top)), lasts, np.log(top[lasts]))))
    excesses = top[top > (1 + _ROUNDING) * top[-1]] - top[-1]
    if len(excesses) < _FEWEST_IN_TAIL or np.count_nonzero(lasts < len(top)) < _FEWEST_DISTINCT:
        return 0.0
    index, error = _pareto_shape(excesses / excesses[0]), 1 / math.sqrt(len(excesses))
    if index <= max(_INFINITE_VARIANCE, 3 * error):
        return 0.0
    return float(index + special.ndtri(0.95) * (1 + index) * error)


def _above_gap(descending: Floats) -> Floats:
    """Those above a gap too wide for a power law, which are a separate kind of outcome."""
    # Under a power law these are independent and exponential (Rényi's representation).
    spacings = -np.diff(np.log(descending)) * np.arange(1, len(descending))
    widest, count = int(spacings.argmax()), len(spacings)
    usual = (spacings.sum() - spacings[widest]) / (count - 1)
    apart = spacings[widest] > usual * math.log(count / _FALSE_GAPS)
    return descending[: widest + 1] if apart else descending


def _pareto_shape(descending: Floats) -> float:
    """The shape of a generalised Pareto distribution, by Zhang and Stephens (2009). It needs no
    optimiser, and unlike maximum likelihood it is stable on a few dozen points."""
    count, points = len(descending), 30 + int(math.sqrt(len(descending)))
    offsets = 1 - np.sqrt(points / (np.arange(points) + 0.5))
    rates = 1 / descending[0] + offsets / (3 * descending[3 * count // 4])
    rates = rates[rates != 0]
    shapes = np.log1p(-rates[:, None] * descending).mean(axis=1)
    weights = special.softmax(count * (np.log(-rates / shapes) - shapes))
    return float(np.log1p(-(weights * rates).sum() * descending).mean())


def is_constant(samples: Floats) -> bool:
    return bool(np.ptp(samples) <= _ROUNDING * np.abs(samples).max())


def margin(deviations: Floats, tail: Tail) -> float:
    """How far above a sample's mean the upper limit lies. `deviations` are from that mean."""
    if len(deviations) < 2 or tail.shape >= 1:
        return math.inf
    # Beyond any point x, a Pareto tail has the mean x / (1 − shape).
    furthest = max(float(deviations.max()), tail.reach) / (1 - tail.shape)
    if (unit := furthest - float(deviations.min())) <= 0:
        return 0.0
    points = np.append(deviations, furthest) / unit
    count, shift = len(points), float(points.mean())
    points -= shift
    squares = points * points
    # The moments of a mean whose weights are Dirichlet(1, …, 1).
    variance = float(squares.mean()) / (count + 1)
    skewness = 2 * float((squares * points).mean()) / ((count + 1) * (count + 2)) / variance**1.5
    # A small sample understates its spread, which Student's quantile makes up for.
    widening = special.stdtrit(count - 2, _LEVEL) / special.ndtri(_LEVEL)
    return float(unit * (shift + widening * math.sqrt(variance) * _pearson_quantile(skewness)))


def _pearson_quantile(skewness: float) -> float:
    """Of the standardised gamma distribution: `scipy.stats.pearson3`, which is slow to import."""
    if abs(skewness) < 1e-4:
        return float(special.ndtri(_LEVEL))
    shape, level = 4 / skewness**2, _LEVEL if skewness > 0 else 1 - _LEVEL
    return float((special.gammaincinv(shape, level) - shape) * skewness / 2)
