import numba
import numpy as np
import pytest

import qlearn as ql


@pytest.mark.parametrize("method", ["cross-entropy", "hill-climbing", "reinforce"])
def test_it_balances_the_cart_pole(load, method):
    found = ql.search(load("cart-pole"), method=method)
    assert found.interval[0] <= found.score <= found.interval[1]
    assert ql.evaluate(load("CartPole-v1"), found.policy, episodes=10).score >= 475


@pytest.mark.parametrize(
    "options",
    [
        {"method": "reinforce"},
        {"method": ql.HillClimbing(episodes=200), "stochastic": True, "rounds": 10},
    ],
)
def test_it_finds_the_short_corridors_best_stochastic_policy(load, options, tmp_path):
    corridor = load("short-corridor")
    found = ql.search(corridor, **options)
    right = found.policy.probabilities(0)["right"]
    assert right == pytest.approx(2 - np.sqrt(2), abs=0.06)
    assert found.score == pytest.approx((2 * right - 4) / (right * (1 - right)))
    low, high = ql.evaluate(corridor, found.policy, exact=False).interval
    assert low - 0.1 < found.score < high + 0.1
    found.save(tmp_path / "corridor.npz")
    loaded = ql.Policy.load(tmp_path / "corridor.npz", problem=corridor)
    assert np.mean([loaded.act(1) == "right" for _ in range(2000)]) == pytest.approx(
        right, abs=0.04
    )


@pytest.mark.parametrize("method", [ql.CrossEntropy(candidates=20), "reinforce"])
def test_the_result_depends_on_neither_threads_nor_compiling(load, monkeypatch, method):
    pole = load("cart-pole", max_steps=30)
    python = ql.Simulator(
        pole.reset, pole.step, 2, gamma=0.99, max_steps=30, bounds=pole.bounds, compile=False
    )
    expected = ql.search(python, method=method, rounds=2)
    for threads in (1, 3):
        monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", threads)
        found = ql.search(pole, method=method, rounds=2)
        np.testing.assert_array_equal(found.weights, expected.weights)
        np.testing.assert_array_equal(found.curve, expected.curve)


def test_the_final_score_is_not_the_luck_that_chose_it():
    noise = ql.Simulator(
        lambda rng: 0, lambda s, a, rng: (0, 9 + rng.normal() * (a + 1), True), 5, gamma=1
    )
    found = [ql.search(noise, rounds=3, seed=seed) for seed in range(20)]
    assert sum(x.interval[0] < 9 < x.interval[1] for x in found) >= 17


def test_hill_climbing_improves_on_q_learning(load):
    car = load("mountain-car", max_steps=400)
    learned = ql.train(car, ql.QLearning(features=ql.Fourier(2)), episodes=30)
    tuned = ql.search(car, method="hill-climbing", initial=learned.policy, rounds=15)
    assert tuned.weights.keys() == learned.weights.keys()
    assert ql.evaluate(car, tuned.policy, baseline=learned.policy, horizon=400).gain_interval[0] > 0


def test_a_few_rounds_teach_tetris(load):
    assert (
        ql.search(
            load("tetris"), method=ql.CrossEntropy(candidates=100, episodes=2), rounds=4
        ).score
        > 50
    )


def test_ctrl_c_returns_the_best_so_far():
    calls = []

    def step(state, action, rng):
        calls.append(action)
        if len(calls) == 3000:
            raise KeyboardInterrupt
        return 0, float(action), True

    with pytest.warns(ql.QlearnWarning, match="Stopped early.*interrupted"):
        found = ql.search(
            ql.Simulator(lambda rng: 0, step, 2, gamma=1, compile=False), ql.OneHot([0])
        )
    assert (found.stopped, found.policy.act(0)) == ("interrupted", 1)


def test_bad_requests(load):
    with pytest.raises(ql.QlearnError, match="Did you mean 'reinforce'"):
        ql.search(load("cart-pole"), method="reinforse")
    with pytest.raises(ql.QlearnError, match="fixed opponent"):
        ql.search(load("nim"))
