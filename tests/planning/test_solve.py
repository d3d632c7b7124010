from fractions import Fraction

import naive
import numpy as np
import pytest
from scipy import sparse
from scipy.sparse.linalg import spsolve

import qlearn as ql
from qlearn.planning import exploring, sweeping
from qlearn.problems.grid_worlds import grid_world


def chain(*rows, gamma=1):
    """Rows of (state, action, next_state, reward[, probability]); next_state None ends."""

    def outcomes(state, action):
        for s, a, following, reward, *chance in rows:
            if (s, a) == (state, action):
                yield [*chance, 1][0], following, reward, following is None

    def actions(state):
        return list(dict.fromkeys(row[1] for row in rows if row[0] == state))

    return ql.MDP.from_function(rows[0][0], actions, outcomes, gamma=gamma)


def test_the_small_cliff(cliff):
    best = ql.solve(cliff).policy
    assert list(best.values("A2").values()) == [-8, -6, -8, -7]
    assert best.values("B2") == {"up": -7, "right": -5, "down": -107, "left": -7}
    careful = ql.solve(cliff, epsilon=0.1).policy
    assert [careful.values("A2")[a] for a in ("right", "up")] == pytest.approx(
        [-12.01, -9.39], abs=0.005
    )
    returns = [ql.evaluate(cliff, policy, epsilon=0.1).value for policy in (best, careful)]
    assert returns == pytest.approx([-21.77, -13.36], abs=0.005)
    routes = [
        -ql.evaluate(cliff, ql.solve(cliff, epsilon=e).policy).value
        for e in (0.015, 0.025, 0.25, 0.27)
    ]
    assert routes == [7, 9, 9, 11]


@pytest.mark.parametrize(
    ("name", "options", "horizon", "value", "digits"),
    [
        ("Taxi-v4", {}, None, 6.327, 3),
        ("FrozenLake8x8-v1", {}, None, 0.41464, 5),
        ("CliffWalking-v1", {}, None, -12.2479, 4),
        ("FrozenLake-v1", {"gamma": 1}, 100, 0.744190, 6),
        ("FrozenLake8x8-v1", {"gamma": 1}, 200, 0.913220, 6),
        ("FrozenLake-v1", {"gamma": 1}, None, 0.823529, 6),
        ("FrozenLake8x8-v1", {"gamma": 1}, None, 1, 9),
        ("windy-grid", {}, None, -15, 9),
    ],
)
def test_known_optima(load, name, options, horizon, value, digits):
    problem = load(name, **options)
    solution = ql.solve(problem, horizon=horizon)
    assert round(solution.value, digits) == value
    assert round(ql.evaluate(problem, solution.policy, horizon=horizon).value, digits) == value


def test_the_4x3_grid_and_the_wind(load):
    policy = ql.solve(load("grid-4x3")).policy
    for state, expected in {
        (1, 1): [0.4907, 0.4053, 0.4362, 0.4484],
        (3, 2): [0.5719, -0.6009, 0.3038, 0.5308],
        (3, 3): [0.7674, 0.8478, 0.5687, 0.6637],
    }.items():
        assert list(policy.values(state).values()) == pytest.approx(expected, abs=5e-5)
    assert policy.values((4, 3)) == {"exit": 1}
    windy = load("windy-grid")
    assert ql.evaluate(windy, ql.solve(windy).policy, epsilon=0.1).value == pytest.approx(
        -17.05, abs=0.005
    )


def test_the_gambler_plays_boldly_and_has_other_ways_too(load):
    solution = ql.solve(load("gambler"))
    chances = [max(solution.policy.values(capital).values()) for capital in (25, 50, 75)]
    assert chances == pytest.approx([0.16, 0.4, 0.64])
    assert solution.optimal_actions(51) == [1, 49]


def test_jacks_policy_is_the_published_one(load):
    policy = ql.solve(load("car-rental")).policy
    assert [policy.act(state) for state in ((20, 0), (0, 20), (10, 10), (0, 0))] == [5, -4, 0, 0]
    assert [round(max(policy.values(s).values())) for s in ((0, 0), (20, 20))] == [421, 637]


def test_inventory_orders_up_to_one_level(load):
    """With a fixed cost for each order, an (s, S) policy is optimal (Scarf, 1960)."""
    policy = ql.solve(load("inventory")).policy
    ordering = [stock for stock in range(31) if policy.act(stock)]
    assert ordering == list(range(len(ordering))) != []
    assert len({stock + policy.act(stock) for stock in ordering}) == 1


