"""Whether `evaluate`'s intervals hold the truth, with default settings, on hard simulators.

The oracle's interval is the central 95% of the estimates over the seeds.

Usage: python benchmarks/sampled_intervals.py [SEEDS] [compiled | python] [PART OF A CASE'S NAME]
"""

import sys
from pathlib import Path

import numpy as np

sys.path.append(str(Path(__file__).parents[1] / "tests"))

from hard_samples import CASES, interval_of
from timing import judge, print_header, print_row


def measure(case, compiled, seeds):
    """By figure, each seed's estimate and the ends of its interval."""
    problem, found = case.problem(compiled), {figure: [] for figure in case.truths}
    for seed in range(seeds):
        result = case.evaluate(problem, seed=seed)
        for figure, rows in found.items():
            rows.append((getattr(result, figure), *interval_of(result, figure)))
    return {figure: np.transpose(rows) for figure, rows in found.items()}


def main(seeds="100", forms="compiled python", chosen=""):
    print_header("Simulator", "Runs", "Figure", "Covered", "One-sided", "Width ÷ the oracle's")
    coverage = []
    for name, case in CASES.items():
        for form in forms.split() if chosen in name else ():
            for figure, (means, low, high) in measure(case, form == "compiled", int(seeds)).items():
                coverage.append(
                    np.mean((low <= case.truths[figure]) & (case.truths[figure] <= high))
                )
                ratio = np.median(high - low) / np.ptp(np.quantile(means, [0.025, 0.975]))
                shares = f"{coverage[-1]:.0%}", f"{np.isinf(high - low).mean():.0%}"
                print_row(name, form, figure, *shares, f"{ratio:.1f}")
    judge("`evaluate`'s interval holds the truth, by case", coverage, least=0.9, form="{:.0%}")


if __name__ == "__main__":
    main(*sys.argv[1:])
