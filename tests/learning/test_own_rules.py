"""A target, or exploration, of one's own."""

import functools

import numpy as np
import pytest

import qlearn as ql

RATES = {"alpha": 0.3, "epsilon": 0.2}


def maximum(pick, read, probabilities):
    return read[pick.argmax()]


def mellowmax(pick, read, probabilities, omega=5.0):
    top, total = read.max(), 0.0
    for value in read:
        total += np.exp(omega * (value - top))
    return top + np.log(total / len(read)) / omega


def noisy(values, visits, step, rng, spread):
    best, chosen = -np.inf, 0
    for place in range(len(values)):
        score = (
            values[place] + spread * rng.normal() / (1 + visits[place]) + 1e-3 * (step % 2 == place)
        )
        if score > best:
            best, chosen = score, place
    return chosen


@pytest.mark.parametrize("settings", [{}, {"trace": 0.7, "replay": 2}])
def test_a_maximum_equals_q_learning_inside_a_sweep(load, settings):
    agents = [ql.QLearning(**RATES, **settings), ql.Agent(target=maximum, **RATES, **settings)]
    study = ql.sweep(load("Taxi-v4"), agents, seeds=4, episodes=100)
    np.testing.assert_array_equal(*study.returns)
    np.testing.assert_array_equal(*(ql.train(load("Taxi-v4"), x, steps=9000).q for x in agents))


def test_it_is_shown_the_legal_actions_of_both_estimates():
    seen = []

    def watch(pick, read, probabilities):
        seen.append((pick.tolist(), read.tolist(), probabilities.tolist()))
        return 10

    with pytest.warns(ql.QlearnWarning, match="runs in Python"):
        learner = ql.Learner(
            3, ql.Agent(target=watch, double=True, alpha=1, epsilon=0.5), gamma=0.5
        )
    assert learner.observe("b", 2, 4.0, "end", True, mask=[1, 0, 1]).target == 4
    assert not seen
    assert {learner.observe("a", 0, 1.0, "b", False).target for _ in range(20)} == {6}
    assert sorted(map(list, {tuple(map(tuple, x)) for x in seen})) == [
        [(0, 0), (0, 4), (0.5, 0.5)],
        [(0, 4), (0, 0), (0.25, 0.75)],
    ]


def test_mellowmax_reaches_its_fixed_point_for_each_parameter(load):
    chain = load("chain-walk", success=1.0)
    following = np.array([[0, 1], [0, 2], [1, 3], [2, 3]])
    agent = ql.Agent(target=mellowmax, alpha=1, epsilon=1)
    for omega in (0.5, 2):
        q = np.zeros((4, 2))
        for _ in range(400):
            q = chain.rewards + 0.9 * np.log(np.exp(omega * q).mean(axis=1))[following] / omega
        np.testing.assert_allclose(ql.train(chain, agent.varied(omega=omega), steps=50_000).q, q)
    assert agent.varied(omega=2) == ql.Agent(
        target=functools.partial(mellowmax, omega=2), alpha=1, epsilon=1
    )


def test_a_sweep_varies_parameters_by_name(cliff):
    agent = ql.Agent(target=mellowmax, explore=noisy, alpha=0.5)
    study = ql.sweep(
        cliff, [agent], grid={"omega": [0.1, 9.0], "spread": [1.0]}, seeds=3, episodes=30
    )
    assert study.sensitivity("omega")["omega"].to_list() == [0.1, 9.0]
    alone = ql.train(cliff, agent.varied(omega=9.0, spread=1.0), episodes=30, seed=2)
    np.testing.assert_array_equal(study.returns[1, 2], alone.returns)


def test_exploration_sees_visits_and_steps(load):
    def in_turn(values, visits, step, rng):
        return visits.argmin() if visits.sum() == step else -1

    bandit = ql.MDP.from_function(0, 4, lambda s, a: [(1, 0, a, False)], gamma=0.5)
    assert ql.train(
        bandit, ql.QLearning(explore=in_turn, double=True), steps=40
    ).visits.tolist() == [[10] * 4]


@pytest.mark.filterwarnings("ignore:.*runs in Python")
def test_exploration_is_the_same_compiled_resumed_and_in_python(load, tmp_path):
    lookup = {"function": noisy}
    taxi, agent = load("Taxi-v4"), ql.Sarsa(explore=noisy, parameters={"spread": 3.0})
    expected = ql.train(taxi, agent, steps=2000).q
    slow = ql.Sarsa(explore=lambda *arguments: lookup["function"](*arguments, 3.0))
    np.testing.assert_array_equal(ql.train(taxi, slow, steps=2000).q, expected)
    ql.train(taxi, agent, steps=700).save(path := tmp_path / "run.npz")
    np.testing.assert_array_equal(ql.train(taxi, agent, steps=2000, resume=path).q, expected)


def test_a_call_that_overflows_is_repeated_in_python_with_the_same_draws(cliff):
    def draw(values, visits, step, rng, power):
        return int(rng.integers(4)) * (2**power // 2**power)

    runs = (
        ql.train(cliff, ql.QLearning(explore=draw, parameters={"power": n}), steps=300)
        for n in (3, 70)
    )
    np.testing.assert_array_equal(*(run.q for run in runs))


def test_it_works_on_features(load):
    car = load("mountain-car")
    runs = (ql.train(car, x, steps=3000) for x in (ql.QLearning(), ql.Agent(target=maximum)))
    np.testing.assert_array_equal(*(run.weights for run in runs))


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: ql.Agent(), ql.QlearnError, "needs target"),
        (lambda: ql.Sarsa(target=maximum), ql.QlearnError, "has its target"),
        (
            lambda: ql.Agent(target=lambda values: 0),
            ql.QlearnError,
            r"\(pick, read, probabilities\)",
        ),
        (
            lambda: ql.Agent(target=mellowmax, parameters={"omga": 1}),
            ql.QlearnError,
            "Did you mean 'omega'",
        ),
        (lambda: ql.QLearning(explore=noisy), ql.QlearnError, "needs a value for spread"),
        (lambda: ql.ExpectedSarsa(explore=noisy), ql.QlearnError, "only an action"),
        (lambda: ql.Agent(target=lambda p, r, x: np.nan), ql.QlearnError, "finite number"),
        (lambda: ql.Agent(target=lambda p, r, x: r[9]), IndexError, "out of bounds"),
        (lambda: ql.QLearning(explore=lambda v, n, t, rng: 4), ql.QlearnError, "among the 4 legal"),
    ],
)
def test_faults_are_named(cliff, make, error, message):
    with pytest.raises(error, match=message):
        ql.train(cliff, make(), steps=100)
