"""Learning on features, and least squares, beside their rivals.

Usage: python benchmarks/features.py [sarsa | kinds | least_squares | defaults | pacman ...]
"""

import subprocess
import sys
import tempfile
import time
from functools import partial

import gymnasium
import numpy as np
from rivals import linear_python, python_loops
from timing import judge, print_header, print_row, rates_of, run_sections, take_turns

import qlearn as ql

RATES = {"alpha": 0.5 / 8, "epsilon": 0.01}
CAR = ql.load("mountain-car")


def trainer(problem, agent, steps):
    return partial(ql.train, problem, agent, steps=steps, progress=False), steps


def sarsa():
    agent, env = ql.Sarsa(features=ql.Tiles(8, 8), **RATES), ql.load("MountainCar-v0")
    made = gymnasium.make("MountainCar-v0")
    actions = ql.record(env, ql.train(env, agent, steps=50_000).policy, steps=50_000)[
        "action"
    ].to_list()
    loop = partial(linear_python.sarsa_over_gymnasium, made, **RATES, gamma=0.99, steps=30_000)
    rates = rates_of(
        {
            "qlearn, built-in car": trainer(
                CAR.replace(gamma=0.99, max_steps=200), agent, 10_000_000
            ),
            "NumPy over Gymnasium": (loop, 30_000),
            "qlearn on Gymnasium's car": trainer(env, agent, 50_000),
            "bare step()": (partial(python_loops.bare_steps, made, actions), 50_000),
            "bare step(), no wrappers": (
                partial(
                    python_loops.bare_steps,
                    gymnasium.wrappers.TimeLimit(made.unwrapped, 200),
                    actions,
                ),
                50_000,
            ),
        }
    )
    print_header("Sarsa, 8 tilings", "Steps a second", "Over NumPy")
    for name, rate in rates.items():
        print_row(name, f"{rate:,.0f}", f"{rate / rates['NumPy over Gymnasium']:,.2f}×")
    own, numpy, through_step, bare, _ = rates.values()
    judge("Sarsa on tiles: lead over NumPy on Gymnasium", own / numpy, least=200, form="{:.0f}×")
    judge("The same through `step()` ÷ the bare loop", bare / through_step, most=1.3)


def kinds():
    pole, own = (
        ql.load("cart-pole"),
        ql.Features(lambda s, a: (1, s[2] * (a - 0.5), s[3] * (a - 0.5), s[2] ** 2), 4),
    )
    contenders = {
        "car, defaults": trainer(CAR, None, 500_000),
        "car, Q-learning": trainer(CAR, ql.QLearning(), 2_000_000),
        "car, double, replay=4": trainer(CAR, ql.QLearning(double=True, replay=4), 500_000),
        "car, Tiles(64, 32)": trainer(CAR, ql.Sarsa(features=ql.Tiles(64, 32)), 300_000),
        "pole, Fourier(3)": trainer(pole, ql.Sarsa(features=ql.Fourier(3)), 100_000),
        "pole, RadialBasis(4)": trainer(pole, ql.Sarsa(features=ql.RadialBasis(4)), 100_000),
        "pole, four of one's own": trainer(pole, ql.Sarsa(features=own), 2_000_000),
        "Pacman": trainer(ql.load("pacman"), ql.QLearning(), 50_000),
        "Tetris": trainer(ql.load("tetris"), ql.QLearning(), 100_000),
        "trucks, afterstate table": trainer(
            ql.load("trucks"), ql.QLearning(afterstates=True), 2_000_000
        ),
    }
    print_header("Learning", "ns a step")
    for name, rate in rates_of(contenders, 3).items():
        print_row(name, f"{1e9 / rate:,.0f}")


def random_transitions(rows):
    def anywhere(rng):
        return rng.uniform(-1.2, 0.5), rng.uniform(-0.07, 0.07)

    return ql.record(ql.Simulator(anywhere, CAR.step, 3, gamma=1, max_steps=1), steps=rows)


