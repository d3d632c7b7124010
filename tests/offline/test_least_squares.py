"""`fit` with features."""

import numpy as np
import polars as pl
import pytest

import qlearn as ql


@pytest.fixture(scope="module")
def chain(load):
    return load("chain-walk", max_steps=25)


def powers(state, action):
    return np.kron([action == "left", action == "right"], [1, state, state**2])


def test_lstd_solves_the_papers_equations():
    rng = np.random.default_rng(0)
    state, following = rng.uniform(1, 4, (2, 300))
    action, reward, ended = (
        rng.choice(["left", "right"], 300),
        rng.normal(size=300),
        rng.random(300) < 0.2,
    )
    log = {
        "state": state,
        "action": action,
        "reward": reward,
        "next_state": following,
        "terminated": ended,
    }

    def policy(x):
        return "left" if x > 2 else "right"

    here = np.array(list(map(powers, state, action)))
    ahead = np.array([powers(x, policy(x)) for x in following]) * ~ended[:, None]
    weights = np.linalg.solve(here.T @ (here - 0.9 * ahead), here.T @ reward)
    for features in ql.Polynomial(2), ql.Features(powers, 6), ql.Polynomial(2) + ql.Polynomial(1):
        fit = ql.fit(log, gamma=0.9, features=features, method="lstd", policy=policy, ridge=1e-7)
        assert fit.policy.values(2.5)["left"] == pytest.approx(
            powers(2.5, "left") @ weights, abs=1e-5
        )


@pytest.mark.parametrize("method", ["lspi", "fqi"])
def test_one_hot_features_find_the_exact_values(load, method):
    grid = load("grid-4x3", max_steps=50)
    log, exact = ql.record(grid, steps=60_000), ql.solve(grid).policy
    fit = ql.fit(
        log, gamma=0.9, features=ql.OneHot(), method=method, legal=lambda s, a: a in exact.values(s)
    )
    assert fit.converged
    assert ql.evaluate(grid, fit.policy).value == pytest.approx(ql.solve(grid).value, abs=0.01)
    assert fit.interval[0] < ql.evaluate(grid, fit.policy).value < fit.interval[1]


@pytest.mark.parametrize(
    ("states", "degree", "rows", "expected"),
    [(4, 2, 500, "rrll"), (20, 4, 5000, "l" * 10 + "r" * 10)],
)
def test_the_published_chain_walks(load, states, degree, rows, expected):
    log = ql.record(load("chain-walk", states=states, max_steps=1), steps=rows)
    policy = ql.fit(log, gamma=0.9, features=ql.Polynomial(degree)).policy
    assert "".join(policy.act(state)[0] for state in range(1, states + 1)) == expected


def test_the_published_pendulum(load):
    pendulum = load("pendulum")
    policies = (
        ql.fit(
            ql.record(pendulum, episodes=1000, seed=s), gamma=0.95, features=pendulum.features
        ).policy
        for s in range(5)
    )
    assert np.mean([ql.evaluate(pendulum, x, episodes=20).score for x in policies]) > -0.1


def test_mountain_car_from_random_transitions(load):
    car = load("mountain-car", max_steps=1000)

    def anywhere(rng):
        return rng.uniform(-1.2, 0.5), rng.uniform(-0.07, 0.07)

    log = ql.record(ql.Simulator(anywhere, car.step, 3, gamma=1, max_steps=1), steps=100_000)
    assert ql.evaluate(car, ql.fit(log, gamma=0.99, features=ql.Tiles(8, 8)).policy).score > -125


