"""Weights keep their meaning wherever they go, and states are understood in any natural form."""

import collections

import numpy as np
import pytest

import qlearn as ql

WEIGHTS = {"bias": 100, "eats food safely": 100, "distance to food": -50}


def test_a_problems_own_features_follow_the_problem_even_when_joined(load, tmp_path):
    game, other = load("pacman", features="usual"), load("pacman", maze="harbour")
    nothing = ql.Features(lambda state, action: 0.0, ["nothing"])
    joined = ql.Policy.from_weights(game, WEIGHTS, game.features + nothing)
    joined.save(path := tmp_path / "joined.npz")
    state = other.reset(np.random.default_rng(0))
    expected = ql.Policy.from_weights(other, WEIGHTS).values(state)
    assert ql.Policy(joined.backing.moved_to(other)).values(state) == expected
    assert ql.Policy.load(path, problem=other, features=nothing).values(state) == expected


def test_a_fit_goes_by_the_names_of_its_columns(load):
    pendulum = load("pendulum")
    log = ql.record(pendulum, episodes=300)
    straight, swapped = (
        ql.fit(log, gamma=0.95, features=ql.Fourier(2), columns={"state": names}).policy
        for names in (["angle", "spin"], ["spin", "angle"])
    )
    state = collections.namedtuple("State", "angle spin")(0.1, -0.4)
    assert swapped.values(state) == pytest.approx(straight.values(state))
    assert ql.evaluate(pendulum, swapped, baseline=straight, episodes=10).gain == 0


def test_a_warm_start_keeps_the_values_or_is_refused(load):
    pole = load("cart-pole")
    policy = ql.fit(ql.record(pole, steps=2000), gamma=0.9, features=ql.Fourier(1)).policy
    state, more = (0.1, 0.2, 0.03, -0.1), ql.Bins(2) + ql.Fourier(1)
    started = ql.Learner(pole, ql.QLearning(initial=policy, features=more)).policy
    assert started.values(state) == pytest.approx(policy.values(state), rel=1e-12)
    assert ql.Policy.from_weights(pole, policy.weights).values(state) == policy.values(state)
    for features in ql.Fourier(2), ql.Fourier(1, bounds=[(-1, 1)] * 4):
        with pytest.raises(ql.QlearnError, match="does not include"):
            ql.Learner(pole, ql.QLearning(initial=policy, features=features))


@pytest.mark.parametrize("compiled", [True, False])
def test_a_function_may_change_its_array_and_default_its_action(compiled):
    def signed(state, action=None):
        state[0] *= 2 * action - 1
        return state

    def step(state, action, rng):
        return rng.normal(size=1), state[0] * (2 * action - 1), False

    problem = ql.Simulator(lambda rng: np.ones(1), step, 2, gamma=0, compile=compiled)
    policy = ql.train(problem, ql.QLearning(features=ql.Features(signed, 1)), steps=2000).policy
    state = np.array([2.0])
    assert policy.values(state) == pytest.approx({0: -2, 1: 2})
    assert state[0] == 2


def test_boards_in_any_form(load):
    game = load("2048", tuples=((0, 1),))
    policy, board = ql.Policy.from_weights(game, np.arange(256)), (1, 1, 3) + (0,) * 13
    for form in list(board), np.array(board), np.reshape(board, (4, 4)):
        assert policy.values(form) == policy.values(board)
    with pytest.raises(ql.QlearnError, match="n for the tile"):
        policy.act((2, 2, 32) + (0,) * 13)
    tetris = ql.Policy.from_weights(load("tetris"), {"holes": -1})
    assert tetris.values(((0,) * 10, 3)) == tetris.values((0,) * 10 + (3,))
    with pytest.raises(ql.QlearnError, match="11 parts"):
        tetris.act((1, 2, 3))


def test_tuple_actions_survive_a_log(load):
    nim = load("nim", piles=(2, 3), opponent="random")
    log = ql.record(nim, steps=4000)
    assert ql.evaluate(nim, ql.fit(log, gamma=1).policy).value == 1
    fit = ql.fit(log, gamma=1, features=ql.OneHot(), problem=nim)
    assert fit.policy.act((2, 3)) == (1, 1)


def test_a_problems_features_fit_its_log(load):
    game = load("pacman", features="usual")
    # With no future to estimate, so few rows are enough to fix the signs.
    fit = ql.fit(ql.record(game, steps=600), gamma=0, features=game.features, problem=game)
    assert fit.weights["eats food safely"] > 0 > fit.weights["ghosts one step away"]


def test_afterstates_fit_a_log():
    def outcomes(stock, order):
        for demand in range(3):
            sold = min(stock + order, demand)
            yield 1 / 3, stock + order - sold, 5.0 * sold - 2 * order - stock - order, False

    shop = ql.MDP.from_function(
        0, lambda s: range(4 - s), outcomes, gamma=0.8, after=lambda s, a: (s + a, -2 * a)
    )
    shop.features = ql.Bins(4)
    for method in "lspi", "fqi":
        fit = ql.fit(
            ql.record(shop, steps=30_000),
            gamma=0.8,
            features=shop.features,
            problem=shop,
            method=method,
        )
        np.testing.assert_allclose(fit.policy.table.q, ql.solve(shop).q, atol=0.4)


def test_guessing_is_said(load):
    small, large = load("nim", piles=(1, 2)), load("nim", piles=(1, 3))
    policy = ql.solve(small).policy
    assert "never saw 2" in repr(ql.evaluate(large, policy))
    with pytest.warns(ql.QlearnWarning, match="never saw state"):
        ql.record(large.against("random"), policy, steps=1)
