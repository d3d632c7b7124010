"""Sutton and Barto, example 6.6: Q-learning finds the edge, and falls off it while exploring."""

from matplotlib.axes import Axes

import qlearn as ql
from qlearn.reproduce.findings import Finding


def run(ax: Axes, runs: int = 500) -> list[Finding]:
    agents = [ql.Sarsa(alpha=0.5, epsilon=0.1), ql.QLearning(alpha=0.5, epsilon=0.1)]
    study = ql.sweep(ql.load("cliff-4x12"), agents, seeds=runs, episodes=500)
    study.plot(ax=ax).set_ylim(-100, 0)
    sarsa, q_learning = study.returns[:, :, 200:].mean(axis=(1, 2))
    return [
        Finding("Sarsa's return after episode 200", sarsa, -26, 3),
        Finding("Q-learning's return after episode 200", q_learning, -50, 3),
    ]