_PEAK = """import sys, qlearn as ql
repr(ql.fit(sys.argv[1], gamma=0.99, features=ql.Tiles(8, 8)))
print(next(line for line in open("/proc/self/status") if "VmHWM" in line).split()[1])"""


def least_squares():
    log = random_transitions(100_000)
    states, following = (log.select(f"^{x}state_.$").fill_null(0).to_numpy() for x in ("", "next_"))
    actions, rewards, ended = (log[x].to_numpy() for x in ("action", "reward", "terminated"))
    rival = partial(
        linear_python.sparse_lspi, states, actions, rewards, following, ended, gamma=0.99, ridge=1
    )
    fit = partial(ql.fit, log, gamma=0.99, features=ql.Tiles(8, 8))
    contenders = {
        "SciPy sparse": rival,
        "fit, hold_out=0": partial(fit, hold_out=0),
        "fit, with its report": lambda: repr(fit()),
    }
    seconds = take_turns(contenders)
    results = [rival(), fit(hold_out=0), fit()]
    policies = [ql.Policy.from_weights(CAR, results[0][0]), results[1].policy, results[2].policy]
    iterations = results[0][1], results[1].iterations, results[2].iterations
    print_header("LSPI, 100,000 rows", "Seconds", "Lead", "Iterations", "Steps to the goal")
    for (name, taken), count, policy in zip(seconds.items(), iterations, policies, strict=True):
        steps = -ql.evaluate(CAR, policy, episodes=200, horizon=1000).score
        print_row(
            name, f"{taken:.2f}", f"{seconds['SciPy sparse'] / taken:.1f}×", count, f"{steps:.0f}"
        )
    with tempfile.TemporaryDirectory() as folder:
        log.write_csv(path := f"{folder}/log.csv")
        peak = subprocess.run([sys.executable, "-c", _PEAK, path], capture_output=True, check=True)
    print(
        "\nPeak memory of a whole process that fits the log from CSV: "
        f"{int(peak.stdout) / 1024:.0f} MB"
    )
    rival_seconds, alone, with_report = seconds.values()
    judge("LSPI's lead over SciPy's sparse solver", rival_seconds / alone, least=3)
    judge("The same, with the report's estimates added", rival_seconds / with_report, least=3)
    judge("Its memory", int(peak.stdout) / 1024, most=500, form="{:.0f} MB")


def defaults():
    print_header("No options, 5 seeds", "Mean score", "Worst", "Seconds each")
    for name, least in (("MountainCar-v0", -130), ("CartPole-v1", 475)):
        problem, began = ql.load(name), time.perf_counter()
        runs = [ql.train(problem, seed=seed, progress=False) for seed in range(5)]
        seconds = (time.perf_counter() - began) / 5
        scores = [
            ql.evaluate(problem, x.policy, episodes=100, horizon=problem.max_steps).score
            for x in runs
        ]
        print_row(name, f"{np.mean(scores):.0f}", f"{min(scores):.0f}", f"{seconds:.1f}")
        judge(f"`{name}` with no options: score, by seed", scores, least=least, form="{:.0f}")


def pacman():
    def wins(game, policy):
        return np.mean(
            [x.reward > 400 for x in ql.evaluate(game, policy, episodes=500, seed=99).endings()]
        )

    print_header(
        "Pacman, 10 seeds × 500 games", "Won on classic", "Worst seed", "Won on harbour, untrained"
    )
    for features in ("usual", "all"):
        game, other = (ql.load("pacman", maze=x, features=features) for x in ("classic", "harbour"))
        agent = ql.QLearning(alpha=0.2, epsilon=0.05)
        policies = [ql.train(game, agent, episodes=50, seed=seed).policy for seed in range(10)]
        here, there = ([wins(x, policy) for policy in policies] for x in (game, other))
        print_row(features, f"{np.mean(here):.1%}", f"{min(here):.1%}", f"{np.mean(there):.1%}")
        if features == "all":
            judge("Pacman games won, after 50 of learning", np.mean(here), least=0.9, form="{:.1%}")


if __name__ == "__main__":
    run_sections([sarsa, kinds, least_squares, defaults, pacman], sys.argv[1:])
