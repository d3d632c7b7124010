import pickle
import random
import signal
import threading
import time
import tracemalloc

import naive
import numpy as np
import pytest

import qlearn as ql
from qlearn.learning import trainer

LEARNERS = [
    ql.QLearning(epsilon=0.5),
    ql.QLearning(epsilon=0.5, double=True),
    ql.QLearning(epsilon=0.5, trace=0.5),
    ql.QLearning(epsilon=0.5, replay=2),
    ql.QLearning(epsilon=0.5, replay=ql.Replay(2, direct=False)),
    ql.QLearning(epsilon=0.5, replay=ql.Dyna(2)),
    ql.QLearning(epsilon=0.5, replay=ql.PrioritisedSweeping(2)),
    ql.Sarsa(epsilon=0.5, replay=ql.Dyna(2, explore=True)),
    ql.Sarsa(epsilon=0.5),
    ql.Sarsa(epsilon=0.5, replay=2, trace=0.5, double=True),
    ql.ExpectedSarsa(epsilon=0.5),
    ql.ExpectedSarsa(epsilon=0.5, replay=ql.PrioritisedSweeping(2), double=True),
]


@pytest.mark.parametrize("agent", LEARNERS, ids=repr)
def test_each_agent_converges_to_its_fixed_point(agent):
    for seed in range(3):
        arrays = naive.random_arrays(seed)
        expected = arrays.backup(arrays.best_of_all_policies(0.5 if agent.on_policy else 0))
        run = ql.train(arrays.problem(max_steps=5), agent, steps=1_000_000, seed=seed)
        np.testing.assert_allclose(run.q, expected, atol=0.2)
        assert not run.visits[~arrays.legal].any()


@pytest.mark.parametrize("agent", LEARNERS, ids=repr)
def test_a_resumed_run_equals_an_unbroken_one(agent, tmp_path, monkeypatch):
    problem = naive.random_arrays(1, states=40).problem()
    whole = ql.train(problem, agent, steps=20_000, seed=3)
    monkeypatch.setattr(trainer, "_BURST_SECONDS", 0)  # other bursts, too
    part = ql.train(problem, agent, steps=777, seed=3)
    str(part)
    part.save(tmp_path / "run.npz")
    for source in (part, tmp_path / "run.npz", part):
        resumed = ql.train(problem, resume=source, steps=20_000)
        np.testing.assert_array_equal(resumed.q, whole.q)
        np.testing.assert_array_equal(resumed.returns, whole.returns)
        assert str(resumed) == str(whole)


def test_a_run_without_a_budget_resumes_to_the_same_end(load, tmp_path, monkeypatch):
    lake = load("FrozenLake-v1")
    whole, advance = ql.train(lake), trainer.Trainer._advance

    def interrupted(self, *budget):
        if self.workspace.steps > 1_000_000:
            raise KeyboardInterrupt
        advance(self, *budget)

    with monkeypatch.context() as patch:
        patch.setattr(trainer.Trainer, "_advance", interrupted)
        with pytest.warns(ql.QlearnWarning, match="interrupted"):
            ql.train(lake).save(tmp_path / "run.npz")
    resumed = ql.train(lake, resume=tmp_path / "run.npz")
    assert resumed.steps == whole.steps
    np.testing.assert_array_equal(resumed.q, whole.q)


def test_an_environment_resumes_from_an_episodes_end(tmp_path):
    agent = ql.QLearning(alpha=0.1, epsilon=0.2)
    whole = ql.train(ql.load("Blackjack-v1"), agent, episodes=400)
    part = ql.train(ql.load("Blackjack-v1"), agent, episodes=150)
    ql.evaluate(part.problem, part.policy, episodes=5)
    part.save(tmp_path / "run.npz")
    resumed = ql.train(ql.load("Blackjack-v1"), resume=tmp_path / "run.npz", episodes=400)
    np.testing.assert_array_equal(resumed.q, whole.q)


