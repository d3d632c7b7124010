"""Means and medians over seeds, with their intervals. NaN stands for a missing figure."""

from typing import Any

import numpy as np

from qlearn.engine.arrays import Floats

CONFIDENCE = 0.95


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
    share = second[0] / np.maximum(count, 1)
    scatter = first[2] + second[2] + gap * gap * first[0] * share
    return np.stack([count, first[1] + gap * share, scatter])


@np.errstate(all="ignore")
def mean_band(moments: Floats, confidence: float = CONFIDENCE) -> dict[str, Any]:
    """Student's interval. One run gives none."""
    from scipy.special import stdtrit

    count, mean, scatter = moments
    mean = np.where(count > 0, mean, np.nan)
    margin = stdtrit(count - 1, (1 + confidence) / 2) * np.sqrt(scatter / (count * (count - 1)))
    return {"mean": mean, "low": mean - margin, "high": mean + margin, "runs": count.astype(int)}


def median_band(samples: Floats) -> dict[str, Any]:
    """Over the first axis, from order statistics, which infinite samples do not upset. Fewer than
    six runs give no interval."""
    from scipy.stats import binom

    count = np.count_nonzero(~np.isnan(samples), axis=0)
    ordered = np.sort(samples, axis=0)  # NaN comes last
    rank = binom.ppf((1 - CONFIDENCE) / 2, count, 0.5).astype(int)

    def ranked(ranks: Any) -> Floats:
        found = np.take_along_axis(ordered, np.clip(ranks, 1, len(ordered))[None] - 1, axis=0)[0]
        return np.where((ranks >= 1) & (ranks <= count), found, np.nan)

    median = (ranked((count + 1) // 2) + ranked(count // 2 + 1)) / 2
    return {"median": median, "low": ranked(rank), "high": ranked(count + 1 - rank), "runs": count}
