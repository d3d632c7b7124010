import random

import naive
import numpy as np
import pytest

import qlearn as ql


@pytest.mark.parametrize("gamma", [0.8, 1])
@pytest.mark.parametrize("epsilon", [0, 0.3])
def test_exact_values_match_the_linear_equations(gamma, epsilon):
    for seed in range(6):
        arrays = naive.random_arrays(seed, states=7, gamma=gamma)
        choices = arrays.legal.argmax(axis=1)
        result = ql.evaluate(arrays.problem(), choices.__getitem__, epsilon=epsilon)
        v = arrays.policy_value(arrays.shares(choices, epsilon))
        np.testing.assert_allclose(result.v, v, atol=1e-9)
        np.testing.assert_allclose(result.q, arrays.backup(v), atol=1e-9)
        assert result.exact
        assert result.interval == pytest.approx((v[:-1].mean(),) * 2)


def test_the_value_has_no_time_limit_and_the_score_no_discount():
    loop = ql.MDP.from_arrays(np.ones((1, 1, 1)), [[1]], gamma=0.9, max_steps=3)
    for exact in (True, False):
        result = ql.evaluate(loop, lambda s: 0, exact=exact, episodes=3)
        assert (result.value, result.score) == pytest.approx((10, 3), rel=1e-5)
        assert ql.evaluate(
            loop, lambda s: 0, horizon=2, exact=exact, episodes=3
        ).value == pytest.approx(1.9)


def test_a_policy_that_never_ends_gets_its_true_value(cliff, load):
    assert ql.evaluate(cliff, lambda s: "up").value == -np.inf
    idle = ql.evaluate(load("FrozenLake-v1", gamma=1), lambda s: 3)
    assert (idle.value, idle.end_chance) == (0, 0)
    stuck = ql.Simulator(lambda rng: 0, lambda s, a, rng: (0, -1, False), 1, gamma=1, compile=False)
    assert ql.evaluate(stuck, lambda s: 0, episodes=1).value == -np.inf


def test_a_cycle_is_judged_by_its_mean_reward():
    def value(second):
        swap = np.array([[[0.0, 1]], [[1, 0]]])
        return ql.evaluate(ql.MDP.from_arrays(swap, [[1], [second]], gamma=1), lambda s: 0).value

    assert (value(-0.5), value(-2)) == (np.inf, -np.inf)
    with pytest.raises(ql.DivergenceError, match="undefined"):
        value(-1)


def test_sampled_intervals_hold_the_truth(load):
    lake = load("FrozenLake-v1")
    policy = ql.solve(lake).policy
    truth = ql.evaluate(lake, policy, epsilon=0.1)
    samples = [
        ql.evaluate(lake, policy, epsilon=0.1, exact=False, episodes=200, seed=s)
        for s in range(200)
    ]
    assert 180 <= sum(s.interval[0] <= truth.value <= s.interval[1] for s in samples) < 200
    assert np.mean([s.score for s in samples]) == pytest.approx(truth.score, abs=0.01)


def test_an_environment_is_sampled_past_its_time_limit(load):
    lake = load("FrozenLake-v1", max_steps=10)
    policy = ql.solve(lake).policy
    truth, sample = (
        ql.evaluate(lake, policy),
        ql.evaluate(ql.load("FrozenLake-v1", model=False, max_steps=10), policy, episodes=1000),
    )
    assert not sample.exact
    assert (sample.value, sample.score) == pytest.approx((truth.value, truth.score), abs=0.04)


def test_a_baseline_meets_the_same_luck():
    noisy = ql.Simulator(
        lambda rng: 0,
        lambda s, a, rng: (0, a + 100 * rng.normal(), True),
        2,
        gamma=1,
        compile=False,
    )
    result = ql.evaluate(noisy, lambda s: 1, baseline=lambda s: 0, episodes=50)
    assert result.gain == pytest.approx(1)
    assert 0.9 < result.gain_interval[0] < 1 < result.gain_interval[1] < 1.1
    assert result.interval[1] - result.interval[0] > 20


def test_a_rule_need_only_cover_the_states_it_reaches(cliff):
    route = {"A1": "up", "F2": "down"} | {f"{column}2": "right" for column in "ABCDE"}
    result = ql.evaluate(cliff, route.__getitem__, baseline=ql.solve(cliff, epsilon=0.1).policy)
    assert (result.value, result.gain) == (-7, 2)
    assert np.isnan(result.v[cliff.states.index("A4")])
    with pytest.raises(KeyError):
        ql.evaluate(cliff, route.__getitem__, epsilon=0.1)


def test_bad_policies_are_refused(cliff, load):
    for problem, policy, message in (
        (cliff, lambda s: "jump", "chose 'jump'"),
        (load("grid-4x3"), lambda s: "north", r"in state \(4, [23]\)"),
        (cliff, lambda s, rng=random.Random(0): rng.choice(cliff.actions), "different actions"),  # noqa: B008
        (cliff, ql.solve(load("cliff-4x12")).policy, "another problem"),
        (cliff, ql.solve(cliff), "Pass its .policy"),
    ):
        with pytest.raises(ql.QlearnError, match=message):
            ql.evaluate(problem, policy)


def seats(**options):
    """Twenty seats, sold at a high price now and then or at a low one often."""

    def outcomes(left, price):
        chance = {150: 0.2, 80: 0.6}[price]
        return [(chance, left - 1, price, left == 1), (1 - chance, left, 0, False)]

    return ql.MDP.from_function(20, lambda left: [80, 150], outcomes, **options)


def words(result):
    return " ".join(repr(result).split())


def test_reports_say_that_a_time_limit_is_no_horizon():
    problem = seats(gamma=1, max_steps=50)
    solution = ql.solve(problem)
    within = ql.evaluate(problem, solution.policy, horizon=50)
    assert (solution.value, within.value) == pytest.approx((3000, 1500), rel=1e-3)
    sampled = ql.evaluate(problem, solution.policy, exact=False, episodes=500)
    run = ql.train(problem, ql.QLearning(initial=solution.policy), steps=1)
    for result in (solution, ql.evaluate(problem, solution.policy), sampled, run):
        assert "max_steps is no horizon" in words(result)
        assert "horizon=50" in words(result)
    assert f"is worth {within.value:,.5g}" in words(solution)
    for result in (within, ql.solve(problem, horizon=50)):
        assert "no horizon" not in words(result)


def test_reports_pass_over_a_time_limit_that_does_not_matter(load):
    for problem in (load("Taxi-v4"), seats(gamma=1, max_steps=500), seats(gamma=0.5, max_steps=50)):
        solution = ql.solve(problem)
        sampled = ql.evaluate(problem, solution.policy, exact=False, episodes=200)
        for result in (solution, ql.evaluate(problem, solution.policy), sampled):
            assert "horizon" not in words(result)


def test_an_endless_model_has_no_score_to_report():
    result = ql.evaluate(ql.MDP.from_arrays(np.ones((1, 1, 1)), [[-1]], gamma=0.9), [0])
    assert "inf" not in words(result)
    assert "no ending" in words(result)
