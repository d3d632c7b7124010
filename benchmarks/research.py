"""Rules of one's own, and the pricing game.

Usage: python benchmarks/research.py [rules | pricing | collusion ...]
"""

import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numba
import numpy as np
from rivals.pricing import one_run
from timing import judge, print_header, print_row, run_sections, take_turns

import qlearn as ql
from qlearn.reproduce.collusion import STABLE, firm

RATES = {"alpha": 0.1, "epsilon": 0.1}


def maximum(pick, read, probabilities):
    return read[pick.argmax()]


def expectation(pick, read, probabilities):
    total = 0.0
    for action in range(len(read)):
        total += probabilities[action] * read[action]
    return total


def expectation_of_arrays(pick, read, probabilities):
    return (probabilities * read).sum()


def epsilon_greedy(values, visits, step, rng):
    return rng.integers(len(values)) if rng.random() < 0.1 else values.argmax()


def rules():
    pairs = {
        "maximum": (ql.QLearning(**RATES), ql.Agent(target=maximum, **RATES)),
        "expectation, as a loop": (
            ql.ExpectedSarsa(**RATES),
            ql.Agent(target=expectation, **RATES),
        ),
        "expectation, of arrays": (
            ql.ExpectedSarsa(**RATES),
            ql.Agent(target=expectation_of_arrays, **RATES),
        ),
        "ε-greedy": (ql.QLearning(**RATES), ql.QLearning(explore=epsilon_greedy, alpha=0.1)),
    }
    names = "Taxi-v4", "FrozenLake8x8-v1", "CliffWalking-v1"
    problems = [ql.load(name, masks=False) for name in names]
    print_header("Time of one's own over the built-in's", *names)
    for name, agents in pairs.items():
        runs = (
            {x: partial(ql.train, problem, x, steps=5_000_000, progress=False) for x in agents}
            for problem in problems
        )
        seconds = (take_turns(contenders, 3) for contenders in runs)
        ratios = [taken[agents[1]] / taken[agents[0]] for taken in seconds]
        print_row(name, *(f"{ratio:.2f}×" for ratio in ratios))
        judge(f"One's own {name}: time ÷ the built-in's", ratios, most=2)


def pricing(runs=100):
    market = ql.load("duopoly")
    run = partial(one_run, market.payoffs, market.mean_payoffs(0) / (1 - market.gamma))
    found, rates = {}, []

    def by_hand():
        with ThreadPoolExecutor(numba.config.NUMBA_NUM_THREADS) as pool:
            found["Numba by hand"] = np.transpose(list(pool.map(run, range(runs))))

    def swept():
        study = ql.sweep(market, [firm(market)], seeds=runs, stable=STABLE, progress=False)
        found["sweep"] = study.steps[0], study.payoffs[0].mean(axis=1)

    seconds = take_turns({"Numba by hand": by_hand, "sweep": swept}, 3)
    print_header(
        f"{runs} pricing runs, all cores", "Seconds", "Million periods a second", "Profit gain"
    )
    for name, (periods, profits) in found.items():
        rate, gain = periods.sum() / seconds[name] / 1e6, market.profit_gain(profits).mean()
        print_row(name, f"{seconds[name]:.2f}", f"{rate:.0f}", f"{gain:.3f}")
        rates.append(rate)
    judge("Pricing runs: lead over Numba written for them", rates[1] / rates[0], least=2)


def collusion():
    market = ql.load("duopoly")
    ql.train(market, firm(market), steps=10)
    began = time.perf_counter()
    study = ql.sweep(market, [firm(market)], seeds=1000, stable=STABLE, progress=False)
    seconds, gains = time.perf_counter() - began, market.profit_gain(study.payoffs[0].mean(axis=1))
    print(f"\n1,000 runs: {study.steps.sum():,} periods in {seconds:.1f} s")
    print(f"Profit gain {gains.mean():.4f}, standard error {gains.std() / np.sqrt(1000):.4f}")
    judge("1,000 pricing runs", seconds, most=30, form="{:.1f} s")
    judge("Their profit gain (0.849 ± 0.012)", gains.mean(), least=0.837, most=0.861, form="{:.3f}")


if __name__ == "__main__":
    run_sections([rules, pricing, collusion], sys.argv[1:])
