"""Approximate Q-learning as taught in Berkeley's CS188, on a 20×11 maze of our own."""

import numpy as np
from matplotlib.axes import Axes

import qlearn as ql
from qlearn.reproduce.findings import Finding

GAMES = 200


def run(ax: Axes, runs: int = 20) -> list[Finding]:
    game, agent = ql.load("pacman", features="usual"), ql.QLearning(alpha=0.2, epsilon=0.05)

    def share_won(seed: int) -> float:
        policy = ql.train(game, agent, episodes=50, seed=seed).policy
        endings = ql.evaluate(game, policy, episodes=GAMES, seed=seed).endings()
        return sum(reward > 500 for _, reward in endings) / GAMES  # only a win pays so much

    ql.sweep(game, agent, seeds=runs, episodes=50).plot(ax=ax)
    won = np.mean([share_won(seed) for seed in range(runs)])
    return [Finding("Share of games won after 50", float(won), 0.8, 0.15)]
