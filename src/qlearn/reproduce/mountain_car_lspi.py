"""LSPI on mountain car's tiles, from 100,000 transitions drawn all over the states."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

import qlearn as ql
from qlearn.reproduce.findings import Finding

REFERENCE = {0.001: 0, 0.1: 0, 1: 1}


def run(ax: Axes) -> list[Finding]:
    car, rng = ql.load("mountain-car"), np.random.default_rng(0)
    assert isinstance(car, ql.Simulator)
    states = rng.uniform((-1.2, -0.07), (0.5, 0.07), (100_000, 2))
    actions = rng.integers(3, size=len(states))
    steps = [car.step(state, action, rng) for state, action in zip(states, actions, strict=True)]
    following, rewards, ends = map(np.array, zip(*steps, strict=True))
    log = {"action": actions, "reward": rewards, "terminated": ends}
    for part, name in enumerate(["position", "velocity"]):
        log |= {name: states[:, part], f"next_{name}": following[:, part]}

    findings, lengths = [], []
    for ridge, converges in REFERENCE.items():
        fitted: Any = ql.fit(log, gamma=0.99, features=ql.Tiles(8, 8), ridge=ridge, hold_out=0)
        lengths.append(-ql.evaluate(car, fitted.policy, horizon=1000, episodes=100).score)
        findings.append(Finding(f"Converges with ridge {ridge}", fitted.converged, converges))
    ax.bar_label(ax.bar(list(map(str, REFERENCE)), lengths, 0.5))
    ax.set(xlabel="Ridge", ylabel="Steps to the goal, of at most 1,000")
    return [*findings, Finding("Iterations with ridge 1", fitted.iterations, 14, 7)]
