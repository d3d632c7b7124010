"""A sweep against `train`, and its statistics against SciPy's."""

import csv
import dataclasses
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest
from scipy import stats

import qlearn as ql
from qlearn.engine.randomness import AGENT, WORLD, stream
from qlearn.engine.seeding import first_words
from qlearn.studies import running, slots, statistics, sweeping

PLAIN, SARSA = ql.QLearning(alpha=0.5, epsilon=0.1), ql.Sarsa(alpha=0.5, epsilon=0.1)


@pytest.fixture(scope="module")
def study(load):
    grid = {"alpha": [0.1, 0.5], "epsilon": [0.1, 0.2]}
    return ql.sweep(load("cliff"), [PLAIN, SARSA], grid=grid, seeds=20, episodes=60)


def assert_equals_train(study, episodes):
    for row, agent in enumerate(study.agents.values()):
        for column, seed in enumerate(study.seeds):
            run = ql.train(study.problem, agent, episodes=episodes, seed=seed)
            np.testing.assert_array_equal(study.returns[row, column], run.returns)
            np.testing.assert_array_equal(study.lengths[row, column], run.lengths)
            assert study.steps[row, column] == run.steps


def test_seeds_in_bulk_are_numpys():
    seeds = [
        0,
        1,
        2**32 - 1,
        2**32,
        2**62,
        *np.random.default_rng(0).integers(2**62, size=20).tolist(),
    ]
    expected = [[stream(seed, purpose).word[0] for purpose in (AGENT, WORLD)] for seed in seeds]
    np.testing.assert_array_equal(first_words(np.array(seeds)), expected)


@pytest.mark.parametrize(
    "agent",
    [
        PLAIN,
        ql.ExpectedSarsa(temperature=ql.PerVisit(0.3), double=True, replay=2, initial=1),
        ql.Sarsa(trace=0.5, replay=ql.Dyna(2)),
    ],
    ids=repr,
)
def test_each_run_is_trains_bit_for_bit(load, agent, monkeypatch):
    monkeypatch.setattr(slots, "_UPDATES_IN_A_BURST", 997)
    for name in ("Taxi-v4", "FrozenLake8x8-v1", "maximisation-bias"):
        seeds = [*range(34), 2**40]  # enough for several to share a slot
        assert_equals_train(ql.sweep(load(name), agent, seeds=seeds, episodes=40), 40)


def test_a_grid_crosses_agents_and_settings(study):
    assert study.names[1] == "Q-learning, alpha=0.1, epsilon=0.2"
    assert study.agents[study.names[6]] == SARSA
    assert study.returns.shape == (8, 20, 60)
    table = study.table()
    row = table.row(6 * 20 + 3, named=True)
    run = ql.train(study.problem, SARSA, episodes=60, seed=3)
    assert (row["alpha"], row["epsilon"], row["seed"], row["steps"]) == (0.5, 0.1, 3, run.steps)
    assert row["mean_return"] == run.returns.mean()
    assert row["final_return"] == run.returns[-6:].mean()


def test_a_budget_in_steps_gives_curves_by_step(cliff, monkeypatch):
    study = ql.sweep(cliff, PLAIN, seeds=5, steps=5000)
    runs = [ql.train(cliff, PLAIN, steps=5000, seed=seed) for seed in range(5)]
    ends = [run.lengths.cumsum() for run in runs]
    last = [run.returns[end > 4950].mean() for run, end in zip(runs, ends, strict=True)]
    assert study.curves().row(-1, named=True)["mean"] == pytest.approx(np.mean(last))
    assert study.final_return[0, 4] == runs[4].returns[ends[4] > 4500].mean()
    with pytest.raises(ql.QlearnError, match="budget in episodes"):
        study.returns  # noqa: B018

    monkeypatch.setattr(running, "_MOST_COPIED_PAIRS", 0)
    one_by_one = ql.sweep(cliff, PLAIN, seeds=5, steps=5000)
    assert one_by_one.table().equals(study.table())
    assert one_by_one.curves().equals(study.curves())


def test_steps_may_cut_a_budget_in_episodes_short(cliff):
    study = ql.sweep(cliff, PLAIN, seeds=1, steps=500, episodes=100)
    returns = ql.train(cliff, PLAIN, steps=500).returns
    np.testing.assert_array_equal(study.returns[0, 0], [*returns, *[np.nan] * (100 - len(returns))])


