"""Promises that hold for every verb, checked where no one part's tests would see them broken."""

import _thread
import pickle
import random
import signal
import threading
import time
import zipfile

import gymnasium
import numpy as np
import polars as pl
import pytest

import qlearn as ql
from qlearn import checks
from qlearn.offline import recording
from qlearn.problems import transitions

PLAIN = ql.QLearning(alpha=1, epsilon=0.5)


def episodes_of(*episodes):
    rows = [(number, *row) for number, episode in enumerate(episodes) for row in episode]
    return pl.DataFrame(rows, ["episode", "state", "action", "reward", "terminated"], orient="row")


def bandit(*rewards, gamma=0):
    return ql.MDP.from_arrays(np.ones((1, len(rewards), 1)), [rewards], gamma=gamma)


class Hurried(gymnasium.Env):
    """Every step pays 1, and is cut off by a time limit of the environment's own."""

    observation_space = action_space = gymnasium.spaces.Discrete(1)

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, action):
        return 0, 1.0, False, True, {}


def test_an_environments_own_time_limit_bootstraps():
    assert ql.train(ql.load(Hurried(), gamma=0.5), PLAIN, steps=60).q[0, 0] == pytest.approx(2)


def test_no_row_of_a_log_leads_into_the_next_episode():
    whole = [("a", "go", 0, False), ("c", "go", 0, True)]
    log = episodes_of(*[whole, whole[:1], [("b", "go", 10, True)]] * 20)
    assert ql.fit(log, gamma=0.9).policy.values("a") == {"go": 0}


def test_a_row_that_was_cut_off_leads_where_its_pairs_other_rows_do():
    whole = [("a", "go", 0, False), ("c", "go", 1, True)]
    log = episodes_of(*[whole, whole[:1], [("b", "go", 10, True)]] * 20)
    assert ql.fit(log, gamma=0.9).policy.values("a") == pytest.approx({"go": 0.9})


@pytest.mark.parametrize(
    "options",
    [
        {"agent": ql.QLearning(), "updates": 10_000},
        {"features": ql.OneHot(), "legal": lambda s, a: s == "a" or a == "on", "method": "fqi"},
    ],
    ids=["replay", "least squares"],
)
def test_an_action_that_is_ruled_out_does_not_count_as_free(options):
    costly, cheap = [("a", "on", -1, False), ("b", "on", -5, True)], [("a", "stop", -3, True)]
    assert (
        ql.fit(episodes_of(*[costly, cheap] * 50), gamma=0.9, **options).policy.act("a") == "stop"
    )


def test_a_resumed_run_remembers_the_masks_that_it_met(load):
    taxi = load("Taxi-v4", model=False)
    first = ql.train(taxi, PLAIN, episodes=3)
    resumed = ql.train(taxi, resume=first, episodes=3).checkpoint()["run"].arrays["legal"]
    assert not resumed.all()
    np.testing.assert_array_equal(resumed, first.checkpoint()["run"].arrays["legal"])


def test_a_finished_table_takes_the_first_best_action():
    assert ql.train(bandit(0, 1, 1, 1), PLAIN, steps=200).policy.act(0) == 1


def test_rows_that_freed_a_policy_from_a_loop_do_not_vouch_for_it():
    fit = ql.fit(
        episodes_of(*[[("b", "wait", -1, False)] * 12 + [("b", "leave", -1, True)]] * 4), gamma=0.9
    )
    assert fit.policy.act("b") == "leave"
    assert fit.interval[0] < fit.logged_value < -5  # those same rows would say −1


def cut_off_log(problem):
    return ql.record(problem.replace(max_steps=5), episodes=200).drop("next_state")


VERBS = {
    "evaluate": lambda x: ql.evaluate(x, ql.solve(x).policy, exact=False, episodes=20).value,
    "fit": lambda x: ql.fit(cut_off_log(x), gamma=0.9).interval,
    "fit on features": lambda x: ql.fit(cut_off_log(x), gamma=0.9, features=ql.Bins(4)).interval,
    "search": lambda x: ql.search(x, rounds=1).curve.tolist(),
    "sweep": lambda x: ql.sweep(x, PLAIN, seeds=2, steps=50).reward_per_step.tolist(),
    "explain": lambda x: ql.explain(x, PLAIN, steps=50).record,
    "a game": lambda _: ql.train(ql.load("prisoners-dilemma"), steps=50).earned.tolist(),
}


@pytest.mark.parametrize("verb", VERBS)
def test_global_randomness_is_neither_read_nor_changed(load, verb):
    def global_states():
        return pickle.dumps((random.getstate(), np.random.get_state()))  # noqa: NPY002

    first, before = VERBS[verb](load("chain-walk")), global_states()
    assert VERBS[verb](load("chain-walk")) == first
    assert global_states() == before


