"""Sutton and Barto, example 6.5. The book shows one run, and says 17 steps an episode."""

from matplotlib.axes import Axes

import qlearn as ql
from qlearn.reproduce.findings import Finding


def run(ax: Axes, runs: int = 100) -> list[Finding]:
    grid = ql.load("windy-grid")
    study = ql.sweep(grid, ql.Sarsa(alpha=0.5, epsilon=0.1), seeds=runs, episodes=400)
    lengths = study.lengths[0]
    elapsed = lengths.cumsum(axis=1)
    ax.plot(elapsed.mean(axis=0), range(1, 401))
    ax.set(xlabel="Time steps", ylabel="Episodes", xlim=(0, 10_000), ylim=(0, 280))

    optimum = ql.solve(grid)
    exploring = ql.evaluate(grid, optimum.policy, epsilon=0.1)
    late = lengths[(elapsed > 8000) & (elapsed <= 10_000)]
    return [
        Finding("Moves on the shortest route", -optimum.value, 15),
        Finding("Moves when ε-greedy on q*", -exploring.value, 17.05, 0.005),
        Finding("Sarsa's moves, steps 8,000 to 10,000", late.mean(), 23, 3),
    ]
