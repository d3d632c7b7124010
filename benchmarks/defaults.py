"""How close `ql.train(problem)` comes to the optimum with no agent and no budget.

Usage: python benchmarks/defaults.py [problems | costly_steps]
"""

import itertools
import sys
import time

import numpy as np
from models import lock, maze, mdp, queue, random_model, river
from timing import judge, print_header, print_row, run_sections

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


def accuracy(name, problem, seeds):
    best = ql.solve(problem, tolerance=1e-3)
    # Where all policies share a large constant, compare with what the choices can change.
    stake = min(abs(best.value), best.value - ql.evaluate(problem, best.policy, epsilon=1).value)
    gaps, steps, seconds = [], [], []
    for seed in range(seeds):
        began = time.perf_counter()
        run = ql.train(problem, seed=seed, progress=False)
        seconds.append(time.perf_counter() - began)
        gaps.append(max(best.value - run.value, 0) / stake)
        steps.append(run.steps)
    within = sum(gap <= 0.01 for gap in gaps)
    print_row(
        name,
        f"{within} of {seeds}",
        f"{max(gaps):.2%}",
        f"{np.median(steps) / 1e6:,.1f}",
        f"{np.median(seconds):.1f}",
    )
    return within


def problems():
    print_header("Problem", "Within 1%", "Worst gap", "Million steps", "Seconds")
    within = [
        accuracy(name, make(), seeds=20 if number < 6 else 3)
        for number, (name, make) in enumerate(PROBLEMS.items())
    ]
    what = "No options, on each of six Gymnasium problems: seeds of 20 within 1%"
    judge(what, within[:6], least=19, form="{}")
    what = f"The same, on {len(within[6:])} harder problems: runs within 1%"
    judge(what, sum(within[6:]) / (3 * len(within[6:])), least=0.95, form="{:.1%}")


def steps_needed(problem, judged_on, agent, seed):
    """The first of a rising series of budgets that ends within 1% of the optimum."""
    goal, run = 0.99 * ql.solve(judged_on).value, None
    for episodes in np.unique(np.geomspace(10, 30_000, 165).astype(int)).tolist():
        run = ql.train(problem, agent, episodes=episodes, seed=seed, resume=run, progress=False)
        if ql.evaluate(judged_on, run.policy).value >= goal:
            return run.steps
    return np.inf


def costly_steps():
    """Plain Q-learning is tuned on the model, which takes the same steps as `step()`, but
    faster."""
    print_header(
        "Taxi, median steps", "Tuned Q-learning", "No agent", "Ratio", "No agent or budget"
    )
    ratios = []
    for masks in (True, False):
        model, env = (ql.load("Taxi-v4", masks=masks, model=use) for use in (True, False))
        agents = [
            ql.QLearning(alpha=alpha, epsilon=epsilon, initial=initial)
            for alpha, epsilon, initial in itertools.product((0.5, 1), (0, 0.1, 0.5), (0, 20))
        ]
        plain = min(
            np.median([steps_needed(model, model, agent, seed) for seed in range(5)])
            for agent in agents
        )
        own = np.median([steps_needed(env, model, None, seed) for seed in range(5)])
        runs = [ql.train(env, seed=seed, progress=False) for seed in range(5)]
        assert all(
            ql.evaluate(model, run.policy).value >= 0.99 * ql.solve(model).value for run in runs
        )
        unaided = np.median([run.steps for run in runs])
        print_row(
            "Masks" if masks else "No masks",
            f"{plain:,.0f}",
            f"{own:,.0f}",
            f"{own / plain:.2f}",
            f"{unaided:,.0f}",
        )
        ratios.append(own / plain)
    judge("Steps through `step()` to learn Taxi ÷ tuned Q-learning's", ratios, most=0.2)


if __name__ == "__main__":
    run_sections([problems, costly_steps], sys.argv[1:])
