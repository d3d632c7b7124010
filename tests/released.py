"""What users stored with a release: the problems and agents of the samples in data/format-N.

Run by a release's own code, this file writes its samples: `python tests/released.py FOLDER`.
A store knows the functions below by their bytecode, so they must not be edited.
"""

import json
import sys
from pathlib import Path

import numpy as np

import qlearn as ql

CAPACITY = 6
LOG = Path(__file__).parents[1] / "examples" / "subscriptions.csv"
STEPS, MORE_STEPS = 1500, 3000


def empty_shelf(rng):
    return 0, 0


def sell(state, order, rng):
    stock, day = state
    sold = min(stock + order, rng.poisson(3 if day else 1))
    left = stock + order - sold
    return (left, 1 - day), 5 * sold - 2 * order - 0.5 * left, rng.random() < 0.05


def fits(state, order):
    return state[0] + order <= CAPACITY


def stock_features(state, order):
    return 1.0, (state[0] + order) / CAPACITY, order / CAPACITY


def halfway(pick, read, probabilities, share=0.5):
    return share * read.max() + (1 - share) * read.min()


def least_tried(values, visits, step, rng):
    return visits.argmin() if rng.random() < 0.3 else values.argmax()


def shop(**options):
    return ql.Simulator(empty_shelf, sell, 4, gamma=0.9, legal=fits, **options)


def named(name, **options):
    return lambda: ql.load(name, **options)


FEATURES = ql.Features(stock_features, ["bias", "stock", "order"])
FIXED = {"alpha": 0.25, "epsilon": 0.25}

RUNS = {
    "q-learning": (named("cliff"), None),
    "sarsa-traces": (named("cliff"), ql.Sarsa(trace=0.5, alpha=ql.Decay(0.5, 0.1, steps=2000))),
    "double-replay": (
        named("grid-4x3"),
        ql.ExpectedSarsa(double=True, replay=ql.Replay(2, capacity=64), **FIXED),
    ),
    "dyna": (named("FrozenLake-v1"), ql.QLearning(replay=ql.Dyna(2), **FIXED)),
    "sweeping": (named("dyna-maze"), ql.QLearning(replay=ql.PrioritisedSweeping(2))),
    "afterstates": (named("nim"), ql.QLearning(afterstates=True, **FIXED)),
    "simulator": (shop, ql.QLearning(**FIXED)),
    "own-rules": (named("cliff"), ql.Agent(target=halfway, explore=least_tried, alpha=0.25)),
    "own-features": (shop, ql.Sarsa(features=FEATURES, alpha=0.01, epsilon=0.25)),
    "tiles": (named("mountain-car"), ql.Sarsa(features=ql.Tiles(2, 4), trace=0.5)),
}
"""Each was saved after STEPS, and then went on to MORE_STEPS."""

UNBUDGETED_RUNS = {
    "default": (named("FrozenLake-v1", max_steps=1000), None),
    "default-environment": (named("CliffWalking-v1", model=False), None),
    "default-features": (named("mountain-car"), None),
    "named": (named("chain-walk"), ql.Sarsa()),
    "named-features": (named("chain-walk"), ql.Sarsa(features=ql.Polynomial(2))),
}

STUDIES = {
    "table": (named("cliff"), [ql.QLearning(**FIXED), ql.Sarsa(replay=ql.Dyna(1))], {}),
    "summaries": (
        named("FrozenLake-v1"),
        [ql.ExpectedSarsa(alpha=ql.PerVisit(0.7))],
        {"keep": "summaries", "checkpoints": 2},
    ),
    "environment": (named("FrozenLake-v1", model=False), [ql.QLearning(**FIXED)], {}),
    "features": (named("mountain-car"), [ql.Sarsa(features=ql.Tiles(2, 4))], {}),
    "pacman": (named("pacman", maze="corners"), [ql.QLearning(**FIXED)], {}),
    "game": (named("prisoners-dilemma"), [ql.QLearning(**FIXED)], {}),
    "own-code": (shop, [ql.Agent(target=halfway, **FIXED), ql.Sarsa(features=FEATURES)], {}),
}


def study(name, store, seeds=2):
    problem, agents, options = STUDIES[name]
    return ql.sweep(problem(), agents, seeds=seeds, steps=400, store=store, workers=1, **options)


def policies():
    """Each with how to load it, and states to ask about."""
    roles = {"episode": "customer", "time": "month", "state": ["plan", "hours"]}
    roles |= {"action": "offer", "reward": "profit", "terminated": "cancelled"}
    pendulum, corridor = ql.load("pendulum"), ql.load("short-corridor")
    return {
        "solved": (lambda: ql.solve(ql.load("cliff")), {}, ["A1", "B2", "F2"]),
        "horizon": (lambda: ql.solve(ql.load("FrozenLake-v1"), horizon=9), {}, [0, 4, 14]),
        "binned-fit": (
            lambda: ql.fit(LOG, gamma=0.95, columns=roles, bins={"hours": [4, 14]}),
            {},
            [("basic", 2.5), ("basic", 20.0)],
        ),
        "least-squares": (
            lambda: ql.fit(ql.record(pendulum, steps=2000), gamma=0.95, features=pendulum.features),
            {},
            [(0.2, 0.5), (-0.3, 0.0)],
        ),
        "stochastic": (
            lambda: ql.search(corridor, method="reinforce", rounds=20),
            {"problem": corridor},
            [corridor.states[0]],
        ),
    }


def answers(policy, states):
    return [[*policy.values(x).values(), *policy.probabilities(x).values()] for x in states]


def learned(run):
    """A run's values or weights, without those of illegal pairs."""
    numbers = np.array(run.weights) if hasattr(run, "weights") else run.q
    return numbers[np.isfinite(numbers)]


def write(folder):
    expected = {}
    for name, (make, _, states) in policies().items():
        (policy := make().policy).save(folder / f"policy-{name}.npz")
        expected[f"policy-{name}"] = np.array(answers(policy, states))
    for name, (problem, agent) in RUNS.items():
        ql.train(problem(), agent, steps=STEPS).save(folder / f"run-{name}.npz")
        expected[f"run-{name}"] = learned(ql.train(problem(), agent, steps=MORE_STEPS))
    for name, (problem, agent) in UNBUDGETED_RUNS.items():
        (run := ql.train(problem(), agent)).save(folder / f"run-{name}.npz")
        expected[f"run-{name}"], expected[f"steps-{name}"] = learned(run), run.steps
    for name in STUDIES:
        expected[f"study-{name}"] = study(name, folder / f"study-{name}").reward_per_step
    np.savez_compressed(folder / "expected.npz", **expected)
    (folder / "python.json").write_text(json.dumps(sys.version_info[:2]) + "\n")


if __name__ == "__main__":
    Path(sys.argv[1]).mkdir()
    write(Path(sys.argv[1]))
