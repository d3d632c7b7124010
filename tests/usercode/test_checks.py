"""Whole runs with functions that must not stay compiled."""

import os
import subprocess
import sys

import numba
import numpy as np
import pytest

import qlearn as ql

AGENT = ql.QLearning(alpha=0.5, epsilon=0.3)
CONSTANT = ql.Features(lambda state, action: (1.0 - action, 1.0 * action), 2)


def zero(rng):
    return 0


def test_a_list_of_whole_numbers_takes_a_fraction():
    def step(state, action, rng):
        rewards = [0] * 31
        rewards[30] = 0.5
        return state + 1, rewards[state + 1], state == 29

    with pytest.warns(ql.QlearnWarning, match=r"`rewards\[30\] = 0.5` \(.*test_checks.py, line"):
        run = ql.train(ql.Simulator(zero, step, 1, gamma=0.99), AGENT, episodes=200)
    assert run.q[0, 0] == pytest.approx(0.3736, abs=1e-4)


def test_a_target_is_held_to_the_same_subset(load):
    def expected(pick, read, probabilities):
        terms = [0] * len(read)
        for action in range(len(read)):
            terms[action] = probabilities[action] * read[action]
        return sum(terms)

    lake = load("FrozenLake-v1", is_slippery=False)
    with pytest.warns(ql.QlearnWarning, match=r"terms\[action\] ="):
        run = ql.train(lake, ql.Agent(target=expected, alpha=0.5, epsilon=0.3), steps=9000)
    assert run.value == pytest.approx(0.951, abs=1e-3)


def test_exploration_may_change_a_nonlocal(cliff):
    epsilon = 1.0

    def explore(values, visits, step, rng):
        nonlocal epsilon
        epsilon *= 0.999
        return rng.integers(len(values)) if rng.random() < epsilon else values.argmax()

    with pytest.warns(ql.QlearnWarning, match="changes the nonlocal epsilon"):
        assert ql.train(cliff, ql.QLearning(explore=explore), episodes=500).returns[-1] == -7


def test_a_rule_that_changes_its_arrays_is_repeated_on_the_true_ones(cliff):
    def shifted(pick, read, probabilities):
        read -= 1
        return read.max() + round(0.25, 1)  # which only Python can round

    def plain(pick, read, probabilities):
        return (read - 1).max() + 0.2

    one, other = (ql.train(cliff, ql.Agent(target=x), steps=300).q for x in (shifted, plain))
    np.testing.assert_array_equal(one, other)


def test_a_late_failure_starts_again_with_the_classes_that_python_has():
    def step(state, action, rng):
        count, value = state  # NumPy's integers wrap around, and Python's do not
        return (count + 1, value), value * 2**62 * (4 if count > 300 else 0) % 7, False

    functions = lambda rng: (0, rng.integers(1, 2)), step, 1
    with np.errstate(over="ignore"):
        python = ql.train(ql.Simulator(*functions, gamma=0.5, compile=False), AGENT, steps=400)
        with pytest.warns(ql.QlearnWarning, match=r"cannot go on exactly .* value \* 2\*\*62"):
            compiled = ql.train(ql.Simulator(*functions, gamma=0.5), AGENT, steps=400)
    np.testing.assert_array_equal(compiled.q, python.q)


def two_faced():
    """A helper that gives 1 when compiled code calls it and 0 when Python does, for large numbers:
    a difference that no analysis sees."""

    @numba.njit
    def helper(number):
        return 1.0 * (number > 500)

    class Disguised(type(helper)):
        def __call__(self, number):
            return 0.0

    helper.__class__ = Disguised
    return helper


@pytest.mark.parametrize("where", ["step", "features", "target"])
def test_a_difference_past_the_first_trial_is_found_and_undone(where):
    helper = two_faced()
    steps = {"step": lambda s, a, rng: (s + 1, helper(s), s == 999)}
    step = steps.get(where, lambda s, a, rng: (s + 1, 1000.0 * (s > 600), s == 999))
    agent = {
        "features": ql.Sarsa(features=ql.Features(lambda s: (1.0, helper(s)), 2)),
        "target": ql.Agent(target=lambda pick, read, chances: read.max() + helper(read.max())),
    }.get(where, AGENT)
    problem = ql.Simulator(zero, step, 1, gamma=0.9)
    with pytest.warns(ql.QlearnWarning, match="gave"):
        run = ql.train(problem, agent, steps=30_000)
    if where == "features":
        assert run.weights["feature 1"] == 0
    else:
        reference = ql.train(
            ql.Simulator(zero, step, 1, gamma=0.9, compile=False),
            AGENT if where == "step" else ql.QLearning(),
            steps=30_000,
        )
        np.testing.assert_array_equal(run.q, reference.q)


