"""Sutton and Barto, figure 6.5: ten noisy ways to lose tempt Q-learning to go left."""

from matplotlib.axes import Axes

import qlearn as ql
from qlearn.reproduce.findings import Finding


def run(ax: Axes, runs: int = 10_000) -> list[Finding]:
    agents = {
        "Q-learning": ql.QLearning(alpha=0.1, epsilon=0.1),
        "Double Q-learning": ql.QLearning(alpha=0.1, epsilon=0.1, double=True),
    }
    study = ql.sweep(ql.load("maximisation-bias"), agents, seeds=runs, episodes=300, keep="curves")
    single, double = 100 * (study.lengths == 2).mean(axis=1)  # going right takes one step
    ax.plot(range(1, 301), single, "-", range(1, 301), double, "--", [1, 300], [5, 5], "k:")
    ax.legend([*agents, "Optimal at ε = 0.1"])
    ax.set(xlabel="Episode", ylabel="% of runs that go left from A", ylim=(0, 100))
    return [
        Finding("% left at Q-learning's peak", single.max(), 94, 3),
        Finding("% left for Q-learning at episode 300", single[-1], 13, 2),
        Finding("% left for double Q-learning at episode 300", double[-1], 7, 2),
    ]
