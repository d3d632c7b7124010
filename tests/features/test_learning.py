"""Learning on features: against NumPy, against the table, and compiled against Python."""

import pickle

import gymnasium
import numpy as np
import pytest

import qlearn as ql
from qlearn.catalog.baird import WEIGHTS

NAMES = "one", "x", "x by action", "far"


def describe(x, action):
    return 1.0, x, x * (action - 1), float(x > 0.5 and action == 2)


def reset(rng):
    return rng.uniform(-1, 1)


def step(x, action, rng):
    x = 0.9 * x + 0.2 * (action - 1) + rng.normal(0, 0.1)
    return x, -x * x, abs(x) > 1


def legal(x, action):
    return action != 1 or x < 0.3


OWN = ql.Features(describe, NAMES)


def drift(**options):
    return ql.Simulator(reset, step, 3, gamma=0.9, max_steps=30, legal=legal, **options)


@pytest.mark.parametrize("kind", [ql.QLearning, ql.Sarsa, ql.ExpectedSarsa])
@pytest.mark.parametrize("trace", [0, 0.7])
def test_updates_follow_the_book(kind, trace):
    agent = kind(features=OWN, alpha=0.05, epsilon=0.2, trace=trace, accumulate=trace > 0)
    learner, rng = ql.Learner(drift(), agent), np.random.default_rng(0)
    weights, eligibility = np.zeros((2, 4))

    def values(x):
        return {a: np.dot(describe(x, a), weights) for a in range(3) if legal(x, a)}

    def any_action(x):
        return int(rng.choice(list(values(x))))

    x = reset(rng)
    action = any_action(x)
    for number in range(1, 400):
        following, reward, ended = step(x, action, rng)
        next_action, cut = any_action(following), number % 17 == 0
        ahead = list(values(following).values())
        worth = {
            ql.QLearning: max(ahead),
            ql.Sarsa: values(following)[next_action],
            ql.ExpectedSarsa: 0.8 * max(ahead) + 0.2 * np.mean(ahead),
        }[kind]
        old, target = values(x)[action], reward + 0.9 * worth * (not ended)
        followed = kind is not ql.QLearning or old == max(values(x).values())
        eligibility = 0.9 * trace * followed * eligibility + describe(x, action)
        weights = weights + 0.05 * (target - old) * eligibility
        update = learner.observe(x, action, reward, following, ended, cut, next_action)
        assert update == pytest.approx((old, target, values(x)[action]), abs=1e-5)
        x, action = following, next_action
        if ended or cut:
            x, eligibility = reset(rng), np.zeros(4)
            action = any_action(x)
    np.testing.assert_allclose(learner.policy.weights, weights, atol=1e-5)


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        (ql.QLearning, {}),
        (ql.QLearning, {"double": True, "initial": 3}),
        (ql.Sarsa, {"trace": 0.8}),
        (ql.QLearning, {"replay": 3, "alpha": 0.3}),
        (ql.ExpectedSarsa, {"temperature": 0.5}),
    ],
)
def test_one_hot_features_give_exactly_the_tables_result(load, kind, settings):
    taxi = load("Taxi-v4")
    table = ql.train(taxi, kind(**settings), steps=20_000)
    linear = ql.train(taxi, kind(features=ql.OneHot(), **settings), steps=20_000)
    np.testing.assert_array_equal(linear.q, table.q)
    np.testing.assert_array_equal(linear.policy.table.choices, table.policy.table.choices)


def test_ones_own_one_hot_features_do_too(cliff):
    def one_hot(state, action):
        return [4 * cliff.states.index(state) + cliff.actions.index(action)], [1.0]

    settings = {"alpha": 0.5, "epsilon": 0.1, "trace": 0.5}
    features = ql.Features(one_hot, 4 * len(cliff.states))
    linear = ql.train(cliff, ql.Sarsa(features=features, **settings), episodes=200)
    np.testing.assert_array_equal(linear.q, ql.train(cliff, ql.Sarsa(**settings), episodes=200).q)


MIXED = ql.QLearning(features=OWN + ql.Tiles(4, 4), replay=ql.Replay(2, capacity=50), double=True)


def test_compiled_and_python_agree():
    runs = [ql.train(drift(compile=compiled), MIXED, steps=3000) for compiled in (True, False)]
    np.testing.assert_array_equal(*(run.weights for run in runs))
    np.testing.assert_array_equal(*(run.returns for run in runs))


def test_replay_sees_the_rows_that_were_stored():
    """Every step is a whole episode cut short, which fills the ring as fast as can be."""
    problem = ql.Simulator(reset, lambda x, a, rng: (5.0, 3 * x, False), 1, gamma=0, max_steps=1)
    features = ql.Features(lambda x, a: (x, x == 5), 2)
    replay = ql.Replay(2, capacity=50, direct=False)
    run = ql.train(problem, ql.QLearning(features=features, alpha=0.3, replay=replay), steps=2000)
    np.testing.assert_allclose(run.weights, [3, 0], atol=1e-9)


