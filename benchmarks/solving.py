"""`ql.solve` beside QuantEcon and mdpsolver, each at its best method, on all cores.

Usage: python benchmarks/solving.py [targets | shapes | huge ...]
"""

import multiprocessing
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
from models import mdp, queue, random_model, river, shuffled, slippery_grid
from scipy import sparse
from timing import judge, print_header, print_row, run_sections, take_turns

import qlearn as ql

TOLERANCE = 1e-6
PATIENCE = 6  # seconds for a rival's method


def quantecon_methods(model, gamma):
    """Its epsilon is for a policy, so its values are within half of that."""
    from quantecon.markov import DiscreteDP

    matrix, rewards = model
    if sparse.issparse(matrix):
        states, actions = np.divmod(np.arange(rewards.size), rewards.shape[1])
        problem = DiscreteDP(rewards.ravel(), sparse.csr_matrix(matrix), gamma, states, actions)
    else:
        problem = DiscreteDP(rewards, matrix, gamma)
    settings = {"epsilon": 2 * TOLERANCE, "max_iter": 10**6}
    methods = {
        f"mpi, k = {k}": partial(problem.solve, "mpi", k=k, **settings) for k in (5, 20, 100)
    }
    methods["vi"] = partial(problem.solve, "vi", **settings)
    methods["pi"] = partial(problem.solve, "pi", max_iter=10**6)
    return {
        name: partial(clocked, method, lambda result: result.v) for name, method in methods.items()
    }


def clocked(method, values_of):
    began = time.perf_counter()
    result = method()
    return time.perf_counter() - began, values_of(result)


def mdpsolver_methods(model, gamma):
    """Only its own clock for the solve counts: reading the lists takes far longer."""
    import mdpsolver

    matrix, rewards = model
    matrix = sparse.csr_array(matrix.reshape(rewards.size, -1))

    def nested(entries):
        rows = [row.tolist() for row in np.split(entries, matrix.indptr[1:-1])]
        return [rows[n : n + rewards.shape[1]] for n in range(0, len(rows), rewards.shape[1])]

    lists = {
        "rewards": rewards.tolist(),
        "tranMatProbs": nested(matrix.data),
        "tranMatColumns": nested(matrix.indices),
    }

    def solve(algorithm, update, parallel):
        solver = mdpsolver.model()
        solver.mdp(discount=gamma, **lists)
        solver.solve(algorithm=algorithm, update=update, tolerance=2 * TOLERANCE, parallel=parallel)
        return solver.getRuntime() / 1000, np.array(solver.getValueVector())

    choices = [
        ("mpi", "standard", True),
        ("mpi", "gs", False),
        ("vi", "standard", True),
        ("vi", "gs", False),
        ("pi", "standard", True),
    ]
    return {
        f"{a}, {update}": partial(solve, a, update, parallel) for a, update, parallel in choices
    }


def _report(connection, method, calls):
    connection.send([method()[0] for _ in range(calls)][-1])


def fastest(methods, calls):
    """Tried in child processes, because some methods would run for hours. None if all are slow."""
    seconds = {}
    for name, method in methods.items():
        ours, theirs = multiprocessing.Pipe()
        child = multiprocessing.get_context("fork").Process(
            target=_report, args=(theirs, method, calls)
        )
        child.start()
        if ours.poll(min([calls * PATIENCE, *(2 + 2 * calls * time for time in seconds.values())])):
            seconds[name] = ours.recv()
        child.kill()
        child.join()
    return min(seconds, key=seconds.get, default=None)


