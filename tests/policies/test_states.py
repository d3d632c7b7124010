"""States that are dicts, and states that differ by rounding."""

import gymnasium as gym
import numpy as np
import pytest

import qlearn as ql


def taught(states, agent=None):
    """Action n is best in state n."""
    learner = ql.Learner(len(states), agent or ql.QLearning(alpha=1))
    for action, state in enumerate(states):
        learner.observe(state, action, 1, state, True)
    return learner


@pytest.mark.parametrize(
    "states",
    [
        [{"apple": 1}, {"pear": 1}, {}, {"apple": 1, "pear": 1}],
        [{"x": 0, "y": 1}, {"y": 0, "x": 1}],
        [{"x": 0}, {"x": 1}],
        [{1: "a"}, {"1": "a"}, {(1, 2): "a", "b": None}],
        [{"bag": {"apple": 1}, "at": [0, 1]}, {"bag": {"pear": 1}, "at": [0, 1]}],
        [({"apple": 1}, 0), ({"pear": 1}, 0), ((1,), 0), {"fig": 1}],
        [{"at": np.array([0, 1])}, {"at": np.array([1, 0])}],
    ],
)
def test_dicts_are_told_apart_by_their_keys(states, tmp_path):
    learner = taught(states)
    assert len(learner.states) == len(states)
    learner.policy.save(tmp_path / "policy.npz")
    for policy in (learner.policy, ql.Policy.load(tmp_path / "policy.npz")):
        assert [policy.act(state) for state in states] == list(range(len(states)))
        assert policy.act({"plum": 1}, default=None) is None


def test_dicts_of_the_same_names_have_columns(tmp_path):
    policy = taught([{"x": 0, "y": 1}, {"y": 0, "x": 1}]).policy
    assert policy.act({"y": [0, 1], "x": [1, 0]}) == [1, 0]
    policy.save(tmp_path / "policy.csv")
    assert (tmp_path / "policy.csv").read_text().startswith("x,y,action,value,visits\n0,1,0,")


def test_features_get_the_dict_that_was_given():
    fruit = ql.Features(lambda state: dict(state), ["apple", "pear"])
    policy = taught([{"apple": 1}, {"pear": 1}], ql.QLearning(features=fruit, alpha=1)).policy
    assert policy.values({"pear": 1}) == {0: 0, 1: 1}


@pytest.mark.parametrize("name", ["FrozenLake-v1", "CartPole-v1"])
def test_what_reset_returns_is_not_taken_for_a_state(name):
    for problem in (2, ql.load(name)):
        with pytest.raises(ql.QlearnError, match="give the observation alone"):
            ql.Learner(problem).act(gym.make(name).reset(seed=0))


def test_a_state_is_found_whatever_its_rounding(tmp_path):
    def outcomes(level, action):
        return [(1, level + 0.1, 1, level > 1.45)]

    policy = ql.solve(ql.MDP.from_function(0.0, ["go"], outcomes, gamma=1)).policy
    policy.save(tmp_path / "policy.npz")
    for known in (policy, ql.Policy.load(tmp_path / "policy.npz")):
        assert [known.values(level)["go"] for level in (0.3, 1, 0.1 + 0.2 - 0.3)] == [13, 6, 16]
        assert known.act({"state": [0.3, 0.8]}) == ["go", "go"]
        assert known.act(0.3000001, default=None) is None


@pytest.mark.parametrize(
    ("met", "asked", "found"),
    [
        (("low", 0.1 * 3), ("low", 0.3), True),
        (("low", 0.1 * 3), ("high", 0.3), False),
        ({"x": 0.1 * 3}, {"x": 0.3}, True),
        (np.array([0.3, 1], np.float32), (0.3, 1), True),
        (3, 0.1 * 3 * 10, True),
        ((10**15, 0.5), (10**15 + 1, 0.5), False),
        (1e-20, 2e-20, False),
        (0.5, float("nan"), False),
    ],
)
def test_only_rounding_is_passed_over(met, asked, found):
    assert taught([met]).policy.act(asked, default=None) == (0 if found else None)


@pytest.mark.parametrize("agent", [None, ql.QLearning(features=ql.OneHot(), alpha=1)])
def test_dicts_of_other_names_are_exported_with_them(agent, tmp_path):
    taught([{"apple": 1}, {"pear": 1}], agent).policy.save(tmp_path / "policy.csv")
    assert "{'apple': 1},0,1.0,1\n{'pear': 1},1,1.0,1" in (tmp_path / "policy.csv").read_text()


def test_a_dict_within_a_simulators_state_keeps_its_keys(tmp_path):
    def step(state, action, rng):
        return state, float(action in state[1]), True

    fruit = ["apple", "pear"]
    problem = ql.Simulator(
        lambda rng: (0, {fruit[rng.integers(2)]: 1}), step, fruit, gamma=1, compile=False
    )
    ql.train(problem, ql.QLearning(epsilon=1), steps=100).save(tmp_path / "run.npz")
    policy = ql.train(problem, resume=tmp_path / "run.npz", steps=200).policy
    assert [policy.act((0, {name: 1})) for name in fruit] == fruit
