"""Baird's counterexample: each sweep is the mean of the seven states' updates."""

import numpy as np
from matplotlib.axes import Axes

import qlearn as ql
from qlearn.reproduce.findings import Finding

WEIGHTS = [f"w{n}" for n in range(1, 9)]


def run(ax: Axes) -> list[Finding]:
    problem = ql.load("baird")

    def updated(weight: str, state: int) -> list[float]:
        learner = ql.Learner(problem, ql.QLearning(alpha=0.01, initial={weight: 1.0}))
        learner.observe(state, "solid", 0, 7, False)
        return [learner.policy.weights[name] for name in WEIGHTS]

    # A sweep is linear in the weights, so it is known from what it does to each alone.
    sweep = np.mean([[updated(name, state) for name in WEIGHTS] for state in range(1, 8)], axis=0)
    history = [np.array([1, 1, 1, 1, 1, 1, 10, 1.0])]
    for _ in range(1000):
        history.append(history[-1] @ sweep)
    for column, name, dashes in (7, "w₈", "-"), (0, "w₁ to w₆", "--"), (6, "w₇", ":"):
        ax.plot(np.array(history)[:, column], dashes, label=name)
    ax.set(xlabel="Sweeps", ylabel="Weight")
    ax.legend()
    return [Finding("w₈ after 1,000 sweeps", history[-1][7], 335.0, 0.05)]
