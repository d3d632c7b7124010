"""`ql.sweep(device="cuda")` beside JAX `vmap` + `lax.scan` at its best batch size, on one card.

Usage: python benchmarks/gpu.py [rivals | shapes ...]
"""

import itertools
import os
import statistics
import sys
from functools import partial

import numpy as np
from rivals.tables import read_tables
from timing import print_header, print_row, run_sections, take_turns

import qlearn as ql

# As qlearn would set it, had JAX not started CUDA first. And JAX must leave some memory.
os.environ.setdefault("CUDA_DEVICE_MAX_CONNECTIONS", "32")
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

PROBLEMS = "Taxi-v4", "FrozenLake8x8-v1", "CliffWalking-v1"
RATES = {"alpha": 0.1, "epsilon": 0.1}
AGENT = ql.QLearning(**RATES)
SEEDS, STEPS = 2**17, 100_000
JAX_BATCHES, JAX_UNROLLS, JAX_TRIAL_STEPS, JAX_TOTAL_STEPS = (
    (2**16, 2**18, 2**20),
    (1, 5),
    1000,
    2**34,
)


def sweeper(problem, seeds, steps, **options):
    return partial(
        ql.sweep, problem, AGENT, seeds=seeds, steps=steps, device="cuda", progress=False, **options
    )


def jax_runner(tables, batch, unroll, steps):
    from rivals import jax_vmap

    learn = jax_vmap.learner(tables, gamma=0.99, steps=steps, block=10, unroll=unroll, **RATES)
    return partial(learn, np.arange(batch))


def best_for_jax(tables):
    shapes = itertools.product(JAX_BATCHES, JAX_UNROLLS)
    seconds = take_turns({x: jax_runner(tables, *x, JAX_TRIAL_STEPS) for x in shapes}, rounds=1)
    return max(seconds, key=lambda shape: shape[0] / seconds[shape])


def rivals():
    print_header("Billion steps/s", "qlearn", "JAX", "JAX's best batch", "qlearn's lead")
    leads = []
    for name in PROBLEMS:
        tables = read_tables(name)
        batch, unroll = best_for_jax(tables)
        steps = JAX_TOTAL_STEPS // batch // 10 * 10
        contenders = {
            "qlearn": sweeper(ql.load(name, masks=False), SEEDS, STEPS),
            "jax": jax_runner(tables, batch, unroll, steps),
        }
        seconds = take_turns(contenders, rounds=3)
        ours, theirs = SEEDS * STEPS / seconds["qlearn"], batch * steps / seconds["jax"]
        leads.append(ours / theirs)
        print_row(
            name, f"{ours / 1e9:.1f}", f"{theirs / 1e9:.1f}", f"{batch:,}", f"{leads[-1]:.2f}×"
        )
    print_row("Geometric mean", "", "", "", f"{statistics.geometric_mean(leads):.2f}×")


def shapes():
    problem = ql.load("FrozenLake8x8-v1")
    print_header("FrozenLake 8×8: step sizes × seeds × steps", "Billion steps/s")
    for shape in (1, 1000, 10**6), (32, 1000, 10**6), (1, 2**20, 10**4):
        settings, seeds, steps = shape
        grid = {"alpha": np.linspace(0.1, 0.5, settings)}
        seconds = take_turns({shape: sweeper(problem, seeds, steps, grid=grid)}, rounds=1)[shape]
        print_row(" × ".join(f"{n:,}" for n in shape), f"{np.prod(shape) / seconds / 1e9:.1f}")


if __name__ == "__main__":
    from numba import cuda

    print(cuda.get_current_device().name)
    run_sections([rivals, shapes], sys.argv[1:])