def test_a_step_that_compiled_code_cannot_take_goes_on_in_python():
    def overflowing(x, action):
        return 1.0, (2 ** (70 if x > 0.97 else 1)) % 3

    agent = ql.QLearning(features=ql.Features(overflowing, 2), alpha=0.01)
    with pytest.warns(ql.QlearnWarning, match="runs in Python"):
        compiled = ql.train(drift(), agent, steps=5000)
    np.testing.assert_array_equal(
        compiled.weights, ql.train(drift(compile=False), agent, steps=5000).weights
    )


@pytest.mark.parametrize("agent", [MIXED, ql.Sarsa(trace=0.8)], ids=["replay", "trace"])
def test_a_resumed_run_equals_an_unbroken_one(agent, tmp_path):
    ql.train(drift(), agent, steps=777).save(path := tmp_path / "run.npz")
    resumed = ql.train(drift(), agent, steps=2000, resume=path)
    np.testing.assert_array_equal(resumed.weights, ql.train(drift(), agent, steps=2000).weights)


def test_a_saved_policy_asks_for_the_code_that_it_needs(tmp_path):
    run = ql.train(drift(), MIXED, steps=3000)
    run.save(path := tmp_path / "run.npz")
    with pytest.raises(ql.QlearnError, match="legal actions"):
        ql.Policy.load(path, features=OWN)
    with pytest.raises(ql.QlearnError, match="holds no code"):
        ql.Policy.load(path, problem=drift())
    with pytest.raises(ql.QlearnError, match="holds no code"):
        ql.Policy.load(path, problem=drift(), features=ql.Features(describe, 4))
    with pytest.raises(ql.QlearnError, match="agent again"):
        ql.train(drift(), steps=4000, resume=path)
    loaded = ql.Policy.load(path, problem=drift(), features=OWN)
    assert loaded.values(0.6) == run.policy.values(0.6)
    assert list(loaded.values(0.6)) == [0, 2]


def test_a_policy_on_built_in_features_stands_alone(load, tmp_path):
    policy = ql.train(load("mountain-car"), ql.Sarsa(), steps=20_000).policy
    policy.save(tmp_path / "car.npz")
    cases = {"velocity": [0.03, -0.03, 0.0], "position": [-0.5, -0.4, 0.3]}
    expected = [policy.act(x) for x in zip(cases["position"], cases["velocity"], strict=True)]
    for copy in (
        ql.Policy.load(tmp_path / "car.npz"),
        pickle.loads(pickle.dumps(ql.Policy.load(tmp_path / "car.npz"))),
    ):
        assert copy.act(cases) == expected
        assert copy.act({"velocity": 0.03, "position": -0.5}) == expected[0]
    for state in (0.1,), (0.1, np.nan), "left", np.zeros(3):
        with pytest.raises(ql.QlearnError, match="state"):
            policy.act(state)


def test_default_steps_do_not_depend_on_the_features_scale():
    def scaled(factor):
        features = ql.Features(
            lambda x, a: (1.0, factor * (1 + x * x), factor * (2 + x * (a - 1))), 3
        )
        return ql.train(drift(compile=False), ql.QLearning(features=features), steps=3000).policy

    assert scaled(2.0**20).values(0.1) == pytest.approx(scaled(4.0).values(0.1))


def test_a_number_as_initial_is_every_pairs_value(load):
    for features in ql.Tiles(), ql.Fourier(), ql.RadialBasis() + ql.Bins():
        learner = ql.Learner(load("mountain-car"), ql.QLearning(features=features, initial=7))
        assert list(learner.policy.values((0.1, 0.02)).values()) == pytest.approx([7] * 3)


def test_bairds_counterexample(load):
    baird, agent = load("baird"), ql.QLearning(alpha=0.01, epsilon=1, initial=WEIGHTS)
    with pytest.raises(ql.DivergenceError, match=r"without bound.*deadly triad"):
        ql.train(baird, agent, steps=10_000)
    weights = np.array(ql.Policy.from_weights(baird, WEIGHTS).weights)
    solid = np.transpose([ql.Policy.from_weights(baird, unit).table.q[:, 1] for unit in np.eye(15)])
    for _ in range(1000):
        errors = 0.99 * solid[baird.states.index(7)] @ weights - solid @ weights
        weights = weights + 0.01 * errors @ solid / 7
    assert weights[7] == pytest.approx(335.0, abs=0.05)

    learner = ql.Learner(baird, ql.QLearning(alpha=0.01 / 7, initial=WEIGHTS))
    for state in list(range(1, 8)) * 1000:
        learner.observe(state, "solid", 0.0, 7, False)
    assert learner.policy.weights["w8"] == pytest.approx(335.0, rel=0.01)


