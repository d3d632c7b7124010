import itertools
import math
import pickle
import random

import gymnasium
import numba
import numpy as np
import pytest
from hard_samples import CASES, RARE_MEAN, always, interval_of
from scipy import stats

import qlearn as ql
from qlearn.planning.evaluating import sample
from qlearn.planning.intervals import Tail, margin, tail_index
from qlearn.planning.sampled import Plan, SampledValues


def sim(step, gamma=0.9, **options):
    return ql.Simulator(lambda rng: 0, step, 2, gamma=gamma, **{"compile": False} | options)


def words(result):
    return " ".join(repr(result).split())


def interval(values):
    deviations = values - values.mean()
    below, above = (margin(s * deviations, Tail(0, tail_index(s * values))) for s in (-1, 1))
    return values.mean() - below, values.mean() + above


@pytest.mark.parametrize("successes", [1, 3, 20, 500])
def test_on_successes_and_failures_the_interval_is_clopper_and_pearsons(successes):
    exact = stats.binomtest(successes, 1000).proportion_ci()
    assert interval((np.arange(1000) < successes) * 1.0) == pytest.approx(
        tuple(exact), rel=0.02, abs=1e-5
    )


def test_on_a_large_normal_sample_the_interval_is_students():
    values = np.random.default_rng(0).normal(size=5000)
    students = stats.ttest_1samp(values, 0).confidence_interval()
    assert interval(values) == pytest.approx(tuple(students), abs=0.05 * np.ptp(students))


@pytest.mark.parametrize(
    ("draw", "mean", "widest"),
    [
        (lambda rng: rng.normal(size=10), 0, 1.5),
        (lambda rng: rng.exponential(size=30), 1, 1.5),
        (lambda rng: rng.lognormal(size=300), math.exp(0.5), 1.5),
        (lambda rng: rng.normal(size=2000) - 5000 * (rng.random(2000) < 0.003), -15, 1.5),
        (lambda rng: rng.standard_t(1.5, 2000), 0, 4),
        (lambda rng: 1 + rng.pareto(1.1, 2000), 11, math.inf),
        (lambda rng: 1.8 ** rng.geometric(0.5, 3000), 9, math.inf),
    ],
    ids=["few", "exponential", "lognormal", "rare loss", "two heavy tails", "Pareto", "lattice"],
)
def test_intervals_hold_on_skewed_samples_without_being_wide(draw, mean, widest):
    rng = np.random.default_rng(0)
    samples = [draw(rng) for _ in range(200)]
    low, high = np.transpose(list(map(interval, samples)))
    assert np.mean((low <= mean) & (mean <= high)) >= 0.9
    oracle = np.ptp(np.quantile(np.mean(samples, axis=1), [0.025, 0.975]))
    assert np.median(high - low) <= widest * oracle


@pytest.mark.parametrize(
    "name",
    [
        "Endless, −5,000 once in 10,000",
        "The same with max_steps=50",
        "Ruin once in 10,000",
        "A gain with −10⁵ once in 10⁵",
        "Endless, Pareto(1.1)",
        "γ = 1, episodes of 50,000 steps",
    ],
)
def test_intervals_hold_on_hard_simulators_within_pythons_budget(name):
    """Compiled, to be quick."""
    case, covered = CASES[name], []
    problem, baseline = case.problem(True), always(0) if "gain" in case.truths else None
    for seed in range(100):
        result = sample(problem, always(1), baseline, Plan(0.0, None, None, seed, 500_000))
        ends = {figure: interval_of(result, figure) for figure in case.truths}
        covered.append([low <= case.truths[x] <= high for x, (low, high) in ends.items()])
    assert np.mean(covered, axis=0).min() >= 0.9


def test_an_endless_simulator_is_reported_by_its_reward_per_step():
    case = CASES["Endless, −5,000 once in 10,000"]
    result = case.evaluate(case.problem(True))
    low, high = result.reward_per_step_interval
    assert low < RARE_MEAN < high < low + 0.15
    assert result.interval[0] < 100 * RARE_MEAN < result.interval[1] < result.interval[0] + 20
    assert f"{result.reward_per_step:.5g} a step" in words(result)
    assert "rarer than 1 in 8,300,000 steps" in words(result)
    assert "inf" not in words(result)


def test_the_long_run_leaves_out_the_start_and_the_value_what_comes_late():
    def step(day, action, rng):
        return day + 1, rng.normal() + (10.0 if day < 500 else 1.0), False

    def worsening(day, action, rng):
        return day + 1, rng.normal() - day, False

    result = ql.evaluate(sim(step), lambda day: 0, episodes=20)
    assert result.reward_per_step_interval == pytest.approx((1, 1), abs=0.02)
    assert ql.evaluate(sim(worsening), lambda day: 0, episodes=50).interval == pytest.approx(
        (-90, -90), abs=2
    )


