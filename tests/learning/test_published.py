"""Figures from Sutton and Barto's second edition, and exact ones for the same problems."""

import numpy as np
import pytest

import qlearn as ql


def runs(problem, agent, seeds, **budget):
    return [ql.train(problem, agent, seed=seed, **budget) for seed in range(seeds)]


def route_length(problem, policy):
    return -ql.evaluate(problem, policy).value


def test_cliff_walking_returns(load):
    for kind, expected in ((ql.Sarsa, -26), (ql.QLearning, -50)):
        found = runs(load("cliff-4x12"), kind(alpha=0.5, epsilon=0.1), 60, episodes=500)
        assert np.mean([run.returns[200:] for run in found]) == pytest.approx(expected, abs=3)


@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        (ql.ExpectedSarsa, [-134, -58, -47]),
        (ql.Sarsa, [-136, -70, None]),
        (ql.QLearning, [-153, -81, -79]),
    ],
)
def test_interim_performance_on_the_cliff(load, kind, expected):
    for alpha, figure in zip((0.1, 0.5, 1), expected, strict=True):
        found = runs(load("cliff-4x12"), kind(alpha=alpha, epsilon=0.1), 150, episodes=100)
        if figure is not None:
            assert np.mean([run.returns for run in found]) == pytest.approx(figure, rel=0.1)


def test_sarsa_in_the_wind(load):
    found = runs(load("windy-grid"), ql.Sarsa(alpha=0.5, epsilon=0.1), 100, steps=10_000)
    late = np.concatenate([run.lengths[np.cumsum(run.lengths) > 8000] for run in found])
    assert late.mean() == pytest.approx(23, abs=3)


def test_sarsa_keeps_off_the_edge_unless_epsilon_shrinks_to_0(cliff):
    def routes(agent, **budget):
        return [route_length(cliff, run.policy) for run in runs(cliff, agent, 9, **budget)]

    assert routes(ql.Sarsa(alpha=0.003, epsilon=0.1), steps=2_000_000) == [9] * 9
    assert routes(ql.Sarsa(alpha=0.02, epsilon=ql.PerVisit(1)), steps=200_000) == [7] * 9


def test_sarsa_converges_to_the_best_exploring_values(cliff):
    run = ql.train(cliff, ql.Sarsa(epsilon=0.1), steps=10_000_000)
    assert run.policy.values("A2")["up"] == pytest.approx(-9.39, abs=0.15)


def test_expected_sarsa_with_a_greedy_target_is_q_learning(cliff):
    settings = {"alpha": 1, "epsilon": 0.1}
    expected = ql.train(cliff, ql.ExpectedSarsa(target_epsilon=0, **settings), episodes=300)
    np.testing.assert_array_equal(
        expected.q, ql.train(cliff, ql.QLearning(**settings), episodes=300).q
    )
    assert route_length(cliff, expected.policy) == 7


def test_maximisation_bias(load):
    def share_going_left(double):
        agent = ql.QLearning(alpha=0.1, epsilon=0.1, double=double)
        return np.mean(
            [
                run.lengths == 2
                for run in runs(load("maximisation-bias"), agent, 1000, episodes=300)
            ],
            axis=0,
        )

    single, double = share_going_left(False), share_going_left(True)
    assert single.max() == pytest.approx(0.94, abs=0.03)
    assert single[-10:].mean() == pytest.approx(0.13, abs=0.025)
    assert double[-10:].mean() == pytest.approx(0.07, abs=0.02)


def test_the_largest_of_six_estimates_is_biased_and_the_double_estimate_is_not(load):
    coins, rng = load("six-coins"), np.random.default_rng(0)
    assert not ql.solve(coins).v.any()

    def estimate(double):
        learner = ql.Learner(
            coins, ql.QLearning(alpha=ql.PerVisit(1), double=double), int(rng.integers(2**32))
        )
        for action, pay in enumerate(rng.choice([-1.0, 1.0], 18)):
            learner.observe("B", action % 6, pay, "end", True)
        return learner.observe("A", "left", 0, "B", False).target

    largest = np.array([estimate(False) for _ in range(1500)])
    assert np.mean(np.isclose(largest, 1)) == pytest.approx(0.551, abs=0.04)
    assert np.mean(np.isclose(largest, 1 / 3)) == pytest.approx(0.433, abs=0.04)
    assert largest.mean() == pytest.approx(0.690, abs=0.03)
    assert np.mean([estimate(True) for _ in range(1500)]) == pytest.approx(0, abs=0.06)


@pytest.mark.parametrize(("updates", "episodes"), [(0, 25), (5, 5), (50, 3)])
def test_planning_shortens_learning_in_the_dyna_maze(load, updates, episodes):
    agent = ql.QLearning(alpha=0.1, epsilon=0.1, replay=ql.Dyna(updates))
    lengths = np.mean(
        [run.lengths for run in runs(load("dyna-maze"), agent, 100, episodes=50)], axis=0
    )
    assert 1 + np.argmax(lengths < 25) == pytest.approx(episodes, rel=0.25)
    assert ql.solve(load("dyna-maze")).value == pytest.approx(0.95**13)  # 14 moves
