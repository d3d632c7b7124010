"""Six actions each pay ±1. What does an agent think that the best of them is worth?"""

import numpy as np
from matplotlib.axes import Axes

import qlearn as ql
from qlearn.reproduce.findings import Finding


def run(ax: Axes, runs: int = 10_000) -> list[Finding]:
    coins = ql.load("six-coins")

    def estimate(seed: int, double: bool) -> float:
        """After three payments of each action."""
        learner = ql.Learner(coins, ql.QLearning(alpha=ql.PerVisit(1), double=double), seed)
        for turn, pay in enumerate(np.random.default_rng(seed).choice([-1.0, 1.0], 18)):
            learner.observe("B", turn % 6, pay, "end", True)
        return learner.observe("A", "left", 0, "B", False).target

    single, double = (np.array([estimate(seed, x) for seed in range(runs)]) for x in (False, True))
    for name, estimates, offset, hatch in (
        ("Largest", single, -0.03, ""),
        ("Double", double, 0.03, "//"),
    ):
        levels, counts = np.unique(estimates.round(6), return_counts=True)
        ax.bar(levels + offset, counts / runs, 0.06, label=f"{name} estimate", hatch=hatch)
    ax.set(xlabel="Estimate of the best action's value, which is 0", ylabel="Share of runs")
    ax.legend()

    noise = 2 / np.sqrt(runs)
    return [
        Finding(
            "Chance that the largest estimate is 1", np.isclose(single, 1).mean(), 0.551, noise
        ),
        Finding("Chance that it is 1/3", np.isclose(single, 1 / 3).mean(), 0.433, noise),
        Finding("Mean of the largest estimate", single.mean(), 0.690, noise),
        Finding("Mean of the double estimate", double.mean(), 0, 1.5 * noise),
    ]
