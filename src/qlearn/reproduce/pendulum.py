"""Lagoudakis and Parr 2003: LSPI on nine Gaussians. Their start and integrator may differ."""

import numpy as np
from matplotlib.axes import Axes

import qlearn as ql
from qlearn.reproduce.findings import Finding

EPISODES = 50, 200, 1000
TRIALS = 2


def run(ax: Axes, runs: int = 100) -> list[Finding]:
    pendulum = ql.load("pendulum")

    def balanced(episodes: int, seed: int) -> float:
        log = ql.record(pendulum, episodes=episodes, seed=seed)
        fitted = ql.fit(log, gamma=0.95, features=pendulum.features, ridge=0.001, hold_out=0)
        return len(ql.record(pendulum, fitted.policy, episodes=TRIALS, seed=runs + seed)) / TRIALS

    steps = np.array([[balanced(episodes, seed) for seed in range(runs)] for episodes in EPISODES])
    ax.plot(EPISODES, steps.mean(axis=1), "o-", label="Mean")
    ax.plot(EPISODES, steps.min(axis=1), "s:", label="Worst")
    ax.set(xlabel="Random episodes in the log", ylabel="Steps balanced, of at most 3,000")
    ax.legend()
    return [Finding("Steps balanced after 1,000 episodes", steps[-1].mean(), 2850, 150)]
