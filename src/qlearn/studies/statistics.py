"""Means and medians over seeds, with their intervals. NaN stands for a missing figure."""

from typing import Any

import numpy as np

from qlearn.engine.arrays import Floats

CONFIDENCE = 0.95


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