def test_resuming_refuses_what_would_be_another_run(cliff):
    run = ql.train(cliff, ql.Sarsa(), steps=500)
    for arguments, message in (
        ({"problem": cliff.replace(gamma=0.9)}, "differs"),
        ({"agent": ql.QLearning()}, "agent is Sarsa"),
        ({"seed": 1}, "seed is 0"),
        ({"steps": 100}, "give 600 for 100 more"),
    ):
        with pytest.raises(ql.QlearnError, match=message):
            ql.train(**{"problem": cliff, "resume": run, "steps": 1000} | arguments)


def test_seeds_fix_a_run_and_leave_global_randomness_alone(cliff):
    before = random.getstate(), pickle.dumps(np.random.get_state())  # noqa: NPY002
    first, again, other = (ql.train(cliff, steps=2000, seed=seed).q for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)
    assert before == (random.getstate(), pickle.dumps(np.random.get_state()))  # noqa: NPY002


def test_ctrl_c_keeps_what_was_learned(cliff):
    ql.train(cliff, steps=10)
    threading.Timer(0.3, signal.raise_signal, [signal.SIGINT]).start()
    began = time.monotonic()
    with pytest.warns(ql.QlearnWarning, match="interrupted"):
        run = ql.train(cliff, steps=10**13)
    assert time.monotonic() - began < 60  # the budget would take days
    assert run.stopped == "interrupted"
    np.testing.assert_array_equal(run.q, ql.train(cliff, steps=run.steps).q)


def test_optimism_explores_and_a_finished_table_passes_over_untried_actions():
    bandit = ql.MDP.from_arrays(np.ones((1, 5, 1)), [[1, 2, 3, 4, 5]], gamma=0)
    agent = ql.QLearning(alpha=1, epsilon=0, initial=10)
    assert (ql.train(bandit, agent, steps=5).visits == 1).all()
    early = ql.train(bandit, agent, steps=2)
    assert early.q.max() == 10
    assert early.policy.act(0) == np.flatnonzero(early.visits[0]).max()


def test_a_warm_start_is_used_whole(cliff):
    best = ql.solve(cliff)
    for initial in (best.q, best.policy):
        run = ql.train(cliff, ql.QLearning(initial=initial, epsilon=0), episodes=1)
        assert (run.returns[0], run.policy.act("F4")) == (-7, "down")


def test_undiscounted_ties_go_to_the_fewest_steps():
    lake = ql.load("FrozenLake-v1", is_slippery=False, gamma=1)
    run = ql.train(lake, ql.QLearning(alpha=1, epsilon=1), steps=200_000)
    assert ql.evaluate(lake, run.policy, horizon=6).value == 1


def test_replayed_sarsa_draws_its_next_action_afresh():
    learner = ql.Learner(2, ql.Sarsa(alpha=1, epsilon=0, replay=50), gamma=1)
    learner.observe("a", 0, 0, "b", False, next_action=0)
    learner.observe("b", 0, -1, None, True)
    learner.observe("b", 1, 7, None, True)
    assert learner.policy.values("a")[0] == 7


def test_a_buffer_forgets_and_replay_alone_can_learn():
    learner = ql.Learner(1, ql.QLearning(alpha=1, replay=ql.Replay(20, capacity=2, direct=False)))
    assert learner.observe("a", 0, 100, None, True).new == 0
    assert learner.q[0, 0] == 100
    learner.observe("a", 0, 1, None, True)
    for _ in range(30):
        learner.observe("a", 0, 1, None, True)
        assert learner.q[0, 0] == 1


def test_prioritised_sweeping_carries_a_reward_straight_back():
    learner = ql.Learner(1, ql.QLearning(replay=ql.PrioritisedSweeping(50)), gamma=0.9)
    for state in range(50):
        learner.observe(state, 0, float(state == 49), state + 1, state == 49)
    np.testing.assert_allclose(learner.q[:, 0], 0.9 ** np.arange(49, -1, -1))


def test_memory_does_not_grow_with_steps():
    problem, peaks = naive.random_arrays(0, ends=False).problem(), []
    for steps in (10, 100_000, 3_000_000):
        tracemalloc.start()
        ql.train(problem, ql.QLearning(epsilon=0.5, replay=2), steps=steps)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < peaks[1] + 100_000


