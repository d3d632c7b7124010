"""Users' own environments: their masks, their departures from the interface, and exports."""

import random
import socket
import sys
import warnings
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces, wrappers
from gymnasium.envs.toy_text import FrozenLakeEnv

import qlearn as ql

WORTH = 1, 2, 10
EXPLORER = ql.QLearning(alpha=1, epsilon=1)


class Picking(gym.Env):
    """Pick two items. With different ones the best is 12, and otherwise 20."""

    observation_space, action_space = spaces.Discrete(4), spaces.Discrete(3)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.first = 3
        return self.observe(), {}

    def step(self, action):
        over, self.first = self.first != 3, action
        return self.observe(), WORTH[action], over, False, {}

    def observe(self):
        return self.first

    def mask(self):
        return [item != self.first for item in range(3)]


class ByMethod(Picking):
    action_masks = Picking.mask


class ByObservation(Picking):
    observation_space = spaces.Dict(first=spaces.Discrete(4), action_mask=spaces.MultiBinary(3))

    def observe(self):
        return {"first": self.first, "action_mask": np.array(self.mask(), np.int8)}


class WithTable(ByMethod):
    def __init__(self):
        self.P = {s: {a: [(1, a, WORTH[a], s != 3)] for a in range(3)} for s in range(4)}


class Masker(gym.Wrapper):
    def action_masks(self):
        return self.unwrapped.mask()


MASKED = [
    ByMethod,
    ByObservation,
    WithTable,
    lambda: Masker(Picking()),
    lambda: wrappers.TimeLimit(wrappers.TransformReward(ByMethod(), float), 5),
    lambda: wrappers.FlattenObservation(ByObservation()),
    lambda: wrappers.FilterObservation(wrappers.TimeLimit(ByObservation(), 5), ["first"]),
    lambda: wrappers.FrameStackObservation(ByObservation(), 2),
]


@pytest.mark.parametrize("make", MASKED)
def test_every_convention_for_a_mask_is_honoured(make):
    problem = ql.load(make(), gamma=1)
    assert ql.train(problem, EXPLORER, episodes=200).returns.max() == 12
    assert ql.record(problem, episodes=50).group_by("episode").sum()["reward"].max() == 12
    linear = ql.train(problem, ql.QLearning(features=ql.Bins(4), epsilon=1), episodes=200)
    assert linear.returns.max() == 12
    assert ql.evaluate(problem, linear.policy, episodes=3).value == 12
    with pytest.raises(ql.QlearnError, match="legal actions are"):
        ql.evaluate(problem, lambda state: 2, episodes=3)
    unmasked = ql.load(make(), gamma=1, masks=False)
    assert ql.evaluate(unmasked, lambda state: 2, episodes=3).value == 20


@pytest.mark.parametrize("make", [ByMethod, ByObservation, WithTable])
def test_the_default_method_finds_the_best_legal_policy(make):
    assert ql.train(ql.load(make(), gamma=1)).value == 12


def test_a_mask_on_one_of_gymnasiums_own_tables_is_honoured():
    class NeverLeft(FrozenLakeEnv):
        def action_masks(self):
            return [False, True, True, True]

    assert set(ql.record(ql.load(NeverLeft()), steps=100)["action"]) == {1, 2, 3}


def test_a_mask_for_other_actions_is_not_guessed_at():
    env = wrappers.TransformAction(ByMethod(), lambda action: 2 - action, None)
    with pytest.raises(ql.QlearnError, match="TransformAction changes the actions"):
        ql.load(env)


@pytest.mark.parametrize("features", [None, ql.Bins(4)])
def test_a_learner_takes_the_mask_from_the_observation(features):
    state = {"first": 2, "action_mask": np.array([1, 1, 0])}
    for masks, expected in ((True, {0, 1}), (False, {0, 1, 2})):
        problem = ql.load(ByObservation(), masks=masks)
        learner = ql.Learner(problem, ql.QLearning(epsilon=1, features=features))
        assert {learner.act(state) for _ in range(50)} == expected


def variant(base=Picking, **members):
    return type("Mine", (base,), members)()


