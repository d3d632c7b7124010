"""Compiling never changes an answer."""

import collections
import math
import traceback
import types
import warnings

import numpy as np
import pytest

import qlearn as ql

AGENT = ql.QLearning(alpha=0.1, epsilon=0.5)
MOVES = [(0, 1), (1, 0), (0, -1)]
PRICES = np.array([1.0, 2.5, 4.0])
settings = types.ModuleType("settings")
settings.pay = 1.0
Place = collections.namedtuple("Place", "x lit")


def zero(rng):
    return 0


def pay_for(action):
    return PRICES[action] * settings.pay


def wandering(state, action, rng):
    dx, dy = (0, 0) if state in MOVES else MOVES[action]
    x, y = (state[0] + dx + rng.integers(3)) % 40, (state[1] + dy) % 30
    return (x, y), pay_for(action) - abs(x - y) ** 0.5 + rng.normal(), rng.random() < 0.01


def stock(state, action, rng):
    state[action] = (state[action] + rng.integers(1, 4)) % 5
    return state, state.sum(), state[0] == 3


def named(state, action, rng):
    x = (state.x + (0.5 if action == "on" else 1)) % 3
    return (
        Place(x, not state.lit),
        round(x / 7, 2) + math.floor(x) + sum([n * n for n in range(3)]),
        False,
    )


def choosing(state, action, rng):
    return (
        rng.choice(3, p=[0.2, 0.3, 0.5]),
        rng.choice(PRICES) + rng.choice([1, 5]) + rng.poisson(2.0),
        False,
    )


def both_ways(reset, step, actions=3, steps=5000, **options):
    runs = [
        ql.train(
            ql.Simulator(reset, step, actions, gamma=0.9, compile=compiled, **options),
            AGENT,
            steps=steps,
        )
        for compiled in (True, False)
    ]
    assert runs[0].states == runs[1].states
    np.testing.assert_array_equal(runs[0].q, runs[1].q)
    return runs[0]


@pytest.mark.parametrize(
    ("reset", "step", "actions"),
    [
        (lambda rng: (0, 0), wandering, 3),
        (lambda rng: np.zeros(2, np.int64), stock, 2),
        (lambda rng: Place(0, False), named, ["on", "off"]),
        (zero, choosing, 1),
    ],
)
def test_compiled_equals_python(reset, step, actions):
    assert len(both_ways(reset, step, actions).states) > 2  # a fall back would warn, and so fail


def test_tables_grow_and_masks_hold(tmp_path):
    functions = lambda rng: (0, 0), wandering, 3
    options = {"legal": lambda state, action: action != state[0] % 3}
    run = both_ways(*functions, steps=30_000, **options)
    assert len(run.states) > 1000
    assert all(state[0] % 3 not in run.policy.values(state) for state in run.states[:500])
    results = []
    for compiled in (True, False):
        problem = ql.Simulator(*functions, gamma=0.9, compile=compiled, **options)
        ql.train(problem, AGENT, steps=777).save(tmp_path / "run.npz")
        resumed = ql.train(problem, resume=tmp_path / "run.npz", steps=30_000)
        np.testing.assert_array_equal(resumed.q, run.q)
        results.append(ql.evaluate(problem, run.policy, epsilon=0.1, episodes=40).value)
    assert results[0] == results[1]


def test_globals_are_read_afresh_for_each_call(monkeypatch):
    problem = ql.Simulator(zero, lambda s, a, rng: (0, pay_for(a), True), 1, gamma=1)
    assert ql.train(problem, episodes=1).returns[0] == 1
    monkeypatch.setattr(settings, "pay", 3.0)
    assert ql.train(problem, episodes=1).returns[0] == 3
    monkeypatch.setitem(globals(), "PRICES", PRICES.copy())
    PRICES[0] = 2
    assert ql.train(problem, episodes=1).returns[0] == 6