def test_over_episodes_the_reward_per_step_is_their_total_over_their_length():
    problem = sim(lambda s, a, rng: (0, 2.0, False) if rng.random() < 0.8 else (0, -3.0, True))
    low, high = ql.evaluate(problem, [0], episodes=2000).reward_per_step_interval
    assert 0.9 < low < 1 < high < 1.1


def test_sampling_stops_at_one_per_cent_but_not_before_a_rare_loss_would_show():
    calls = itertools.count()

    def step(state, action, rng):
        return 0, 1 + 0.01 * rng.normal() + 0 * next(calls), rng.random() < 0.001

    result = ql.evaluate(sim(step, 0.5, max_steps=20), [0])
    assert 100_000 <= next(calls) < 250_000
    assert result.interval == pytest.approx((2, 2), rel=0.01)


def test_a_heavy_tail_and_a_rare_outcome_are_stated():
    heavy, rare = CASES["One step, Pareto(1.1)"], CASES["One step, −5,000 once in 10,000"]
    result = heavy.evaluate(heavy.problem(True), episodes=5000)
    assert result.interval[1] == math.inf
    assert "too heavy for an interval" in words(result)
    assert "too rare to measure" in words(rare.evaluate(rare.problem(True), episodes=40_000))
    plain = CASES["Normal rewards"]
    assert [name for name, _ in plain.evaluate(plain.problem(True)).caveats()] == ["Unseen"]


def test_a_cut_off_estimate_is_a_bound():
    result = ql.evaluate(
        sim(lambda s, a, rng: (0, 1.0, rng.random() < 1e-9), 1, compile=True), always(0)
    )
    assert 90_000 < result.interval[0] <= result.value == result.score == 100_000
    assert result.interval[1] == math.inf
    assert "Value at least" in words(result)


def test_a_discount_too_slow_to_follow_leaves_its_rest_in_the_interval():
    problem = sim(lambda s, a, rng: (0, rng.random(), False), 1 - 1e-6, compile=True)
    low, high = ql.evaluate(problem, always(0), episodes=5).interval
    assert 40_000 < low < 500_000 < high < 1_000_000


class Cycle(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Discrete(2)

    def __init__(self, chance=None, limit=None):
        self.chance, self.limit = chance, limit

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.day = 0
        return 0, {}

    def step(self, action):
        self.day += 1
        lost = self.chance is not None and self.np_random.random() < self.chance
        return 0, 1.0 - lost, self.day == 5, self.day == self.limit, {}


def test_an_environments_own_cut_off_leaves_its_rest_in_the_interval():
    result = ql.evaluate(ql.load(Cycle(limit=2), gamma=0.5), [0, 0])
    assert (result.value, *result.interval) == (1.5, 1.5, 2)


def test_a_deterministic_problem_stops_early():
    def step(state, action, rng):
        return state + 1, 1.0, state == 4

    for problem in (sim(step, 1), sim(step, 1, compile=True), ql.load(Cycle(), gamma=1)):
        result = ql.evaluate(problem, lambda state: 0)
        assert result.interval == (5, 5)
        assert result.episodes < 20_000
        assert "every episode alike" in words(result)


def test_a_deterministic_cycle_has_its_true_figures():
    problem = sim(lambda s, a, rng: ((s + 1) % 3, float(s == 0), False), compile=True)
    result = ql.evaluate(problem, lambda state: 0)
    assert result.reward_per_step == 1 / 3
    assert result.interval[0] <= 1 / (1 - 0.9**3) <= result.interval[1]
    assert "inf" not in words(result)


OWN = np.random.default_rng(0)


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng: rng.random(),
        lambda rng: random.random(),
        lambda rng: OWN.random(),
        lambda rng: np.random.default_rng().random(),
    ],
    ids=["rng", "global", "its own", "unseeded"],
)
@pytest.mark.filterwarnings("ignore:This problem draws from random")
def test_a_random_problem_never_gets_an_interval_of_no_width(draw):
    problem = sim(lambda s, a, rng: (0, -1e7 if draw(rng) < 1e-12 else 2.0 + a, True))
    result = ql.evaluate(problem, [1], baseline=[0], episodes=300)
    assert result.interval[0] < 3 < result.interval[1]
    assert result.gain_interval[0] < 1 < result.gain_interval[1]
    assert "1 in 100 steps" in words(result)
    assert "though random numbers were drawn" in words(result)


def test_nor_does_a_random_environment_or_policy():
    steady = sim(lambda s, a, rng: (0, 5.0 - a, True))
    for problem, policy, epsilon in (
        (ql.load(Cycle(1e-12), gamma=1), [0, 0], 0),
        (steady, lambda s: {0: 1 - 1e-12, 1: 1e-12}, 0),
        (steady, lambda s: int(OWN.random() < 1e-12), 0),
        (steady, [0], 1e-12),
    ):
        low, high = ql.evaluate(problem, policy, epsilon=epsilon, episodes=50).interval
        assert low < 5 < high