def compare(name, model, gamma):
    """Runs in a fresh process: mdpsolver's threads do not survive a fork."""
    methods = quantecon_methods(model, gamma), mdpsolver_methods(model, gamma)
    best = fastest(methods[0], calls=2), fastest(methods[1], calls=1)  # QuantEcon compiles first
    problem, results = mdp(model, gamma), ([], [])

    def rival(n):
        results[n].append(methods[n][best[n]]() if best[n] else (np.inf, None))

    ours = {"solve": partial(ql.solve, problem), "from_arrays": partial(mdp, model, gamma)}
    seconds = take_turns(ours | {n: partial(rival, n) for n in (0, 1)}, rounds=3)
    theirs = [np.median([time for time, _ in result[1:]]) for result in results]
    assert np.abs(ql.solve(problem).v - results[0][0][1]).max() <= 2 * TOLERANCE
    both = seconds["solve"] + seconds["from_arrays"]
    print_row(
        name,
        gamma,
        *(f"{1000 * time:,.0f}" for time in (seconds["solve"], seconds["from_arrays"])),
        *(
            f"{1000 * time:,.0f} ({method})" if method else "too slow"
            for time, method in zip(theirs, best, strict=True)
        ),
        f"{min(theirs) / seconds['solve']:.1f}× ({min(theirs) / both:.1f}×)",
    )
    return min(theirs) / seconds["solve"], min(theirs) / both


def dense_model(states, actions):
    rng = np.random.default_rng(0)
    return rng.dirichlet(np.ones(states), (states, actions)), rng.random((states, actions))


def noisy_grid(side):
    matrix, rewards = slippery_grid(side)
    return matrix, np.random.default_rng(0).random(rewards.shape)


MODELS = {
    "Random, 100,000 × 8 × 8": partial(random_model, 100_000, 8, 8),
    "Slippery 300×300 grid": partial(slippery_grid, 300),
    "The grid, shuffled": lambda: shuffled(slippery_grid(300)),
    "The grid, more slip, goal in the middle": partial(slippery_grid, 300, 2 / 3, 150 * 301),
    "The grid, random rewards": partial(noisy_grid, 300),
    "Chain of 100,000": partial(river, 100_000),
    "Queue of 100,000": partial(queue, 100_000),
    "Dense, 1,000 × 10": partial(dense_model, 1000, 10),
    "Random, 2,000 × 500 × 4": partial(random_model, 2000, 500, 4),
}


def _compare_named(name, gamma):
    return compare(name, MODELS[name](), gamma)


def compare_all(cases):
    print_header(
        "Model",
        "γ",
        "`solve`, ms",
        "`from_arrays`",
        "QuantEcon",
        "mdpsolver",
        "Lead (with `from_arrays`)",
    )
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        return [pool.submit(_compare_named, *case).result() for case in cases]


def targets():
    leads = compare_all((name, gamma) for name in list(MODELS)[:2] for gamma in (0.95, 0.99))
    alone, with_building = map(list, zip(*leads, strict=True))
    judge("`solve`'s lead over the best rival: random model and grid", alone, least=2)
    judge("The same, with `from_arrays` added to qlearn's time alone", with_building, least=1)


def shapes():
    leads = compare_all((name, 0.99) for name in list(MODELS)[2:])
    judge("`solve`'s lead on seven other shapes", [lead for lead, _ in leads], least=1)


def huge():
    """The peak is the whole process's, with the model itself and the interpreter in it."""
    matrix, rewards = model = random_model(10_000_000, 4, 3)
    size = sum(array.nbytes for array in (matrix.data, matrix.indices, matrix.indptr, rewards))
    seconds, solution = clocked(lambda: ql.solve(mdp(model, 0.99)), lambda result: result)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    print_header("10 million × 4 × 3, γ = 0.99", "Seconds", "Model, GB", "Peak, GB", "Ratio")
    print_row(
        solution.method,
        f"{seconds:.0f}",
        f"{size / 1e9:.2f}",
        f"{peak / 1e9:.2f}",
        f"{peak / size:.2f}",
    )
    judge("Solving 10 million states: memory ÷ the model's", peak / size, most=2)


if __name__ == "__main__":
    run_sections([targets, shapes, huge], sys.argv[1:])
