"""`train` with no agent and no budget, and the report on any run."""

import naive
import numpy as np
import pytest

import qlearn as ql


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("Taxi-v4", {}),
        ("Taxi-v4", {"is_rainy": True}),
        ("FrozenLake-v1", {}),
        ("FrozenLake8x8-v1", {}),
        ("CliffWalking-v1", {}),
        ("CliffWalking-v1", {"is_slippery": True}),
    ],
)
def test_within_one_percent_for_19_seeds_in_20(load, name, options):
    problem = load(name, **options)
    best = ql.solve(problem).value
    runs = (ql.train(problem, seed=seed) for seed in range(20))
    assert sum(run.settled and best - run.value <= 0.01 * abs(best) for run in runs) >= 19


@pytest.mark.parametrize(
    ("gamma", "scale", "shift"), [(0.5, 1e-9, 0), (0.999, 1e6, 0), (0.9, 1, -1000), (1, 1, 0)]
)
def test_any_sign_scale_and_discount(gamma, scale, shift):
    arrays = naive.random_arrays(5, states=30, gamma=gamma, ends=gamma == 1)
    problem = arrays._replace(R=scale * arrays.R + shift).problem(
        reward_noise=np.full((30, 3), scale)
    )
    best = ql.solve(problem, tolerance=1)
    at_random = ql.evaluate(problem, best.policy, epsilon=1).value
    assert best.value - ql.train(problem).value <= 0.01 * (best.value - at_random)


def test_a_reward_behind_a_long_combination_is_found():
    def outcomes(place, digit):
        right = digit == place % 3
        yield 1, (place + 1) % 30 * right, 10 * (place == 29) if right else 0.001, False

    run = ql.train(ql.MDP.from_function(0, 3, outcomes, gamma=0.99))
    assert run.value == pytest.approx(run.optimal_value)


def test_undiscounted_loops_do_not_trap_the_policy(load):
    assert ql.train(load("FrozenLake-v1", gamma=1)).value == pytest.approx(14 / 17, rel=0.01)


def test_a_certain_problem_stops_early_even_if_no_choice_matters():
    assert ql.train(ql.MDP.from_arrays(np.ones((1, 2, 1)), [[0, 0]], gamma=0.9)).steps < 5_000_000


def test_learning_reads_nothing_but_the_samples(load):
    lake = load("FrozenLake-v1")
    expected, blind = ql.train(lake), lake.replace()
    blind.transitions = blind.rewards = blind.start = None
    np.testing.assert_array_equal(ql.train(blind).q, expected.q)


@pytest.mark.parametrize(
    "agent", [ql.QLearning(), ql.QLearning(alpha=0.5, epsilon=0.1), ql.ExpectedSarsa()], ids=repr
)
def test_a_given_agent_stops_by_itself_too(load, agent):
    run = ql.train(load("grid-4x3" if agent.alpha is None else "cliff"), agent)
    assert run.stopped == "settled"
    assert run.value == pytest.approx(run.optimal_value, rel=0.01)


def test_an_environment_is_learned_in_few_steps(load):
    run = ql.train(ql.load("Taxi-v4", model=False))
    assert run.agent.replay.updates > 0
    # Tuned Q-learning needs 23,000 (see benchmarks/defaults.py). The last 10,000 only confirm.
    assert run.steps - 10_000 < 23_000 / 5
    assert run.optimal_value is None
    assert ql.evaluate(load("Taxi-v4"), run.policy).value == pytest.approx(6.327, rel=0.01)


def report(*arguments, **settings):
    return " ".join(str(ql.train(*arguments, **settings)).split())


def test_the_report_tells_right_from_wrong(cliff):
    good = report(cliff, ql.QLearning(alpha=0.5, epsilon=0.1), episodes=3000)
    for part in (
        "Value -7, exact",
        "the policy is optimal",
        "Score -7",
        "100% of the 76 pairs",
        "Settled yes",
        "→ → → → → ↓ ↑ C C C C G",
    ):
        assert part in good
    bad = report(cliff, ql.QLearning(alpha=0.01), steps=400)
    for part in ("Value -inf", "falls short", "Never ends", "Settled no"):
        assert part in bad


@pytest.mark.parametrize(
    ("agent", "missed"),
    [
        (ql.QLearning(), None),
        (ql.Sarsa(), None),
        (ql.QLearning(epsilon=0.1), None),
        (ql.QLearning(alpha=0.1), "do not shrink"),
        (ql.QLearning(alpha=ql.PerVisit(1.5)), "too fast"),
        (ql.QLearning(alpha=ql.Decay(1, 0, steps=9)), "too fast"),
        (ql.QLearning(alpha=ql.PerVisit(0.5)), "too slowly"),
        (ql.QLearning(epsilon=0), "keep exploring"),
        (ql.QLearning(epsilon=ql.Decay(1, 0, steps=9)), "keep exploring"),
        (ql.Sarsa(epsilon=0.1), "does not fade"),
    ],
)
def test_the_report_names_the_missed_condition(load, agent, missed):
    assert (missed or "meet the conditions") in report(load("grid-4x3"), agent, steps=100)
