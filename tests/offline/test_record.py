import csv

import gymnasium
import numpy as np
import polars as pl
import pytest

import qlearn as ql


def test_it_follows_the_policy(cliff):
    log = ql.record(cliff, ql.solve(cliff).policy, episodes=3)
    assert log.group_by("episode").agg(pl.col("reward").sum())["reward"].to_list() == [-7] * 3
    assert log["state"][1:7].to_list() == log["next_state"][:6].to_list()
    assert log["terminated"].to_list() == ([False] * 6 + [True]) * 3
    assert log["next_state"].null_count() == 3


def test_rows_come_as_often_as_the_model_says():
    chances = np.random.default_rng(0).dirichlet(np.ones(3), (3, 2))
    legal = [[True, True], [False, True], [True, True]]
    model = ql.MDP.from_arrays(chances, np.zeros((3, 2)), gamma=0.9, legal=legal, max_steps=7)
    log = ql.record(model, steps=100_001)
    counts = np.zeros((3, 2, 3))
    np.add.at(counts, tuple(log["state", "action", "next_state"].to_numpy().T), 1)
    assert counts[1, 0].sum() == 0
    assert counts[0, 0].sum() / counts[0].sum() == pytest.approx(0.5, abs=0.02)
    seen = counts[legal] / counts[legal].sum(axis=1, keepdims=True)
    np.testing.assert_allclose(seen, chances[legal], atol=0.02)
    assert log["episode"].to_list() == [row // 7 for row in range(100_001)]
    assert log["truncated"].arg_true().to_list() == [*range(6, 100_001, 7), 100_000]
    assert ql.record(model, steps=10)[:9].equals(log[:9])


def test_compiled_and_python_give_one_log():
    def reset(rng):
        return 0, rng.random()

    def step(state, action, rng):
        return (state[0] + action, rng.random()), state[1], rng.random() < 0.1

    simulators = (ql.Simulator(reset, step, 3, gamma=1, compile=x) for x in (True, False))
    one, other = (ql.record(simulator, steps=5000) for simulator in simulators)
    assert one.equals(other)
    assert one["reward"].equals(one["state_1"], check_names=False)


def test_a_function_gets_the_environments_own_observation():
    def balance(observation):
        return int(observation @ np.array([0, 0, 1, 1]) > 0 and observation.dtype == np.float32)

    log = ql.record(ql.load(gymnasium.make("CartPole-v1")), balance, steps=60)
    assert log["action"].to_list() == (log["state_2"] + log["state_3"] > 0).cast(int).to_list()


def test_labels_stay_text_in_its_file(tmp_path):
    def outcomes(state, action):
        yield 1, 'a "b", c', 0, state != "=1+1"

    model = ql.MDP.from_function("=1+1", ["@x"], outcomes, gamma=1)
    ql.record(model, episodes=1, out=tmp_path / "log.csv")
    with (tmp_path / "log.csv").open(newline="", encoding="utf-8") as file:
        rows = [(row["state"], row["action"]) for row in csv.DictReader(file)]
    assert rows == [("'=1+1", "'@x"), ('a "b", c', "'@x")]


def test_too_much_is_refused(cliff):
    with pytest.raises(ql.QlearnError, match="holds at most"):
        ql.record(cliff, steps=10**9)
    endless = ql.MDP.from_arrays(np.ones((1, 1, 1)), np.zeros((1, 1)), gamma=0.5)
    with pytest.raises(ql.QlearnError, match="would not end"):
        ql.record(endless, episodes=1)
