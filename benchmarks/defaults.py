"""How close `ql.train(problem)` comes to the optimum with no agent and no budget.

Usage: python benchmarks/defaults.py [SEEDS] [WORDS IN A PROBLEM'S NAME ...]
"""

import sys
import time

import numpy as np
from models import lock, maze, mdp, queue, random_model, river

import qlearn as ql

PROBLEMS = {
    "Taxi": lambda: ql.load("Taxi-v4"),
    "Taxi, rainy": lambda: ql.load("Taxi-v4", is_rainy=True),
    "FrozenLake 4×4": lambda: ql.load("FrozenLake-v1"),
    "FrozenLake 8×8": lambda: ql.load("FrozenLake8x8-v1"),
    "CliffWalking": lambda: ql.load("CliffWalking-v1"),
    "CliffWalking, slippery": lambda: ql.load("CliffWalking-v1", is_slippery=True),
    "FrozenLake 4×4, γ = 1": lambda: ql.load("FrozenLake-v1", gamma=1),
    "FrozenLake 8×8, γ = 1": lambda: ql.load("FrozenLake8x8-v1", gamma=1),
    "Taxi, rainy, no masks, γ = 0.9": lambda: ql.load(
        "Taxi-v4", is_rainy=True, masks=False, gamma=0.9
    ),
    "gambler, γ = 1": lambda: ql.load("gambler"),
    "car-rental": lambda: ql.load("car-rental"),
    "inventory": lambda: ql.load("inventory"),
    "random, rewards × 1e-6, γ = 0.5": lambda: mdp(random_model(200, 5, 4), 0.5, 1e-6, -5e-7, 1),
    "random, rewards × 1e6, γ = 0.999": lambda: mdp(random_model(200, 5, 4), 0.999, 1e6, -5e5, 1),
    "random, rewards − 1,000": lambda: mdp(random_model(200, 5, 4), 0.99, 1, -1000, 1),
    "random, 40,000 noisy pairs": lambda: mdp(random_model(5000, 8, 8), 0.99, 1, -0.5, 1),
    "river of 30": lambda: mdp(river(30), 0.99, start=0),
    "combination lock of 40": lambda: mdp(lock(40), 0.99, start=0),
    "queue of 200, γ = 0.999": lambda: mdp(queue(200), 0.999, start=0),
    "60×60 maze, pay at the goal": lambda: maze(60, ["move = 0", "G = goal 1", "slip = 0.2"]),
    "60×60 maze, γ = 1": lambda: maze(60, ["gamma = 1", "slip = 0.3"]),
}


def main(seeds="20", *words):
    print("| Problem | Within 1% | Worst gap | Median steps | Median seconds |")
    print("| --- | --- | --- | --- | --- |")
    for name, make in PROBLEMS.items():
        if words and not any(word in name for word in words):
            continue
        problem = make()
        solution = ql.solve(problem, tolerance=1e-3)
        best = solution.value
        # Where all policies share a large constant, compare with what the choices can change.
        stake = min(abs(best), best - ql.evaluate(problem, solution.policy, epsilon=1).value)
        ql.train(problem, progress=False) if name == "Taxi" else None  # compiles
        gaps, steps, seconds = [], [], []
        for seed in range(int(seeds)):
            began = time.perf_counter()
            run = ql.train(problem, seed=seed, progress=False)
            seconds.append(time.perf_counter() - began)
            gaps.append(max(best - run.value, 0) / stake)
            steps.append(run.steps)
        print(
            f"| {name} | {sum(gap <= 0.01 for gap in gaps)} of {seeds} | {max(gaps):.2%} "
            f"| {np.median(steps) / 1e6:,.1f} million | {np.median(seconds):.2f} |",
            flush=True,
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