def old_gym():
    return variant(type("Env", (), {"__module__": "gym.core"}))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: variant(reset=lambda self: (3, {})), "Mine.reset must take a seed"),
        (lambda: variant(WithTable, reset=lambda self: (3, {})), "Mine.reset must take a seed"),
        (
            lambda: wrappers.TransformReward(variant(reset=lambda self, seed: (3, {})), float),
            "seed and options",
        ),
        (lambda: variant(reset=lambda self, seed: 3), r"\(observation, info\), not 3"),
        (lambda: variant(reset=lambda self, seed: (1, 2)), r"\(observation, info\), not \(1"),
        (lambda: variant(ByMethod, reset=lambda self, seed: 3), r"\(observation, info\), not 3"),
        (
            lambda: wrappers.FlattenObservation(variant(reset=lambda self, **options: 3)),
            r"\(observation, info\), not 3",
        ),
        (lambda: variant(observe=lambda self: 21), r"21, .* observation_space, Discrete\(4\)"),
        (lambda: variant(observation_space=None), "needs an observation_space"),
        (old_gym, "old gym package"),
        (lambda: Picking, r"is a class. Give an environment: Picking\(\)"),
        (lambda: gym.vector.SyncVectorEnv([Picking]), "several environments"),
        (lambda: FrozenLakeEnv().P, "Gymnasium P table"),
    ],
)
def test_a_departure_from_the_interface_is_named(make, message):
    with pytest.raises(ql.QlearnError, match=message):
        ql.train(ql.load(make()), EXPLORER, steps=10)


@pytest.mark.parametrize("base", [Picking, ByMethod, WithTable])
def test_info_may_be_none(base):
    env = variant(
        base,
        reset=lambda self, **options: (base.reset(self, **options)[0], None),
        step=lambda self, action: (*base.step(self, action)[:4], None),
    )
    for features in (None, ql.Bins(4)):
        run = ql.train(ql.load(env), ql.QLearning(epsilon=1, features=features), episodes=100)
        assert run.returns.max() == (20 if base is Picking else 12)


def test_seeds_fit_in_32_bits_and_smaller_ones_are_kept():
    seeds = []

    def reset(self, seed):
        seeds.extend([] if seed is None else [seed])
        return Picking.reset(self, seed=seed)

    problem = ql.load(variant(reset=reset))
    for seed in (2**32 - 1, 2**32, 2**64):
        run = ql.train(problem, EXPLORER, steps=50, seed=seed)
    ql.evaluate(problem, run.policy, episodes=20)
    assert seeds[0] == max(seeds) == 2**32 - 1
    assert len(set(seeds)) > 20


@pytest.mark.parametrize("features", [None, ql.Bins(4)])
@pytest.mark.parametrize(("name", "module"), [("random", random), ("np.random", np.random)])
def test_global_draws_are_pointed_out_once(name, module, features):
    problem = ql.load(variant(step=lambda self, action: (0, module.random(), True, False, {})))
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        run = ql.train(problem, ql.QLearning(features=features), steps=300)
        ql.evaluate(problem, run.policy, episodes=5)
    assert sum(f"draws from {name}," in str(x.message) for x in caught) == 1


def test_a_policys_global_draws_are_not_blamed_on_the_environment():
    assert len(ql.record(ql.load(Picking()), lambda state: random.randrange(3), steps=50)) == 50


def test_a_module_in_the_current_folder_is_found(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [x for x in sys.path if x])
    Path("myenvs.py").write_text(
        "import gymnasium\ngymnasium.register('My-v0', 'gymnasium.envs.toy_text:CliffWalkingEnv')\n"
    )
    try:
        assert ql.solve(ql.load("myenvs:My-v0", gamma=1)).value == -13
    finally:
        gym.registry.pop("My-v0", None)


@pytest.mark.parametrize(
    ("space", "observe"),
    [
        (spaces.Dict(n=spaces.Discrete(4)), lambda n: {"n": n}),
        (spaces.Dict(n=spaces.Discrete(4), m=spaces.Discrete(2)), lambda n: {"n": n, "m": 0}),
        (
            spaces.Dict(n=spaces.MultiDiscrete([4, 10**7]), m=spaces.Discrete(2)),
            lambda n: {"n": np.array([n, 5]), "m": 0},
        ),
        (
            spaces.Tuple([spaces.Discrete(2), spaces.Dict(n=spaces.Discrete(4))]),
            lambda n: (0, {"n": n}),
        ),
    ],
)
def test_a_dict_observation_has_one_form_everywhere(space, observe, tmp_path):
    env = variant(observation_space=space, observe=lambda self: observe(self.first))
    problem, seen = ql.load(env, gamma=1), []

    def note(state, result):
        seen.append(state)
        return result

    run = ql.train(problem, EXPLORER, episodes=100)
    ql.evaluate(problem, run.policy, baseline=lambda state: note(state, 0), episodes=2)
    ql.record(problem, lambda state: note(state, 0), steps=4)
    features = ql.Features(lambda state, action: note(state, [1.0]), ["bias"])
    linear = ql.train(problem, ql.QLearning(features=features), steps=4).policy
    linear.act(run.policy.table.states[0])
    ql.train(problem, ql.QLearning(symmetry=lambda *pair: note(pair[0], pair)), steps=4)
    assert len(seen) > 10
    assert all(state in space and "'n'" in repr(state) for state in seen)
    run.save(tmp_path / "run.npz")
    assert ql.Policy.load(tmp_path / "run.npz").act(observe(3)) == 2
    assert ql.Learner(problem).act(observe(3)) in range(3)