def test_runs_that_could_not_end_are_bounded(monkeypatch):
    with pytest.raises(ql.QlearnError, match="ever ends"):
        ql.train(naive.random_arrays(0, ends=False).problem(), episodes=1)
    monkeypatch.setattr(trainer, "LONGEST_PYTHON_EPISODE", 1000)
    endless = ql.Simulator(
        lambda rng: 0, lambda s, a, rng: (0, 1, False), 1, gamma=0.9, compile=False
    )
    with pytest.warns(ql.QlearnWarning, match="would not end"):
        assert ql.train(endless, episodes=1).steps == 1000


def test_values_that_run_away_stop_the_run():
    with pytest.raises(ql.DivergenceError, match="state 0"):
        ql.train(ql.MDP.from_arrays(np.ones((1, 1, 1)), [[1]], gamma=1), steps=100)
    for reward, gamma, cause in (
        (1.0, 1, "without bound"),
        (np.nan, 0.9, "not a number"),
        (1e308, 0.9, "size 1e"),
    ):
        problem = ql.Simulator(
            lambda rng: 0, lambda s, a, rng, r=reward: (0, r, False), 1, gamma=gamma, compile=False
        )
        with pytest.raises(ql.DivergenceError, match=cause):
            ql.train(problem, ql.QLearning(alpha=1), steps=200_000)


def test_agents_are_frozen_comparable_and_picklable():
    agent = ql.ExpectedSarsa(alpha=ql.Decay(1, 0.1, steps=5), initial=[[1, 2]], target_epsilon=0)
    assert len({agent, pickle.loads(pickle.dumps(agent))}) == 1
    assert ql.Sarsa(alpha=1) == ql.Sarsa(alpha=1.0) != ql.QLearning(alpha=1)
    assert ql.Sarsa(initial=[[1]]) != ql.Sarsa(initial=[[2]])
    with pytest.raises(AttributeError):
        ql.QLearning().alpha = 1


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda p: ql.QLearning(alpha=0), "alpha must be .* above 0"),
        (lambda p: ql.QLearning(alpha="0.1"), "alpha must be"),
        (lambda p: ql.QLearning(epsilon=float("nan")), "epsilon must be"),
        (lambda p: ql.QLearning(epsilon=ql.Decay(2, 0, steps=9)), "epsilon's start"),
        (lambda p: ql.QLearning(epsilon=0.1, temperature=1), "not both"),
        (lambda p: ql.QLearning(replay=-1), "replay must be"),
        (
            lambda p: ql.QLearning(trace=0.5, replay=ql.Replay(1, direct=False)),
            "no update of its own",
        ),
        (lambda p: ql.Replay(1, capacity=10**12), "would need"),
        (lambda p: ql.Decay(1, 0), "steps or episodes"),
        (lambda p: ql.train(p, ql.QLearning), "Call it"),
        (lambda p: ql.train("cliff"), "ql.load"),
        (lambda p: ql.train(p, steps=0), "steps must be"),
        (lambda p: ql.train(p, steps=1, seed=-1), "seed must be"),
        (lambda p: ql.train(p, ql.Sarsa(initial=np.zeros((3, 4)))), r"\(20, 4\)"),
        (lambda p: ql.train(p, ql.ExpectedSarsa(target_policy=np.ones((20, 4)))), "sum to 4"),
    ],
)
def test_bad_settings_are_named(cliff, make, message):
    with pytest.raises(ql.QlearnError, match=message):
        make(cliff)


def test_ctrl_c_cuts_the_solving_of_a_counted_model_short(load, monkeypatch):
    lake, solved = load("FrozenLake-v1"), []

    def interrupted(self, model):
        signal.raise_signal(signal.SIGINT)
        solved.append(model)

    with monkeypatch.context() as patch:
        patch.setattr("qlearn.learning.model_judge.ModelJudge._optimum", interrupted)
        with pytest.warns(ql.QlearnWarning, match="interrupted"):
            run = ql.train(lake)
    assert not solved
    np.testing.assert_array_equal(ql.train(lake, resume=run).q, ql.train(lake).q)
