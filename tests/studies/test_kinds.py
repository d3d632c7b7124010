"""Sweeps of every kind of value store and game."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import qlearn as ql
from qlearn.problems.digests import digest


def column(state, action):
    return {f"{state[0]} {action}": 1.0} if action == "right" else {"other": 1.0}


COLUMNS = ql.Features(column, ["other", *(f"{letter} right" for letter in "ABCDEF")])
CASES = {
    "tiles": ("mountain-car", {}, ql.Sarsa(alpha=0.05, epsilon=0)),
    "own features": (
        "cliff",
        {"max_steps": 50},
        ql.Sarsa(alpha=0.05, epsilon=0.1, features=COLUMNS),
    ),
    "afterstates in self-play": ("nim", {}, ql.QLearning(afterstates=True)),
    "an opponent": ("nim", {"opponent": "random"}, ql.QLearning(alpha=0.5, epsilon=0.1)),
}


@pytest.mark.parametrize("case", CASES)
def test_runs_are_trains_here_and_after_pickling(load, case):
    name, options, agent = CASES[case]
    problem = load(name, **options)
    expected = [[ql.train(problem, agent, episodes=20, seed=seed).returns for seed in range(3)]]
    with ThreadPoolExecutor(2) as pool:
        for executor in (None, pool):
            study = ql.sweep(problem, agent, seeds=3, episodes=20, executor=executor)
            np.testing.assert_array_equal(study.returns, expected)


def test_features_that_diverge_spoil_no_other_agent(load):
    car, grid = load("mountain-car"), {"alpha": [0.05, 1.0]}
    with pytest.warns(ql.QlearnWarning, match="2 of 4 runs diverged"):
        study = ql.sweep(car, ql.Sarsa(epsilon=0), grid=grid, seeds=2, steps=5000)
    assert study.stopped.tolist() == [["budget"] * 2, ["diverged"] * 2]
    assert study.best().agent.alpha == 0.05


def test_a_games_distance_is_from_perfect_play(load):
    agent = ql.QLearning(afterstates=True, epsilon=0.5)
    study = ql.sweep(load("nim"), agent, seeds=2, episodes=20_000, checkpoints=1)
    assert study.optimal_value == 1
    assert study.distance()["median"].to_list() == [0]


@pytest.mark.parametrize(
    ("name", "options"),
    [("nim", {"piles": (3, 4, 4)}), ("tetris", {"height": 9}), ("pacman", {"features": "usual"})],
)
def test_a_store_would_tell_a_built_ins_options_apart(name, options):
    assert digest(ql.load(name)) == digest(ql.load(name)) != digest(ql.load(name, **options))


def test_using_a_problem_or_a_policy_does_not_change_its_digest():
    nim = ql.load("nim", opponent="random")
    run = ql.train(nim, ql.QLearning(alpha=0.5, epsilon=0.1), steps=100)
    before = digest(nim, run.policy)
    repr(run), run.policy.values((3, 4, 5))
    assert digest(nim, run.policy) == before