def test_a_problem_without_an_end_is_scored_by_the_step():
    problem = ql.MDP.from_arrays(np.ones((1, 2, 1)), [[2, 2]], gamma=0.9)
    study = ql.sweep(problem, PLAIN, seeds=3, steps=100)
    assert study.summary()["mean"][0] == 2
    with pytest.raises(ql.QlearnError, match="No episode ended"):
        study.plot()


def test_an_endless_episode_stops_its_run(monkeypatch):
    monkeypatch.setattr(slots, "LONGEST_COMPILED_EPISODE", 5000)

    def outcomes(state, action):
        return (
            [(1, "trap", -1, False)]
            if state == "trap"
            else [(0.5, "trap", 0, False), (0.5, 0, 0, True)]
        )

    problem = ql.MDP.from_function(0, 1, outcomes, gamma=0.9)
    with pytest.warns(ql.QlearnWarning, match="would not end"):
        study = ql.sweep(problem, PLAIN, seeds=20, episodes=1)
    endless = study.stopped[0] == "endless"
    assert 0 < endless.sum() < 20
    np.testing.assert_array_equal(study.steps[0], np.where(endless, 5000, 1))


@pytest.mark.parametrize("batched", [True, False])
def test_a_diverging_run_is_recorded_and_spoils_no_other(batched, monkeypatch):
    def outcomes(state, action):
        return [(0.02, 0, 1.5e308, False), (0.98, 0, 0.0, False)]

    monkeypatch.setattr(running, "_MOST_COPIED_PAIRS", int(batched))
    problem = ql.MDP.from_function(0, 1, outcomes, gamma=0.99, max_steps=10)
    agent = ql.QLearning(alpha=1, epsilon=0)
    with pytest.warns(ql.QlearnWarning, match="of 40 runs diverged"):
        study = ql.sweep(problem, agent, seeds=40, episodes=8)
    assert set(study.stopped[0]) == {"budget", "diverged"}
    for seed, stopped in enumerate(study.stopped[0]):
        if stopped == "diverged":
            assert np.isnan(study.mean_return[0, seed])
            with pytest.raises(ql.DivergenceError):
                ql.train(problem, agent, episodes=8, seed=seed)
        else:
            returns = ql.train(problem, agent, episodes=8, seed=seed).returns
            np.testing.assert_array_equal(study.returns[0, seed], returns)
    assert "Diverged" in repr(study)


def test_bands_and_comparisons_are_students(study):
    last = study.curves().filter(agent=study.names[0]).row(-1, named=True)
    expected = stats.ttest_1samp(study.returns[0, :, -1], 0).confidence_interval()
    assert (last["low"], last["high"]) == pytest.approx(expected)

    clear = study.compare(study.names[2], 0)
    paired = stats.ttest_rel(study.mean_return[2], study.mean_return[0])
    assert clear.interval == pytest.approx(paired.confidence_interval())
    assert clear.verdict == f"{study.names[2]} is better"


def test_agents_that_differ_only_by_chance_seldom_seem_to_differ(load):
    coins = load("six-coins")  # every policy is worth 0
    agents = [PLAIN, dataclasses.replace(PLAIN, epsilon=0.9)]
    found = [
        ql.sweep(coins, agents, seeds=range(n, n + 6), episodes=50).compare(0, 1)
        for n in range(0, 360, 6)
    ]
    assert sum(comparison.significant for comparison in found) <= 8
    assert "only noise" in repr(next(x for x in found if not x.significant))


def test_a_point_that_few_runs_reach_has_no_band(cliff):
    study = ql.sweep(cliff, [PLAIN, SARSA], seeds=10, steps=2000)
    assert study.plot().get_ylim()[1] < 500 < study.curves()["high"].max()
    assert study.compare(*np.arange(2)).second == study.names[1]


def test_the_best_is_scored_on_fresh_seeds(load):
    coins, grid = load("six-coins"), {"epsilon": np.linspace(0.1, 1, 30)}
    study = ql.sweep(coins, PLAIN, grid=grid, seeds=3, episodes=20)
    best = study.best(seeds=300)
    assert best.selection_score == study.mean_return.mean(axis=1).max() > 0.05
    assert best.interval[0] < 0 < best.interval[1] < 0.05
    again = ql.sweep(coins, best.agent, seeds=range(3, 303), episodes=20)
    assert best.score == pytest.approx(again.mean_return.mean())


def test_sensitivity_averages_over_the_other_settings(study):
    found = study.sensitivity("epsilon").filter(agent="Sarsa", epsilon=0.2)
    assert found["mean"].item() == pytest.approx(study.returns[[5, 7]].mean())
    with pytest.raises(ql.QlearnError, match=r"does not vary 'trace'.*alpha, epsilon"):
        study.sensitivity("trace")