def test_sampling_stops_before_it_meets_too_many_states():
    def step(state, action, rng):
        return rng.integers(1, 10**9), rng.normal(), rng.random() < 0.1

    assert ql.evaluate(sim(step, max_states=50_000, compile=True), always(0)).episodes > 1000


def test_episodes_that_never_end_do_not_starve_the_value():
    def step(state, action, rng):
        return state or 1 + int(rng.random() < 0.2), -1.0, state == 1

    result = ql.evaluate(sim(step, compile=True), always(0))
    assert result.interval == pytest.approx((-0.8 * 1.9 - 0.2 * 10,) * 2, rel=0.015)
    assert result.score_interval[0] == -math.inf
    assert "had not ended" in words(result)


def test_a_baseline_that_never_ends_bounds_the_gain():
    problem = sim(lambda s, a, rng: (0, -rng.random(), a == 1), 1, compile=True)
    result = ql.evaluate(problem, always(1), baseline=always(0))
    assert result.gain == pytest.approx(result.value - result.baseline_value)
    assert 45_000 < result.gain_interval[0] < result.gain_interval[1] == math.inf


def test_a_result_can_be_pickled(load):
    lake = load("FrozenLake-v1")
    result = ql.evaluate(lake, [1] * 16, exact=False, episodes=20)
    assert repr(pickle.loads(pickle.dumps(result))) == repr(result)


def test_a_seed_gives_one_result_and_a_trial_the_same_episodes():
    case = CASES["Normal rewards"]
    problem = case.problem(True)
    assert repr(case.evaluate(problem, seed=3)) == repr(case.evaluate(problem, seed=3))
    trial = SampledValues(problem, always(1), Plan(0.0, 50, None, 3, 5000, False)).values
    assert case.evaluate(problem, seed=3, horizon=50, episodes=len(trial)).value == trial.mean()


class Backtest(gymnasium.Env):
    """Each episode takes the next row of a history, or draws from a generator of its own."""

    observation_space, action_space = gymnasium.spaces.Discrete(1), gymnasium.spaces.Discrete(1)

    def __init__(self):
        self.row = 0

    def reset(self, *, seed=None, options=None):
        self.row += 1
        self.loses = self.row % 100 == 0
        return 0, {}

    def step(self, action):
        return 0, -199.0 if self.loses else 1.0, True, False, {}


class LocalGenerator(Backtest):
    def reset(self, *, seed=None, options=None):
        self.loses = np.random.default_rng(seed).random() < 1e-12
        return 0, {}


@pytest.mark.parametrize("episodes", [None, 1000])
def test_episodes_that_begin_alike_do_not_make_a_problem_deterministic(episodes):
    result = ql.evaluate(ql.load(Backtest()), [0], episodes=episodes)
    assert result.interval[0] < -1 < result.interval[1] < 1


def test_a_generator_that_is_made_and_dropped_is_noticed():
    low, high = ql.evaluate(ql.load(LocalGenerator()), [0], episodes=50).interval
    assert low < 1 < high


def test_a_jitted_helper_may_draw():
    coin = numba.njit(lambda: np.random.random() < 0.5)  # noqa: NPY002
    problem = sim(lambda s, a, rng: (0, 1.0 * coin(), True))
    assert ql.evaluate(problem, [0], episodes=2000).value == pytest.approx(0.5, abs=0.06)


@pytest.mark.parametrize("noise", [0, 0.3])
def test_a_rate_that_keeps_falling_is_only_bounded(noise):
    def age(state, action, rng):
        return state + (rng.random() >= noise if noise else 1), -0.1 * state, False

    result = ql.evaluate(sim(age, gamma=0.9), lambda state: 0)
    assert result.reward_per_step_interval[0] == -math.inf
    assert "still falling" in words(result)


def test_the_rate_allows_for_starts_that_differ_for_good():
    def regimes(state, action, rng):
        return state, -20.0 if state else 1.0, False

    problem = ql.Simulator(
        lambda rng: int(rng.random() < 0.1), regimes, 1, gamma=0.9, compile=False
    )
    found = [ql.evaluate(problem, [0, 0], seed=n).reward_per_step_interval for n in range(4)]
    assert all(low < -1.1 < high for low, high in found)


@pytest.mark.parametrize(("growth", "bounded"), [(1.001, False), (1.009, True)])
def test_rewards_that_keep_pace_with_the_discount(growth, bounded):
    problem = sim(lambda s, a, rng: (s + 1, growth**s, False), gamma=0.99, max_steps=100)
    low, high = ql.evaluate(problem, lambda state: 0).interval
    assert low <= 1 / (1 - 0.99 * growth) <= high
    assert (high == math.inf) == bounded
