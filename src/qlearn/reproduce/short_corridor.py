"""Sutton and Barto, example 13.1: going right with probability p is worth (2p − 4)/(p(1 − p))."""

import numpy as np
from matplotlib.axes import Axes

import qlearn as ql
from qlearn.reproduce.findings import Finding


def run(ax: Axes) -> list[Finding]:
    corridor = ql.load("short-corridor")

    def value(p: float) -> float:
        usual = "right" if p > 0.5 else "left"
        return ql.evaluate(corridor, lambda state: usual, epsilon=2 * min(p, 1 - p)).value

    found = ql.search(corridor, method="reinforce")
    chance, best = found.policy.probabilities(0)["right"], 2 - 2**0.5
    chances = np.linspace(0.04, 0.98, 48)
    ax.plot(chances, list(map(value, chances)), label="Exact")
    ax.plot(chance, found.value, "ko", label="Found by REINFORCE")
    ax.set(xlabel="Probability of going right", ylabel="Value at the start")
    ax.legend()
    return [
        Finding("Value at p = 2 − √2", value(best), -11.657, 5e-4),
        Finding("Value at p = 0.95", value(0.95), (2 * 0.95 - 4) / (0.95 * 0.05)),
        Finding("p found by REINFORCE", chance, best, 0.05),
    ]