@pytest.mark.parametrize("epsilon", [0, 0.2, 1])
@pytest.mark.parametrize(
    ("gamma", "ends"), [(0, False), (0.5, True), (0.95, False), (0.999, False), (1, True)]
)
@pytest.mark.parametrize("detours", [False, True])
def test_no_policy_beats_the_solution(gamma, ends, epsilon, detours, monkeypatch):
    if detours:  # as with many actions
        monkeypatch.setattr(exploring, "_MOST_GROWTH", 0)
        monkeypatch.setattr(exploring, "_FEW_ENTRIES", 0)
    for seed in range(8):
        arrays = naive.random_arrays(seed, gamma=gamma, ends=ends)
        solution, best = (
            ql.solve(arrays.problem(), epsilon=epsilon),
            arrays.best_of_all_policies(epsilon),
        )
        np.testing.assert_allclose(solution.v, best, rtol=0, atol=solution.error_bound + 1e-10)
        np.testing.assert_allclose(solution.q, arrays.backup(best), rtol=0, atol=1e-7)
        own = arrays.policy_value(arrays.shares(map(solution.policy.act, range(5)), epsilon))
        np.testing.assert_allclose(own, best, atol=1e-7)


def test_a_horizon_gives_a_policy_for_each_number_of_steps_left():
    arrays = naive.random_arrays(3, states=8, gamma=1, ends=False)
    solution, v = ql.solve(arrays.problem(), horizon=6), np.zeros(8)
    for steps_left in range(1, 7):
        q = arrays.backup(v)
        v = q.max(axis=1)
        assert [solution.policy.act(s, steps_left=steps_left) for s in range(8)] == list(
            q.argmax(axis=1)
        )
    np.testing.assert_allclose(solution.q, q)
    with pytest.raises(ql.QlearnError, match="at most 6"):
        solution.policy.act(0, steps_left=7)


def local_model(seed, states, reach, shuffle=False):
    rng = np.random.default_rng(seed)
    successors = (np.arange(states).repeat(9) + rng.integers(-reach, reach + 1, 9 * states)).clip(
        0, states - 1
    )
    P = sparse.csr_array(
        (rng.dirichlet(np.ones(3), 3 * states).ravel(), successors, np.arange(0, 9 * states + 1, 3))
    )
    P.resize(3 * states, states)
    order = rng.permutation(states) if shuffle else np.arange(states)
    return P[(3 * order[:, None] + np.arange(3)).ravel()][:, order], rng.normal(size=(states, 3))


@pytest.mark.parametrize("ends", [False, True])
@pytest.mark.parametrize(
    ("reach", "gamma", "shuffle", "copied"),
    [
        (3000, 0.9, False, True),
        (2, 0.99, False, True),
        (20, 0.99, True, True),
        (20, 0.95, False, False),
        (20, 0.99999, False, True),
    ],
)
def test_large_models_keep_their_bound(reach, gamma, shuffle, copied, ends, monkeypatch):
    monkeypatch.setattr(sweeping, "_LARGEST_COPY", 10**9 * copied)
    P, R = local_model(0, 6000, reach, shuffle)
    terminal = list(range(0, 6000, 500)) * ends
    solution = ql.solve(ql.MDP.from_arrays(P, R, gamma=gamma, terminal=terminal), tolerance=1e-3)
    live, choices = ~np.isin(np.arange(6000), terminal), solution.q.argmax(axis=1)
    if reach > 1000:  # too well mixed to factorise
        v = np.zeros(6000)
        for _ in range(300):
            v = live * (R + gamma * (P @ v).reshape(-1, 3)).max(axis=1)
    while reach < 1000:
        rows = 3 * np.arange(6000) + choices
        v = spsolve(
            (sparse.eye_array(6000) - gamma * P[rows].multiply(live[:, None])).tocsc(),
            live * R.ravel()[rows],
        )
        q = R + gamma * (P @ v).reshape(-1, 3)
        if not (better := q.max(axis=1) > q.ravel()[rows] + 1e-9).any():
            break
        choices[better] = q.argmax(axis=1)[better]
    assert np.abs(solution.v - v).max() <= solution.error_bound + 1e-11 <= 1e-3


