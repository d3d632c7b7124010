"""All but the refusals need an NVIDIA GPU, and are skipped without one."""

import importlib.util

import numpy as np
import pytest

import qlearn as ql
from qlearn.studies import gpu


def has_gpu():
    return (
        importlib.util.find_spec("numba_cuda")
        and importlib.import_module("numba.cuda").is_available()
    )


needs_gpu = pytest.mark.skipif(not has_gpu(), reason="needs numba-cuda and an NVIDIA GPU")
PLAIN = ql.QLearning(alpha=0.1, epsilon=0.1)


def assert_same(one, other):
    for name in ("steps", "episodes", "mean_return", "final_return", "reward_per_step", "stopped"):
        np.testing.assert_array_equal(getattr(one, name), getattr(other, name))
    if one.has_episodes:
        np.testing.assert_array_equal(one.returns, other.returns)
        np.testing.assert_array_equal(one.lengths, other.lengths)


@pytest.mark.skipif(bool(has_gpu()), reason="there is a GPU")
def test_no_gpu_is_a_clear_error(cliff):
    with pytest.raises(ql.QlearnError, match=r"qlearn\[cuda\]|No NVIDIA GPU"):
        ql.sweep(cliff, PLAIN, seeds=2, steps=10, device="cuda")


def test_what_a_gpu_cannot_run_is_refused(cliff, load):
    with pytest.raises(ql.QlearnError, match="Blackjack-v1 is not a table"):
        ql.sweep(load("Blackjack-v1"), PLAIN, seeds=2, steps=10, device="cuda")
    with pytest.raises(ql.QlearnError, match="Checkpoints"):
        ql.sweep(cliff, PLAIN, seeds=2, steps=10, checkpoints=2, device="cuda")


@needs_gpu
@pytest.mark.parametrize(
    "agent",
    [
        PLAIN,
        ql.ExpectedSarsa(epsilon=ql.Decay(1, 0.1, episodes=50), replay=2),
        ql.Sarsa(alpha=0.3, double=True, trace=0.8, replay=ql.Dyna(2)),
        ql.QLearning(epsilon=0.2, initial=1, replay=ql.PrioritisedSweeping(2)),
    ],
    ids=repr,
)
def test_runs_equal_the_cpus_bit_for_bit(load, agent):
    for name, budget in ("Taxi-v4", {"episodes": 150}), ("FrozenLake8x8-v1", {"steps": 30_000}):
        on_gpu = ql.sweep(load(name), agent, seeds=150, device="cuda", **budget)
        assert_same(on_gpu, ql.sweep(load(name), agent, seeds=150, **budget))
        run = ql.train(load(name), agent, seed=149, **budget)
        assert on_gpu.mean_return[0, 149] == run.returns.mean()


@needs_gpu
def test_normal_noise_and_softmax_agree_but_for_rounding(load):
    problem, agent = load("maximisation-bias"), ql.QLearning(alpha=0.1, temperature=0.5)
    on_gpu, on_cpu = (
        ql.sweep(problem, agent, seeds=2000, episodes=300, device=device)
        for device in ("cuda", "cpu")
    )
    assert np.isclose(on_gpu.returns, on_cpu.returns, atol=1e-12).all(axis=2).mean() > 0.99


@needs_gpu
def test_a_diverging_run_spoils_no_other():
    def outcomes(state, action):
        return [(0.02, 0, 1.5e308, False), (0.98, 0, 0.0, False)]

    problem = ql.MDP.from_function(0, 1, outcomes, gamma=0.99, max_steps=10)
    with pytest.warns(ql.QlearnWarning, match="diverged"):
        on_gpu, on_cpu = (
            ql.sweep(problem, ql.QLearning(alpha=1, epsilon=0), seeds=99, episodes=8, device=device)
            for device in ("cuda", "cpu")
        )
    assert set(on_gpu.stopped[0]) == {"budget", "diverged"}
    assert_same(on_gpu, on_cpu)


@needs_gpu
def test_a_study_larger_than_the_memory_runs_in_batches_and_is_stored(load, monkeypatch, tmp_path):
    taxi, settings = load("Taxi-v4"), {"seeds": 1000, "episodes": 20, "grid": {"alpha": [0.1, 0.5]}}
    monkeypatch.setattr(gpu, "usable_bytes", lambda: 10 * 2**20)
    first = ql.sweep(taxi, PLAIN, device="cuda", store=tmp_path, **settings)
    assert_same(first, ql.sweep(taxi, PLAIN, **settings))
    pieces = sorted(tmp_path.glob("*-*.npz"))
    assert len(pieces) > 8
    pieces[3].unlink()
    assert_same(first, ql.sweep(taxi, PLAIN, device="cuda", store=tmp_path, **settings))

    monkeypatch.setattr(gpu, "usable_bytes", lambda: 1000)
    with pytest.raises(ql.QlearnError, match="One run needs"):
        ql.sweep(taxi, PLAIN, device="cuda", **settings)
