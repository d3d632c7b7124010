"""Sutton and Barto, figure 8.2: Dyna-Q with 0, 5 and 50 planning steps."""

from matplotlib.axes import Axes

import qlearn as ql
from qlearn.reproduce.findings import Finding

REFERENCE = {0: 25, 5: 5, 50: 3}


def run(ax: Axes, runs: int = 30) -> list[Finding]:
    maze = ql.load("dyna-maze")
    agents = {
        f"{n} planning steps": ql.QLearning(alpha=0.1, epsilon=0.1, replay=ql.Dyna(n))
        for n in REFERENCE
    }
    study = ql.sweep(maze, agents, seeds=runs, episodes=50)
    study.plot("lengths", ax=ax).set_ylim(0, 900)
    needed = 1 + (study.lengths.mean(axis=1) >= 25).cumprod(axis=1).sum(axis=1)
    horizon = next(k for k in range(1, 50) if ql.solve(maze, horizon=k).value > 0)
    return [Finding("Moves on the shortest route", horizon, 14)] + [
        Finding(f"First episode under 25 moves, with {name}", ours, about, max(1, about / 5))
        for name, ours, about in zip(agents, needed, REFERENCE.values(), strict=True)
    ]
