"""Afterstates and policy search, on real games. The long sections take minutes.

Usage: python benchmarks/games.py [experience | speed_2048 | full_2048 | tetris ...]
"""

import sys
import time
from functools import partial

import gymnasium
import numpy as np
from rivals import c_loop, python_loops
from timing import judge, print_header, print_row, rates_of, run_sections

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
    millions = rates["qlearn"] / 1e6
    judge("2048: million moves a second, against TDL2048's", millions, least=2.1, form="{:.2f}")
    judge("The same, against twice that", millions, least=4.2, form="{:.2f}")


def full_2048():
    game = ql.load("2048")
    run = ql.train(game, DECAYING_2048, episodes=100_000, progress=False)
    fresh = ql.evaluate(game, run.policy, episodes=2000)
    reached = np.mean([max(ending.state) >= 11 for ending in fresh.endings()])
    print_header("2048, 100,000 games", "Moves", "2,000 fresh games", "Reach 2048")
    print_row("Decaying step size", f"{run.steps:,}", f"{fresh.score:,.0f}", f"{reached:.1%}")
    judge("2048: score after 100,000 games", fresh.score, least=68_000, form="{:,.0f}")
    judge("Games that reach the 2048 tile", reached, least=0.9, form="{:.1%}")


def tetris():
    game, began = ql.load("tetris"), time.perf_counter()
    found = ql.search(game, progress=False)
    seconds = time.perf_counter() - began
    policies = {"Published weights": ql.Policy.from_weights(game, BCTS_WEIGHTS)}
    policies[f"`search`, {found.steps:,} moves"] = found.policy
    published, own = fresh = [
        ql.evaluate(game, x, episodes=1000, seed=99) for x in policies.values()
    ]
    print_header("Tetris, 10×10", "Lines in 1,000 fresh games", "95% interval")
    for name, one in zip(policies, fresh, strict=True):
        print_row(name, f"{one.score:,.0f}", "{:,.0f} to {:,.0f}".format(*one.interval))
    lines = "{:,.0f}"
    what = "Tetris: lines by the published weights (3,800 ± 10%)"
    judge(what, published.score, least=3420, most=4180, form=lines)
    judge("Lines after `search`", own.score, least=3000, form=lines)
    judge("The same, against the record", own.score, least=5000, form=lines)
    judge("The search's time, compiling included", seconds, most=300, form="{:.0f} s")


if __name__ == "__main__":
    run_sections([experience, speed_2048, full_2048, tetris], sys.argv[1:])
