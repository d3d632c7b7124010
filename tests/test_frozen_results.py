"""Nothing that the user edits after a call changes its result, and runs share no state."""

import socket

import gymnasium
import numpy as np
import pytest

import qlearn as ql

AGENT = ql.QLearning(alpha=0.5, epsilon=0.5)
COST, SETTINGS = 1, {"cost": 1}


class Prices:
    cost = 1


@pytest.fixture
def edit(monkeypatch):
    def set_costs(cost):
        monkeypatch.setitem(globals(), "COST", cost)
        monkeypatch.setitem(SETTINGS, "cost", cost)
        monkeypatch.setattr(Prices, "cost", cost)

    return set_costs


def five_steps(step, **options):
    return ql.Simulator(lambda rng: 0, step, 2, gamma=1, **options)


def by_global(state, action, rng):
    return state + 1, -COST, state == 4


class Counter(gymnasium.Env):
    observation_space, action_space = gymnasium.spaces.Discrete(6), gymnasium.spaces.Discrete(2)

    def __init__(self, handle=None):
        self.handle = handle

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.count = 0
        return 0, {}

    def step(self, action):
        self.count += 1
        return self.count, -COST, self.count == 5, False, {}


@pytest.mark.parametrize(
    "make",
    [
        lambda handle: five_steps(by_global),
        lambda handle: five_steps(
            lambda s, a, r: (s + 1, -SETTINGS["cost"], s == 4), compile=False
        ),
        lambda handle: five_steps(lambda s, a, r: (s + 1, -Prices.cost, s == 4), compile=False),
        lambda handle: ql.load(Counter(), gamma=1),
        lambda handle: ql.load(Counter(handle), gamma=1),
    ],
)
def test_each_run_keeps_its_own_value(make, edit):
    with socket.socket() as unconnected:  # it cannot be copied
        problem, runs = make(unconnected), []
        for cost in (1, 2, 3):
            edit(cost)
            runs.append(ql.train(problem, AGENT, episodes=20))
        assert [run.value for run in runs] == [-5, -10, -15]


def test_a_saved_run_is_of_the_problem_as_it_was(edit, tmp_path):
    run = ql.train(problem := five_steps(by_global), AGENT, episodes=2)
    edit(2)
    run.save(tmp_path / "run.npz")
    with pytest.raises(ql.QlearnError, match="this problem differs"):
        ql.train(problem, resume=tmp_path / "run.npz", episodes=4)
    edit(1)
    assert ql.train(problem, resume=tmp_path / "run.npz", episodes=4).returns.tolist() == [-5] * 4


def test_policies_on_features_keep_their_answers(edit):
    problem, features = five_steps(by_global), ql.Features(lambda s, a: (COST * (a + 1.0),), 1)
    learner = ql.Learner(problem, ql.QLearning(features=features, initial=[1.0]))
    search = ql.search(problem, features, rounds=1)
    policies = [
        ql.train(problem, ql.Sarsa(features=features), episodes=5).policy,
        ql.Policy.from_weights(problem, [1.0], features),
        ql.fit(ql.record(problem, episodes=20), gamma=1, features=features).policy,
        learner.policy,
        search.policy,
    ]
    before = [policy.values(0) for policy in policies]
    edit(3)
    assert [policy.values(0) for policy in policies] == before
    assert search.value == -5


def test_later_figures_of_evaluations_and_studies(edit):
    problem = five_steps(by_global)
    result = ql.evaluate(problem, lambda state: 0, episodes=2)
    study = ql.sweep(problem, [AGENT, ql.Sarsa()], seeds=2, episodes=3)
    edit(3)
    assert {ending.reward for ending in result.endings()} == {-1}
    assert study.best().score == -5


def test_changing_a_runs_arrays_leaves_its_policy(cliff):
    run = ql.train(cliff, AGENT, episodes=500)
    run.q[:], run.visits[:] = 0, 0
    assert (run.value, run.policy.values("A2")["right"]) == (-7, pytest.approx(-6))


class Slope(Counter, gymnasium.utils.EzPickle):
    def __init__(self):
        gymnasium.utils.EzPickle.__init__(self)
        self.bonus = 0

    def step(self, action):
        count, _, *rest = super().step(action)
        return count, self.bonus * action, *rest


def shaped_car():
    base = gymnasium.make("MountainCar-v0")
    env = gymnasium.wrappers.TransformReward(base, lambda r: r + 100 * abs(base.unwrapped.state[1]))
    return ql.load(env), ql.Sarsa()


def edited_slope():
    (env := Slope()).bonus = 7
    return ql.load(env), AGENT


def fading_exploration():
    epsilon = 1.0

    def explore(values, visits, step, rng):
        nonlocal epsilon
        epsilon *= 0.99
        return rng.integers(len(values)) if rng.random() < epsilon else values.argmax()

    return ql.load("cliff"), ql.QLearning(explore=explore)


@pytest.mark.filterwarnings("ignore:The agent's explore runs in Python")
@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.parametrize("make", [shaped_car, edited_slope, fading_exploration])
def test_a_sweep_equals_train(make, workers):
    study = ql.sweep(*make(), seeds=3, episodes=3, workers=workers)
    trained = [ql.train(*make(), episodes=3, seed=seed).returns for seed in range(3)]
    np.testing.assert_array_equal(study.returns[0], trained)


def test_a_store_tells_an_edited_environment_apart(tmp_path):
    options = {"seeds": 1, "episodes": 1, "store": tmp_path}
    for _ in range(2):
        ql.sweep(ql.load(Slope()), AGENT, **options)
    with pytest.raises(ql.QlearnError, match="another problem"):
        ql.sweep(*edited_slope(), **options)


def by_import(state, action, rng):
    import os

    return state + 1, -int(os.environ["QLEARN_TEST_COST"]), state == 4


@pytest.mark.parametrize("step", [by_import, lambda s, a, r: (s + 1, -globals()["COST"], s == 4)])
def test_values_that_are_looked_up_as_the_code_runs(step, edit, monkeypatch):
    monkeypatch.setenv("QLEARN_TEST_COST", "1")
    run = ql.train(five_steps(step, compile=False), AGENT, episodes=5)
    monkeypatch.setenv("QLEARN_TEST_COST", "3")
    edit(3)
    assert run.value == -5