def test_a_large_undiscounted_grid():
    rows = ["S" + "." * 59] + ["." * 60] * 58 + ["." * 59 + "G"]
    grid = grid_world("\n".join(["gamma = 1", "slip = 0.3", *rows]), "grid")
    solution = ql.solve(grid)
    assert solution.value == pytest.approx(
        ql.solve(grid, horizon=1500).value, abs=solution.error_bound + 1e-9
    )


def test_a_small_residual_does_not_fool_it():
    solution = ql.solve(chain(("a", "stay", "a", 0), ("a", "grab", "b", 1), ("b", "pay", None, -2)))
    assert (solution.value, solution.policy.act("a")) == (0, "stay")


def test_free_loops_are_left_when_leaving_pays():
    problem = chain(
        ("a", "stay", "a", 0), ("a", "on", "b", 0), ("b", "back", "a", 0), ("b", "out", None, 1)
    )
    solution = ql.solve(problem)
    assert solution.optimal_actions("a") == ["stay", "on"]
    assert ql.evaluate(problem, solution.policy).value == 1


def test_the_undiscounted_lake_is_crossed_without_dawdling(load):
    lake = load("FrozenLake8x8-v1", gamma=1)
    assert ql.evaluate(lake, ql.solve(lake).policy).score > 0.88


def test_a_cycle_that_cancels_is_fine_if_leaving_is_better():
    assert (
        ql.solve(chain(("a", "go", "b", 1), ("b", "go", "a", -1), ("b", "out", None, 5))).value == 6
    )


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (
            [("s", "go", "a", 0), ("a", "out", None, 9), ("a", "go", "b", 2), ("b", "go", "a", -1)],
            "infinite.*'[ab]'",
        ),
        ([("s", "go", "trap", 0), ("trap", "go", "trap", -1)], "not finite.*'trap'"),
        ([("a", "go", "b", 1), ("b", "go", "a", -1), ("b", "out", None, -5)], "undefined.*'[ab]'"),
    ],
)
def test_ill_posed_problems_name_the_cycle(rows, message):
    with pytest.raises(ql.DivergenceError, match=message):
        ql.solve(chain(*rows))


@pytest.mark.parametrize("gamma", [1, 1 - 2**-40])
def test_the_bound_is_honest_where_float64_falls_short(gamma):
    leak = 2.0**-36
    problem = chain(("a", "go", "a", 0.3, 1 - leak), ("a", "go", None, 0.3, leak), gamma=gamma)
    with pytest.warns(ql.QlearnWarning, match="could not reach"):
        solution = ql.solve(problem)
    truth = Fraction(0.3) / (1 - Fraction(gamma) * (1 - Fraction(leak)))
    assert abs(Fraction(solution.value) - truth) <= solution.error_bound < float(truth) / 100


def test_sparse_undiscounted_models_agree_with_every_policy():
    """Zero rewards and certain moves make free loops and traps common."""
    solved = 0
    for seed in range(60):
        rng = np.random.default_rng(seed)
        P = (
            np.eye(5)[rng.integers(5, size=(5, 2))] / 2
            + np.eye(5)[rng.integers(5, size=(5, 2))] / 2
        )
        arrays = naive.Arrays(
            P, rng.choice([0, 0, 0, -1, -2, 1.0], (5, 2)), np.ones((5, 2), bool), [4], 1
        )
        limit = arrays._replace(gamma=1 - 1e-9).best_of_all_policies()
        if np.abs(limit).max() > 1e5:
            with pytest.raises(ql.DivergenceError):
                ql.solve(arrays.problem())
            continue
        try:
            solution = ql.solve(arrays.problem())
        except ql.DivergenceError as error:
            assert "undefined" in str(error) or "never end" in str(error)  # noqa: PT017
            continue
        np.testing.assert_allclose(solution.v, limit, atol=1e-4)
        np.testing.assert_allclose(
            ql.evaluate(arrays.problem(), solution.policy).v, limit, atol=1e-4
        )
        solved += 1
    assert solved > 30


def test_a_long_horizon_with_exploration_nears_the_endless_one(load):
    grid = load("grid-4x3")
    endless, long = (ql.solve(grid, epsilon=0.3, horizon=horizon) for horizon in (None, 400))
    np.testing.assert_allclose(long.q, endless.q, atol=1e-12)
    np.testing.assert_allclose(long.v, endless.v, atol=1e-12)