def test_an_observation_that_recurs_is_not_mistaken_for_the_one_before():
    env = variant(observation_space=spaces.Box(0, 3, ()), observe=lambda self: float(self.first))
    log = ql.record(ql.load(env), lambda state: 0 if state == 3 else 1, episodes=3)
    assert log["action"].to_list() == [0, 1] * 3


@pytest.mark.parametrize("source", ["CartPole-v1", "cart-pole"])
def test_exports_are_independent(source):
    problem = ql.load(source)
    ql.train(problem, ql.QLearning(), steps=5)
    carts, alone = gym.vector.SyncVectorEnv([problem.to_gymnasium] * 3), problem.to_gymnasium()
    assert len(np.unique(carts.reset()[0], axis=0)) == 3
    carts.reset(seed=0)
    alone.reset(seed=2)
    np.testing.assert_array_equal(carts.step([0, 0, 1])[0][2], alone.step(1)[0])


def test_an_export_can_be_made_again_and_loaded_again():
    problem = ql.load("CartPole-v1")
    again = ql.load(gym.make(problem.to_gymnasium().spec), max_steps=1000)
    assert again.fingerprint() == problem.replace(max_steps=1000).fingerprint()


def test_an_export_has_its_own_closures():
    base = Picking()
    problem = ql.load(wrappers.TransformReward(base, lambda reward: base.first))
    one, other = problem.to_gymnasium(), problem.to_gymnasium()
    one.reset(), other.reset()
    assert (one.step(1)[1], other.step(2)[1]) == (1, 2)


def test_an_export_that_cannot_be_copied_says_so():
    env = Picking()
    with socket.socket() as env.connection, pytest.warns(ql.QlearnWarning, match="be copied"):
        assert ql.load(env).to_gymnasium().unwrapped is env


def test_exports_offer_their_masks():
    choosy = ql.Simulator(
        lambda rng: 3, lambda s, a, rng: (a, 0, False), 3, gamma=0.9, legal=lambda s, a: s != a
    )
    for problem in (choosy, ql.load(ByMethod()), ql.load(ByObservation())):
        env = problem.to_gymnasium()
        env.reset()
        assert env.action_masks().all()
        info = env.step(1)[-1]
        assert env.action_masks().tolist() == list(info["action_mask"]) == [True, False, True]


@pytest.mark.parametrize("final", [None, "over", (1, 2)])
def test_an_export_keeps_its_bounds_and_needs_no_final_state(final):
    def step(level, action, rng):
        return (final, 0, True) if level > 2 else (level + 1.0, 0, False)

    env = ql.Simulator(lambda rng: 0.5, step, 1, gamma=1, bounds=[(0, 2)]).to_gymnasium()
    assert env.observation_space == spaces.Box(0, 2, (1,), np.float64)
    env.reset()
    assert [env.step(0)[0].tolist() for _ in range(3)] == [[1.5], [2], [2]]


def test_an_observation_of_arrays_is_not_taken_for_a_table_of_cases():
    space = spaces.Dict(first=spaces.MultiDiscrete([4, 2]), action_mask=spaces.MultiBinary(3))
    env = variant(
        observation_space=space,
        observe=lambda self: {"first": np.array([self.first, 0]), "action_mask": self.mask()},
    )
    problem, after_ten = ql.load(env, gamma=1), {"first": [2, 0], "action_mask": [1, 1, 0]}
    assert ql.train(problem, EXPLORER, steps=1).policy.act(after_ten, default=None) is None
    linear = ql.train(problem, ql.QLearning(features=ql.Bins(4), epsilon=1), steps=400).policy
    assert linear.act(after_ten) == 1
    assert ql.record(problem, linear, episodes=1)["reward"].sum() == 12


def test_a_simulators_global_draws_are_pointed_out_once():
    problem = ql.Simulator(
        lambda rng: 0, lambda s, a, rng: (0, random.random(), True), 2, gamma=1, compile=False
    )
    with pytest.warns(ql.QlearnWarning, match="draws from random, .* from rng") as caught:
        ql.evaluate(problem, ql.train(problem, EXPLORER, steps=300).policy, episodes=5)
    assert len(caught) == 1