def test_too_large_a_step_is_named(load):
    with pytest.raises(ql.DivergenceError, match=r"size of 0\.5 overshoots.*below 0\.12"):
        ql.train(load("mountain-car"), ql.Sarsa(alpha=0.5), steps=50_000)


def test_the_report_names_weights_and_pairs_that_look_alike(load):
    report = " ".join(repr(ql.train(load("short-corridor"), ql.QLearning(), steps=500)).split())
    assert "cannot tell state 1, action 'right' (worth -4) from state 2" in report
    chain = ql.train(load("chain-walk"), ql.QLearning(features=ql.Polynomial(2)), steps=500)
    assert "tell apart all pairs" in repr(chain)
    assert "state^2 → right" in repr(chain)


def test_figure_10_2(load):
    def final_length(alpha):
        agent = ql.Sarsa(alpha=alpha / 8, epsilon=0)
        runs = (ql.train(load("mountain-car"), agent, episodes=500, seed=s) for s in range(20))
        return np.mean([run.lengths[-20:] for run in runs])

    assert [final_length(x) for x in (0.1, 0.2, 0.5)] == pytest.approx([140, 130, 120], abs=12)


@pytest.mark.parametrize(("name", "score"), [("MountainCar-v0", -130), ("CartPole-v1", 475)])
def test_defaults_solve_gymnasiums_classics(name, score):
    policy, env, scores = ql.train(ql.load(name)).policy, gymnasium.make(name), []
    for seed in range(30):
        (state, _), total, over = env.reset(seed=seed), 0, False
        while not over:
            state, reward, terminated, truncated, _ = env.step(policy.act(state))
            total, over = total + reward, terminated or truncated
        scores.append(total)
    assert np.mean(scores) > score


class Masked(gymnasium.Env):
    observation_space, action_space = gymnasium.spaces.Box(0, 1), gymnasium.spaces.Discrete(2)

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.x = self.np_random.random(1, np.float32)
        return self.x, {"action_mask": np.array([1, self.x[0] < 0.5], np.int8)}

    def step(self, action):
        assert action == 0 or self.x[0] < 0.5
        state, info = self.reset()
        return state, float(action), False, False, info


def test_masks_are_honoured_and_asked_for():
    run = ql.train(ql.load(Masked(), gamma=0.5, max_steps=10), ql.Sarsa(), steps=3000)
    assert run.score == pytest.approx(5, abs=0.5)
    assert run.policy.act([0.2], mask=[1, 1]) == 1
    assert run.policy.act([0.2], mask=[1, 0]) == 0
    with pytest.raises(ql.QlearnError, match="mask="):
        run.policy.act([0.2])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"replay": ql.Dyna(3)}, "no state is met twice"),
        ({"afterstates": True}, "no afterstates"),
        ({"features": ql.OneHot()}, "real-valued"),
        ({"initial": [1, 2]}, "1,944 finite weights"),
        ({"features": ql.Fourier(900), "replay": 1}, "GiB"),
    ],
)
def test_what_cannot_work_says_why(load, settings, message):
    with pytest.raises(ql.QlearnError, match=message):
        ql.train(load("mountain-car"), ql.QLearning(**settings), steps=10)


def test_planning_on_features_keeps_up_with_a_growing_table_and_resumes(tmp_path):
    def step(place, move, rng):
        return (place + 1 + move) % 700, 1.0 * (place % 3 == move), False

    ring = ql.Simulator(lambda rng: 0, step, 2, gamma=0.5, compile=False)
    settings = {"alpha": 0.5, "epsilon": 0.5, "replay": ql.Dyna(2)}
    table = ql.train(ring, ql.QLearning(**settings), steps=4000)
    agent = ql.QLearning(features=ql.OneHot(range(700)), **settings)
    ql.train(ring, agent, steps=1000).save(tmp_path / "run.npz")
    resumed = ql.train(ring, resume=tmp_path / "run.npz", steps=4000)
    assert len(table.states) > 600
    for place in table.states:
        assert resumed.policy.values(place) == pytest.approx(table.policy.values(place))


class Switch(gymnasium.Env):
    """Pays for the action that matches what it shows."""

    observation_space = gymnasium.spaces.Dict({"shown": gymnasium.spaces.Discrete(2)})
    action_space = gymnasium.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.shown = int(self.np_random.integers(2))
        return {"shown": self.shown}, {}

    def step(self, action):
        return {"shown": 0}, float(action == self.shown), True, False, {}


@pytest.mark.parametrize("replay", [0, ql.Dyna(1)], ids=repr)
def test_ones_own_features_always_get_a_dict_observation_as_a_dict(replay):
    features = ql.Features(lambda state, action: [action == state["shown"]], 1)
    agent = ql.QLearning(features=features, alpha=0.5, epsilon=1, replay=replay)
    policy = ql.train(ql.load(Switch()), agent, steps=200).policy
    assert policy.values({"shown": 1}) == pytest.approx({0: 0, 1: 1})
