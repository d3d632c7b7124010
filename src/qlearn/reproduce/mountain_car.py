"""Sutton and Barto, figure 10.2: Sarsa on 8 tilings, exploring by optimism alone."""

from matplotlib.axes import Axes

import qlearn as ql
from qlearn.reproduce.findings import Finding

REFERENCE = {0.1: 140, 0.2: 130, 0.5: 120}


def run(ax: Axes, runs: int = 100) -> list[Finding]:
    agents = {
        f"α = {alpha}/8": ql.Sarsa(alpha=alpha / 8, epsilon=0, features=ql.Tiles(8, 8))
        for alpha in REFERENCE
    }
    study = ql.sweep(ql.load("mountain-car"), agents, seeds=runs, episodes=500)
    study.plot("lengths", ax=ax).set(yscale="log", ylim=(100, 1000))
    late = study.lengths[:, :, -20:].mean(axis=(1, 2))
    return [
        Finding(f"Steps in the last 20 episodes at {name}", ours, about, about / 10)
        for name, ours, about in zip(agents, late, REFERENCE.values(), strict=True)
    ]
