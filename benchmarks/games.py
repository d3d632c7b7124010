"""Afterstates and policy search, on real games. The long sections take minutes.

Usage: python benchmarks/games.py [experience | speed_2048 | full_2048 | tetris ...]
"""

import sys
import time
from functools import partial

import gymnasium
import numpy as np
from rivals import c_loop, python_loops
from timing import print_header, print_row, rates_of, run_sections

import qlearn as ql
from qlearn.catalog.tetris.game import BCTS_WEIGHTS

PUBLISHED_2048 = ql.Sarsa(alpha=0.1 / 32, epsilon=0)
DECAYING_2048 = ql.Sarsa(alpha=ql.Decay(0.5 / 32, 0.02 / 32, episodes=100_000), epsilon=0)


def games_to_perfection(game, agent, seed):
    run, games = None, 10
    while run is None or run.evaluation.mistakes:
        run = ql.train(game, agent, episodes=(games := round(1.1 * games)), seed=seed, resume=run)
    return games


def experience():
    print_header(
        "Games of self-play until no position is misplayed", "Action values", "Afterstates", "Ratio"
    )
    for name, options in (("nim", {}), ("nim", {"piles": (5, 7, 9)}), ("tic-tac-toe", {})):
        game = ql.load(name, **options)
        agents = (ql.QLearning(alpha=1, epsilon=1, afterstates=x) for x in (False, True))
        plain, after = (
            np.median([games_to_perfection(game, x, seed) for seed in range(5)]) for x in agents
        )
        print_row(
            f"{name} {options.get('piles', '')}",
            f"{plain:,.0f}",
            f"{after:,.0f}",
            f"{plain / after:.1f}×",
        )


def speed_2048():
    game, moves = ql.load("2048"), 10_000_000
    taxi = partial(
        python_loops.numpy_over_gymnasium,
        gymnasium.make("Taxi-v4"),
        alpha=0.1,
        epsilon=0.1,
        gamma=0.99,
        steps=100_000,
    )
    rates = rates_of(
        {
            "qlearn": (partial(ql.train, game, PUBLISHED_2048, steps=moves, progress=False), moves),
            "C for this game alone": (partial(c_loop.learn_2048, 0.1 / 32, moves), moves),
            "NumPy loop on Taxi, for scale": (taxi, 100_000),
        },
        3,
    )
    print_header("2048, the first 10 million moves", "Moves a second")
    for name, rate in rates.items():
        print_row(name, f"{rate:,.0f}")


def full_2048():
    game = ql.load("2048")
    print_header(
        "2048, 100,000 games",
        "Last 1,000",
        "2,000 fresh games",
        "Reach 2048",
        "Moves a second",
        "Seconds",
    )
    for name, agent in (("published step size", PUBLISHED_2048), ("decaying", DECAYING_2048)):
        ql.train(game, agent, steps=10)
        began = time.perf_counter()
        run = ql.train(game, agent, episodes=100_000, progress=False)
        seconds, fresh = time.perf_counter() - began, ql.evaluate(game, run.policy, episodes=2000)
        reached = np.mean([max(ending.state) >= 11 for ending in fresh.endings()])
        scores = (f"{x:,.0f}" for x in (run.returns[-1000:].mean(), fresh.score))
        print_row(name, *scores, f"{reached:.1%}", f"{run.steps / seconds:,.0f}", f"{seconds:.0f}")


def tetris(seeds=2):
    game = ql.load("tetris")
    print_header("Tetris, 10×10", "Lines in 1,000 fresh games", "95% interval", "Moves", "Seconds")

    def report(name, policy, *effort):
        fresh = ql.evaluate(game, policy, episodes=1000, seed=99)
        print_row(
            name, f"{fresh.score:,.0f}", "{:,.0f} to {:,.0f}".format(*fresh.interval), *effort
        )

    report("published weights", ql.Policy.from_weights(game, BCTS_WEIGHTS), "", "")
    for seed in range(seeds):
        began = time.perf_counter()
        found = ql.search(game, seed=seed, progress=False)
        report(
            f"search, seed {seed}",
            found.policy,
            f"{found.steps:,}",
            f"{time.perf_counter() - began:.0f}",
        )


if __name__ == "__main__":
    run_sections([experience, speed_2048, full_2048, tetris], sys.argv[1:])