def test_ctrl_c_keeps_what_a_game_learned(load):
    dilemma = load("prisoners-dilemma")
    ql.train(dilemma, steps=10)
    threading.Timer(0.2, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.warns(ql.QlearnWarning, match="interrupted"):
        run = ql.train(dilemma, steps=10**13)
    np.testing.assert_array_equal(run.earned, ql.train(dilemma, steps=run.steps).earned)


def test_a_long_replay_gives_ctrl_c_its_turn(monkeypatch):
    def study(buffer, rule, updates):
        assert updates <= 10**7
        raise KeyboardInterrupt

    monkeypatch.setattr("qlearn.engine.replay.study", study)
    with pytest.raises(KeyboardInterrupt):
        ql.fit(episodes_of([("a", "go", 1, True)]), gamma=1, agent=PLAIN, updates=10**12)


def test_ctrl_c_returns_a_studys_finished_runs(tmp_path):
    draws = ql.Simulator(lambda rng: 0, lambda s, a, rng: (0, rng.random(), True), 1, gamma=1)
    third = ql.train(draws, PLAIN, episodes=1, seed=2).returns[0]

    def step(state, action, rng):
        if rng.random() == third:  # the third run's episode never ends
            while len(list(tmp_path.glob("*-*.npz"))) < 2:
                time.sleep(0.01)
            _thread.interrupt_main()
            return 1, 1.0, False
        return state, 1.0, state == 0

    problem = ql.Simulator(lambda rng: 0, step, 1, gamma=0.5, compile=False)
    with pytest.warns(ql.QlearnWarning, match="interrupted"):
        study = ql.sweep(problem, PLAIN, seeds=3, episodes=1, workers=1, store=tmp_path)
    assert study.stopped[0, ::2].tolist() == ["budget", "interrupted"]


def test_a_learners_values_that_overflow_stop_it():
    learner = ql.Learner(1, PLAIN, gamma=1)
    learner.observe("s", 0, 1.0, "s", False)
    with pytest.raises(ql.DivergenceError, match="a reward of size 1e"):
        learner.observe("s", 0, 1e308, "s", False)


def test_recording_an_endless_episode_is_bounded(monkeypatch):
    monkeypatch.setattr(recording, "_LONGEST_EPISODE", 100)
    monkeypatch.setattr(recording, "MAX_CELLS", 70_000)
    with pytest.raises(ql.QlearnError, match="would not end"):
        ql.record(bandit(1), episodes=1)


def test_the_edges_of_renormalising():
    def model(states, total):
        chances = np.full((states, 1, states), total / states)
        return ql.MDP.from_arrays(chances, np.ones((states, 1)), gamma=0.9)

    model(2, 1 + 9e-7)  # a warning would fail the test
    for states, total in (2, 1 + 2e-6), (2, 0.9991), (100, 0.9901):
        with pytest.warns(ql.QlearnWarning, match="Renormalised"):
            model(states, total)
    with pytest.raises(ql.QlearnError, match=r"sum to 0\.9899"):
        model(100, 0.9899)


def test_a_column_of_padded_numbers_stays_as_typed(tmp_path):
    (tmp_path / "log.csv").write_text("episode,state,action,reward,done\n1,007,01,1,1\n2,7,1,1,1\n")
    policy = ql.fit(tmp_path / "log.csv", gamma=1).policy
    assert [policy.act("007"), policy.act("7")] == ["01", "1"]


def test_a_name_in_a_sentence_cannot_steer_the_terminal():
    agents = {"\x1b[2J": ql.QLearning(alpha=1, epsilon=0.1), "random": ql.QLearning(epsilon=1)}
    report = repr(ql.sweep(bandit(0, 1), agents, seeds=10, steps=500).compare(0, 1))
    assert "\\x1b[2J is better" in report
    assert "\x1b" not in report


def test_a_pickle_in_a_file_is_never_opened(tmp_path):
    class Marker:
        def __reduce__(self):
            return (tmp_path / "opened").touch, ()

    with zipfile.ZipFile(tmp_path / "p.npz", "w") as file, file.open("header.npy", "w") as member:
        np.save(member, np.array([Marker()]))
    with pytest.raises(ql.QlearnError, match=r"p\.npz is damaged"):
        ql.Policy.load(tmp_path / "p.npz")
    assert not (tmp_path / "opened").exists()


@pytest.mark.parametrize(
    ("verb", "message"),
    [
        (lambda x: ql.solve(x, horizon=10_000), "each of 10,000 steps would need"),
        (lambda x: ql.train(x, ql.QLearning(replay=1), steps=1), "would need"),
        (lambda x: ql.train(x, PLAIN, steps=1), "The run's table of .* would need"),
        (lambda x: ql.sweep(x, PLAIN, seeds=100, steps=1), "of 100 runs would need"),
        (lambda x: ql.fit(ql.record(x, steps=500), gamma=0.9), "states and 4 actions would need"),
    ],
)
def test_what_needs_too_much_memory_is_refused(cliff, monkeypatch, verb, message):
    monkeypatch.setattr(checks, "MAX_TABLE_BYTES", 500)
    with pytest.raises(ql.QlearnError, match=message):
        verb(cliff)


def test_too_many_transitions_or_rows_are_refused_by_their_number(cliff, monkeypatch):
    monkeypatch.setattr(transitions, "MAX_TRANSITIONS", 2)
    with pytest.raises(ql.QlearnError, match="3 transitions; the limit is 2"):
        bandit(1, 2, 3)
    monkeypatch.setattr(recording, "MAX_CELLS", 700)
    with pytest.raises(ql.QlearnError, match="at most 100 rows"):
        ql.record(cliff, steps=101)