@pytest.mark.parametrize("features", [ql.Bins(4), ql.Polynomial(2)], ids=["exact", "too smooth"])
def test_the_interval_covers_whatever_the_features_miss(chain, features):
    log, covered = ql.record(chain, episodes=4000), 0
    for _, part in log.group_by(pl.col("episode") // 100):
        fit = ql.fit(part, gamma=0.9, features=features)
        covered += fit.interval[0] <= ql.evaluate(chain, fit.policy).value <= fit.interval[1]
        assert np.ptp(fit.interval) < 1.5
    assert covered >= 35
    assert ql.fit(log, gamma=0.9, features=features).logged_value == pytest.approx(5, abs=0.1)


def test_the_interval_allows_for_misfit_where_states_never_recur(chain):
    log, rng = ql.record(chain, episodes=400), np.random.default_rng(0)
    log = log.drop("next_state").with_columns(pl.col("state") + rng.normal(0, 0.01, len(log)))
    fit = ql.fit(log, gamma=0.9, features=ql.Polynomial(2))
    assert fit.value + 1 < ql.evaluate(chain, fit.policy).value < fit.interval[1]
    assert "only as right as the features" in " ".join(repr(fit).split())


def test_the_value_does_not_come_from_the_rows_that_chose():
    rng, values = np.random.default_rng(0), []
    for _ in range(40):
        log = {
            "state": np.zeros(400),
            "action": np.arange(400) % 10,
            "reward": rng.normal(size=400),
        }
        log |= {"next_state": np.zeros(400), "terminated": np.ones(400, bool)}
        values.append(ql.fit(log, gamma=1, features=ql.Bins(1)).value)
    assert abs(np.mean(values)) < 0.12  # the best of ten means would be 0.25


def test_a_row_that_was_cut_off_has_not_ended():
    rng, rows = np.random.default_rng(0), []
    for episode in range(4000):
        for _ in range(4):
            rows.append((episode, 1.0, "keep", 1.0, ended := rng.random() < 0.1))
            if ended:
                break
    log = pl.DataFrame(rows, ["episode", "state", "action", "reward", "terminated"], orient="row")
    assert ql.fit(log, gamma=1, features=ql.Bins(1), method="lstd").value == pytest.approx(
        10, rel=0.06
    )


def test_policies_that_oscillate_are_reported():
    results = []
    for seed in range(30):
        rng = np.random.default_rng(seed)
        table = rng.random((6, 2, 3))
        log = {"state": rng.integers(6, size=60), "action": rng.integers(2, size=60)}
        log |= {
            "reward": rng.normal(size=60),
            "next_state": rng.integers(6, size=60),
            "terminated": np.zeros(60, bool),
        }
        features = ql.Features(lambda s, a, table=table: table[s, a], 3)
        results.append(ql.fit(log, gamma=0.99, features=features, ridge=0.001, hold_out=0))
    restless = [fit for fit in results if not fit.converged]
    assert 0 < len(restless) < 30
    assert all(fit.iterations < 10 and "back and forth" in repr(fit) for fit in restless)


def test_illegal_actions_are_never_maximised_over():
    log = {"state": [0, 1, 2] * 9, "action": ["a", "a", "b"] * 9, "reward": [0, 1, 50] * 9}
    log |= {"next_state": [1, 0, 0] * 9, "terminated": [False, True, True] * 9}
    features = ql.Features(lambda s, a: (a == "b", a == "a" and s == 0, a == "a" and s == 1), 3)
    fit = ql.fit(
        log, gamma=1, features=features, hold_out=0, legal=lambda s, a: (a == "b") == (s == 2)
    )
    assert fit.policy.values(0) == pytest.approx({"a": 1}, abs=0.01)
    with pytest.raises(ql.QlearnError, match="legal rules it out"):
        ql.fit(log, gamma=1, features=features, legal=lambda s, a: a == "a")


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
def test_a_recorded_file_fits_as_its_frame_does(load, tmp_path, suffix):
    pendulum = load("pendulum")
    log = ql.record(pendulum, steps=500, out=(path := tmp_path / f"log{suffix}"))
    fits = [ql.fit(x, gamma=0.95, features=pendulum.features) for x in (log, path)]
    np.testing.assert_array_equal(*(fit.weights for fit in fits))
    assert log.columns[:3] == ["episode", "angle", "spin"]
    assert log["terminated"][-1] or log["truncated"][-1]


def test_bad_requests(chain):
    log = ql.record(chain, steps=50)
    for options, message in [
        ({"method": "sgd"}, "no method 'sgd'"),
        ({"bins": 3}, "for a table"),
        ({"features": None, "ridge": 1}, "give features"),
    ]:
        with pytest.raises(ql.QlearnError, match=message):
            ql.fit(log, gamma=0.9, **{"features": ql.Bins(4)} | options)
    with pytest.raises(ql.QlearnError, match="not a number"):
        ql.fit(log.with_columns(state=pl.lit("low")), gamma=0.9, features=ql.Bins(4))