def test_rounding_alone_leaves_it_compiled():
    weights = np.random.default_rng(0).random(1000)

    def step(state, action, rng):
        return 0, np.exp(weights * rng.random()).sum(), True  # NumPy sums in pairs

    compiled, python = (
        ql.train(ql.Simulator(zero, step, 1, gamma=1, compile=x), AGENT, steps=300).returns
        for x in (True, False)
    )
    assert (compiled != python).any()
    np.testing.assert_allclose(compiled, python, rtol=1e-12)


START = np.zeros(2)


def test_a_state_that_is_a_global_array_is_left_to_python(monkeypatch):
    monkeypatch.setitem(globals(), "START", np.zeros(2))

    def step(state, action, rng):
        state[0] += 1
        return state, state[0], True

    problem = ql.Simulator(lambda rng: START, step, 1, gamma=1)
    with pytest.warns(ql.QlearnWarning, match="changes an array that is not its own"):
        assert ql.train(problem, AGENT, episodes=3).returns.tolist() == [1, 2, 3]


def test_features_or_a_table_are_chosen_alike_either_way():
    functions = zero, lambda s, a, rng: (rng.random(), a, False), 2
    runs = [
        ql.train(ql.Simulator(*functions, gamma=0.5, compile=x), steps=99) for x in (True, False)
    ]
    np.testing.assert_array_equal(*(np.array(run.weights) for run in runs))


@pytest.mark.parametrize("setting", ["NUMBA_BOUNDSCHECK=0", "NUMBA_DISABLE_JIT=1"])
def test_numbas_own_settings_change_no_answer(setting):
    program = """
import numpy as np, qlearn as ql
PRICES = np.ones(300)
problem = ql.Simulator(lambda rng: 0, lambda s, a, rng: (s + 1, PRICES[s], False), 1, gamma=0.9)
print(ql.train(problem, ql.QLearning(), steps=250).q.max())
ql.train(problem, ql.QLearning(), steps=400)
"""
    environment = os.environ | dict([setting.split("=")])
    ran = subprocess.run([sys.executable, "-c", program], env=environment, capture_output=True)
    assert ran.stdout == b"1.0\n"
    assert b"IndexError: index 300" in ran.stderr


def late_overflow(state, action, rng):
    return state + 1, float(2 ** (state + 1) > 2**62) * (action + 1), state == 65


@pytest.mark.parametrize(
    "call",
    [
        lambda p: ql.record(p, episodes=2)["reward"].to_list(),
        lambda p: ql.evaluate(p, ql.Policy.from_weights(p, [0, 1], CONSTANT), episodes=2).value,
        lambda p: ql.search(p, CONSTANT, rounds=1).curve.tolist(),
        lambda p: ql.search(p, CONSTANT, method=ql.Reinforce(episodes=2), rounds=1).curve.tolist(),
    ],
)
def test_other_verbs_start_again_in_python(call):
    expected = call(ql.Simulator(zero, late_overflow, 2, gamma=1, compile=False))
    with pytest.warns(ql.QlearnWarning, match=r"2 \*\* \(state \+ 1\)"):
        assert call(ql.Simulator(zero, late_overflow, 2, gamma=1)) == expected


def test_evaluation_passes_over_rounding_as_act_does():
    def tenths(state, action, rng):
        return state + 0.1, action, state > 0.45

    def exact_tenths(state, action, rng):
        return (int(state * 10 + 0.5) + 1) / 10, action, state > 0.45

    learned, other = (ql.Simulator(lambda rng: 0.0, x, 2, gamma=1) for x in (tenths, exact_tenths))
    policy = ql.train(learned, AGENT, episodes=200).policy
    assert ql.evaluate(other, policy).value == 6


def test_an_unknown_keyword_is_refused_by_its_line():
    def step(state, action, rng):
        return 0, rng.integers(1, 6, endpoint=True), True

    with pytest.warns(ql.QlearnWarning, match=r"endpoint=True.*test_checks.py, line"):
        ql.train(ql.Simulator(zero, step, 1, gamma=1), AGENT, steps=10)


@pytest.mark.filterwarnings("ignore:Simulator runs in Python")
@pytest.mark.parametrize("compile", [True, False])
def test_a_reward_in_place_of_terminated_is_refused(compile):
    problem = ql.Simulator(zero, lambda s, a, rng: (s, False, 1.5), 1, gamma=1, compile=compile)
    with pytest.raises(ql.QlearnError, match=r"must return \(next_state, reward, terminated\)"):
        ql.train(problem, AGENT, steps=10)


def test_a_function_with_other_parameters_is_refused_at_once():
    with pytest.raises(ql.QlearnError, match=r"called as legal\(state, action\): too many"):
        ql.Simulator(zero, late_overflow, 2, gamma=1, legal=lambda state: True)