def test_distance_from_the_optimum_is_exact(load):
    lake = load("FrozenLake-v1")
    study = ql.sweep(lake, PLAIN, seeds=3, episodes=400, checkpoints=2)
    assert_equals_train(study, 400)
    runs = [ql.train(lake, PLAIN, episodes=200, seed=seed) for seed in range(3)]
    values = [ql.evaluate(lake, run.policy).value for run in runs]
    assert study.values[0, :, 0].tolist() == values
    assert study.distance()["median"][0] == pytest.approx(ql.solve(lake).value - np.median(values))
    retraced = ql.sweep(lake, PLAIN, seeds=3, episodes=400).distance()
    assert retraced.filter(pl.col("episode") % 200 == 0).equals(study.distance())


def test_the_medians_interval_is_the_sign_tests():
    samples = np.random.default_rng(0).exponential(size=(25, 1))
    samples[:3] = np.inf
    band = statistics.median_band(samples)
    expected = stats.quantile_test(samples[:, 0]).confidence_interval()
    assert (band["low"], band["median"], band["high"]) == (
        expected.low,
        np.median(samples),
        expected.high,
    )


def test_summaries_give_the_same_figures_whatever_the_workers(cliff, monkeypatch):
    settings = {"seeds": 100, "episodes": 30}
    full = ql.sweep(cliff, PLAIN, **settings)
    monkeypatch.setattr(sweeping, "MOST_CURVE_BYTES", 1000)
    one, many = (ql.sweep(cliff, PLAIN, workers=n, **settings) for n in (1, 5))
    assert not one.has_episodes
    assert one.curves().equals(many.curves())
    assert one.table().equals(full.table())
    columns = ["mean", "low", "high", "runs"]
    np.testing.assert_allclose(one.curves("lengths")[columns], full.curves("lengths")[columns])


def test_tables_are_saved_with_names_as_text(cliff, tmp_path):
    study = ql.sweep(cliff, {"=1+1": PLAIN, "007": SARSA}, seeds=2, episodes=5)
    study.save(tmp_path / "runs.csv")
    study.save(tmp_path / "curves.parquet", "curves")
    rows = list(csv.DictReader((tmp_path / "runs.csv").read_text().splitlines()))
    assert [row["agent"] for row in rows] == ["'=1+1", "'=1+1", "007", "007"]
    assert [float(row["mean_return"]) for row in rows] == study.mean_return.ravel().tolist()
    assert pl.read_parquet(tmp_path / "curves.parquet").equals(study.curves())
    with pytest.raises(ql.QlearnError, match=r"\.csv or \.parquet"):
        study.save(tmp_path / "runs.xlsx")


def test_agents_that_look_alike_get_distinct_names(cliff):
    study = ql.sweep(
        cliff, [PLAIN, PLAIN, dataclasses.replace(PLAIN, initial=1)], seeds=1, episodes=1
    )
    assert study.names == ["Q-learning #1", "Q-learning #2", "Q-learning, initial=1"]
    assert "cannot be told" in repr(study)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"episodes": None}, "needs steps or episodes"),
        ({"seeds": 0}, "seeds must be"),
        ({"seeds": []}, "number of seeds"),
        ({"seeds": range(0)}, "number of seeds"),
        ({"seeds": [1, 1]}, "given twice"),
        ({"seeds": [-1]}, "A seed must be"),
        ({"agents": []}, "at least one agent"),
        ({"agents": [ql.Sarsa]}, r"Call it: ql.Sarsa\(\)"),
        ({"agents": ql.QLearning(initial=np.zeros((2, 2)))}, "states × actions"),
        ({"grid": {"alpah": [0.1]}}, "Did you mean 'alpha'"),
        ({"grid": {"alpha": 0.1}}, "list of values for alpha"),
        ({"grid": {"alpha": [2]}}, "alpha must be"),
        ({"checkpoints": 11}, "at most 10"),
        ({"keep": "all"}, "'curves' or 'summaries'"),
        ({"executor": 4}, "Executor or a Dask client"),
        ({"workers": 2, "executor": ThreadPoolExecutor()}, "not both"),
        ({"seeds": 10**6, "episodes": 10**4, "keep": "curves"}, "would need 149"),
    ],
)
def test_bad_input_is_named(cliff, change, message):
    with pytest.raises(ql.QlearnError, match=message):
        ql.sweep(cliff, **{"agents": PLAIN, "seeds": 2, "episodes": 10} | change)