@pytest.mark.parametrize(
    "reward",
    [
        lambda n: (n * 2**54 * 4) % 7,
        lambda n: 2 ** min(300 - n, 3),
        lambda n: (1 << n // 5) % 1001,
        lambda n: int(1.1**n) % 10,
        lambda n: round(2.675 if n > 300 else 1.0, 2),
    ],
)
def test_what_compiled_arithmetic_cannot_do_goes_to_python(reward):
    with pytest.warns(ql.QlearnWarning, match="runs in Python"):
        both_ways(zero, lambda s, a, rng: (s + 1, reward(s) + rng.random(), False), steps=600)


FLAGS, GOALS = np.array([250, 260]), [[300, 0]]


@pytest.mark.parametrize(
    "step",
    [
        lambda s, a, rng: ((s[0] + 1, 0), (s[0] > FLAGS[0]) + (s[0] > FLAGS[1]), False),
        lambda s, a, rng: ((s[0] + 1, 0), 1.0 if s in GOALS else 0.0, False),
    ],
)
def test_flags_and_lists_keep_their_python_meaning(step):
    with pytest.warns(ql.QlearnWarning, match="runs in Python"):
        both_ways(lambda rng: (0, 0), step, steps=400)


@pytest.mark.filterwarnings("ignore::qlearn.QlearnWarning")
@pytest.mark.parametrize(
    "step",
    [
        lambda s, a, rng: (s + 1, rng.poisson(30 - 0.1 * s), False),
        lambda s, a, rng: (s + 1, rng.binomial(5, s / 300), False),
        lambda s, a, rng: (s + 1, rng.normal(0, scale=300.0 - s), False),
    ],
)
def test_a_draw_that_numpy_refuses_is_refused(step):
    problem = ql.Simulator(zero, step, 1, gamma=0.9)
    assert problem.sampler(0).compiled
    with pytest.raises(ValueError, match=r"[<>] [01]"):
        ql.train(problem, AGENT, steps=400)


def test_a_problem_that_only_works_within_its_time_limit_is_still_judged():
    problem = ql.Simulator(
        zero, lambda day, a, rng: (day + 1, PRICES[day], False), 1, gamma=0.5, max_steps=3
    )
    run = ql.train(problem, AGENT, episodes=5)
    with pytest.warns(ql.QlearnWarning, match="runs in Python"):
        assert (run.value, run.score) == (3.25, 7.5)
    assert "IndexError past max_steps" in str(run)


def out_of_range(state):
    return PRICES[state // 100]


def unassigned(state):
    if state < 300:
        reward = 1.0
    return reward


@pytest.mark.filterwarnings("ignore::qlearn.QlearnWarning")
@pytest.mark.parametrize(
    ("reward", "error", "line"),
    [
        (out_of_range, IndexError, "return PRICES[state // 100]"),
        (unassigned, UnboundLocalError, "return reward"),
        (lambda state: math.log(300 - state), ValueError, "math.log(300 - state)"),
        (lambda state: 1 / (300 - state), ZeroDivisionError, "1 / (300 - state)"),
    ],
)
def test_an_exception_shows_the_users_line(reward, error, line):
    with pytest.raises(error) as caught:
        ql.train(
            ql.Simulator(zero, lambda s, a, rng: (s + 1, reward(s), False), 1, gamma=0.9),
            AGENT,
            steps=500,
        )
    assert line in traceback.extract_tb(caught.tb)[-1].line
    assert caught.value.__notes__ == ["In step(300, 0, rng)."]


TABLE, CALLS = {0: 1.0}, []


@pytest.mark.parametrize(
    ("reward", "reason"),
    [
        (lambda: TABLE[0], "TABLE, a dict"),
        (lambda: CALLS.append(1) or 1.0, "Numba cannot compile"),
        (lambda: 1.0 + 0 * np.random.random(), "not from rng"),  # noqa: NPY002
    ],
)
def test_what_cannot_compile_runs_in_python_with_one_line(reward, reason):
    problem = ql.Simulator(zero, lambda s, a, rng: (0, reward(), True), 1, gamma=1)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        warnings.filterwarnings("ignore", "This problem draws from np.random")
        assert ql.train(problem, AGENT, episodes=20).returns.sum() == 20
    assert [reason in str(w.message) and "\n" not in str(w.message) for w in caught] == [True]


@pytest.mark.parametrize("compiled", [True, False])
def test_states_that_never_recur_are_refused(compiled):
    problem = ql.Simulator(
        zero,
        lambda s, a, rng: (s + 1, 0, False),
        2,
        gamma=0.9,
        max_states=3000,
        compile=compiled,
    )
    with pytest.raises(ql.QlearnError, match=r"more than 3,000 states.*max_states"):
        ql.train(problem, AGENT, steps=100_000)


def test_one_step_episodes_may_meet_two_new_states_a_step():
    problem = ql.Simulator(
        lambda rng: rng.integers(10**12),
        lambda s, a, rng: (s + 1, 1.0, False),
        2,
        gamma=0.9,
        max_steps=1,
    )
    assert len(ql.train(problem, AGENT, steps=10).q) == 20


def test_a_wrong_return_is_named():
    with pytest.raises(ql.QlearnError, match=r"step must return .* not \(0, 1\)"):
        ql.train(ql.Simulator(zero, lambda s, a, rng: (0, 1), 1, gamma=0.9, compile=False), steps=5)
