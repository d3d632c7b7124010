"""`ql.sweep` beside JAX `vmap` on the same cores; the cost of tiny runs; memory.

Usage: python benchmarks/studies.py [rivals | tiny_runs | memory ...]
SCALE=0.01 in the environment takes that share of the seeds.
"""

import os
import statistics
import subprocess
import sys
import time
from functools import partial

import numpy as np
from rivals.tables import read_tables
from timing import judge, print_header, print_row, run_sections, take_turns

import qlearn as ql

PROBLEMS = "Taxi-v4", "FrozenLake8x8-v1", "CliffWalking-v1"
RATES = {"alpha": 0.1, "epsilon": 0.1}
CORES = 2
STEPS = 50_000

MILLION_RUNS = """
import resource, sys, qlearn as ql
problem, agent = ql.load("maximisation-bias"), ql.QLearning(alpha=0.1, epsilon=0.1)
study = ql.sweep(problem, agent, seeds={seeds}, episodes=300, keep="summaries")
study.table(), study.curves(), repr(study)
unit = 1 if sys.platform == "darwin" else 1024
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit)
"""


def scaled(seeds):
    return max(CORES, round(seeds * float(os.environ.get("SCALE", 1))))


def sweeper(problem, agents, workers=CORES, **options):
    return partial(ql.sweep, problem, agents, workers=workers, progress=False, **options)


def rivals():
    from rivals import jax_vmap

    seeds, results = np.arange(scaled(1024)), []
    for name in PROBLEMS:
        ours = partial(sweeper, ql.load(name, masks=False), ql.QLearning(**RATES), seeds=len(seeds))
        learn = jax_vmap.learner(read_tables(name), gamma=0.99, steps=STEPS, **RATES)
        contenders = {
            "qlearn": ours(steps=STEPS),
            "itself on one core": ours(steps=STEPS, workers=1),
            "JAX `vmap`": partial(learn, seeds),
            "JAX `vmap`, a thread for each core": partial(jax_vmap.on_threads, learn, seeds, CORES),
        }
        results.append(take_turns(contenders, rounds=3))
    print_header(f"Million steps/s, {len(seeds):,} seeds", *PROBLEMS, "qlearn's lead")
    for name in results[0]:
        rates = (f"{len(seeds) * STEPS / seconds[name] / 1e6:.1f}" for seconds in results)
        lead = statistics.geometric_mean(seconds[name] / seconds["qlearn"] for seconds in results)
        print_row(name, *rates, f"{lead:.2f}×")
        if name != "qlearn":
            judge(f"`sweep`'s lead over {name}", lead, least=4 if "JAX" in name else 1.8)


def tiny_runs():
    agents = [ql.QLearning(double=double, **RATES) for double in (False, True)]
    bias = sweeper(ql.load("maximisation-bias"), agents, seeds=scaled(10_000), episodes=300)
    methods = [kind(epsilon=0.1) for kind in (ql.QLearning, ql.Sarsa, ql.ExpectedSarsa)]
    grid = {"alpha": [n / 20 for n in range(2, 21)]}
    cliff = partial(sweeper, ql.load("cliff-4x12"), methods, grid=grid, keep="summaries")
    cliff(seeds=1, episodes=1)()
    bias()

    results = []
    print_header("Study", "Runs", "Seconds", "Million steps/s")
    for name, sweep in {
        "Figure 6.5": bias,
        "Figure 6.3, interim": cliff(seeds=scaled(50_000), episodes=100),
        "Its runs, cut to one step": cliff(seeds=scaled(5000), steps=1),
        "Its agents in long runs": cliff(seeds=CORES, steps=scaled(10_000_000)),
    }.items():
        began = time.perf_counter()
        steps = sweep().steps
        seconds = time.perf_counter() - began
        print_row(name, f"{steps.size:,}", f"{seconds:.2f}", f"{steps.sum() / seconds / 1e6:.0f}")
        results.append((seconds, steps.sum() / seconds))
    judge("Figure 6.5: 20,000 runs", results[0][0], most=1, form="{:.2f} s")
    judge(
        "Figure 6.3: steps a second ÷ those of long runs", results[1][1] / results[3][1], least=0.9
    )


def memory():
    seeds = scaled(1_000_000)
    script = MILLION_RUNS.format(seeds=seeds)
    peak = int(
        subprocess.run([sys.executable, "-c", script], stdout=subprocess.PIPE, check=True).stdout
    )
    print_header("Runs of 300 episodes, with their table and curves", "Peak memory, MB")
    print_row(f"{seeds:,}", f"{peak / 1e6:,.0f}")
    judge("A million runs, as summaries: memory", peak / 1e6, most=1000, form="{:,.0f} MB")


if __name__ == "__main__":
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:CORES])
    run_sections([rivals, tiny_runs, memory], sys.argv[1:])
