"""A sample summed up by three numbers, which can be merged without its members."""

import numpy as np

from qlearn.engine.arrays import Floats


@np.errstate(all="ignore")
def moments_of(samples: Floats) -> Floats:
    """The count, the mean and the sum of squared deviations, over the first axis."""
    present = ~np.isnan(samples)
    count = present.sum(axis=0)
    mean = np.where(present, samples, 0.0).sum(axis=0) / np.maximum(count, 1)
    deviations = np.where(present, samples - mean, 0.0)
    return np.stack([count, mean, np.einsum("i...,i...->...", deviations, deviations)])


@np.errstate(all="ignore")
def merged(first: Floats, second: Floats) -> Floats:
    """The moments of two samples together."""
    count, gap = first[0] + second[0], second[1] - first[1]
    share = second[0] / np.maximum(count, 1e-300)  # a count may be a fraction
    scatter = first[2] + second[2] + gap * gap * first[0] * share
    return np.stack([count, first[1] + gap * share, scatter])
