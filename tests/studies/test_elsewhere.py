"""Runs in other processes and on a cluster, and the store that outlasts them."""

import os
import signal
import subprocess
import sys
import threading
import time
import types
from concurrent.futures import Future, ThreadPoolExecutor

import gymnasium
import numpy as np
import pytest

import qlearn as ql
from qlearn.studies import workers

PLAIN = ql.QLearning(alpha=0.5, epsilon=0.1)

# Its flag file makes the first process to see it die in the middle of a run.
WALK = """
import os, qlearn as ql
PRIZES = {"edge": 5.0, "hidden": 1.0}

def reset(rng):
    return 3

def prize(state):
    return PRIZES["hidden"] if state > 1000 else PRIZES["edge"] * (state == 6)

def step(state, action, rng):
    if FLAG and rng.random() < 0.001 and os.path.exists(FLAG):
        os.remove(FLAG)
        os.kill(os.getpid(), 9)
    state += 1 if (action == 1) != (rng.random() < 0.2) else -1
    return state, prize(state), state in (0, 6)

FLAG = None
walk = ql.Simulator(reset, step, 2, gamma=0.9, compile=False)
"""


def load_walk(path, *edits):
    source = WALK
    for edit in edits:
        assert edit[0] in source
        source = source.replace(*edit)
    path.write_text(source)
    return ql.load(str(path))


def trained(problem, seeds, episodes):
    return [
        [ql.train(problem, PLAIN, episodes=episodes, seed=seed).returns for seed in range(seeds)]
    ]


def pieces(store):
    return sorted(store.glob("*-*.npz"))


def test_environments_run_in_processes_and_threads_alike(load):
    env = load("FrozenLake-v1", model=False)
    expected = trained(env, 4, 200)
    np.testing.assert_array_equal(
        ql.sweep(env, PLAIN, seeds=4, episodes=200, workers=2).returns, expected
    )
    with ThreadPoolExecutor(3) as pool:
        study = ql.sweep(env, PLAIN, seeds=4, episodes=200, executor=pool)
    np.testing.assert_array_equal(study.returns, expected)
    with pytest.raises(ql.QlearnError, match="takes no work"):
        ql.sweep(env, PLAIN, seeds=4, episodes=200, executor=pool)


def test_a_compiled_simulator_runs_in_threads(monkeypatch):
    def step(state, action, rng):
        return state + 1, rng.random() * action, state == 3

    monkeypatch.delattr(workers, "processes")
    problem = ql.Simulator(lambda rng: 0, step, 2, gamma=0.9)
    study = ql.sweep(problem, PLAIN, seeds=4, episodes=50, workers=2)
    np.testing.assert_array_equal(study.returns, trained(problem, 4, 50))


def test_what_cannot_be_sent_says_so_and_runs_with_one_worker():
    env = gymnasium.make("Blackjack-v1")
    env.unwrapped.__class__ = type("Live", (type(env.unwrapped),), {})
    env.unwrapped.connection = threading.Lock()
    problem = ql.load(env)
    with pytest.raises(ql.QlearnError, match="workers=1"):
        ql.sweep(problem, PLAIN, seeds=2, episodes=5, workers=2)
    study = ql.sweep(problem, PLAIN, seeds=2, episodes=5, workers=1)
    np.testing.assert_array_equal(study.returns, trained(problem, 2, 5))


def test_an_error_in_a_users_function_names_its_run(tmp_path):
    broken = load_walk(tmp_path / "walk.py", ('"edge"] *', '"egde"] *'))
    with pytest.raises(KeyError, match="with seed 0"):
        ql.sweep(broken, PLAIN, seeds=2, episodes=5, workers=1)


def test_a_dask_cluster_survives_a_killed_worker(tmp_path, cliff, capsys):
    from distributed import Client

    from qlearn.cli import main

    flag = tmp_path / "flag"
    walk = load_walk(tmp_path / "walk.py", ("FLAG = None", f"FLAG = {str(flag)!r}"))
    (tmp_path / "walk.py").unlink()  # the workers need none of the user's files
    expected = trained(walk, 12, 100)
    flag.touch()
    local = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": str(tmp_path)}
    with Client(n_workers=2, threads_per_worker=1, **local) as client:
        study = ql.sweep(walk, PLAIN, seeds=12, episodes=100, executor=client)
        assert not flag.exists()
        np.testing.assert_array_equal(study.returns, expected)

        command = "sweep cliff --alpha 0.5 --epsilon 0.1 --seeds 3 --episodes 9 --json --cluster"
        with pytest.raises(SystemExit, match=r"^0$"):
            main([*command.split(), client.scheduler.address])
        assert str(np.array(trained(cliff, 3, 9)).tolist()) in capsys.readouterr().out


@pytest.mark.parametrize("keep", ["curves", "summaries"])
def test_a_store_is_only_topped_up(cliff, tmp_path, keep):
    def sweep(agents=PLAIN, seeds=64, store=tmp_path):
        return ql.sweep(cliff, agents, seeds=seeds, episodes=20, keep=keep, store=store)

    first = sweep()
    lost, *kept = pieces(tmp_path)
    lost.unlink()
    files = [path.stat().st_ino for path in kept]
    again = sweep()
    assert again.table().equals(first.table())
    assert again.curves().equals(first.curves())

    agents = [ql.QLearning(alpha=0.4, epsilon=0.1), PLAIN]
    for seeds in (80, [9, 8, 4, 5, 6, 7]):
        assert sweep(agents, seeds).table().equals(sweep(agents, seeds, store=None).table())
    assert [path.stat().st_ino for path in kept] == files

    kept[0].write_bytes(kept[0].read_bytes()[:200])
    with pytest.raises(ql.QlearnError, match=f"{kept[0].name} is damaged.*delete it"):
        sweep()


def test_a_store_refuses_other_settings_and_edited_problems(cliff, tmp_path):
    def sweep(problem, store, episodes=5):
        return ql.sweep(
            problem, PLAIN, seeds=2, episodes=episodes, store=tmp_path / store, workers=1
        )

    sweep(cliff, "cliff")
    with pytest.raises(ql.QlearnError, match="episodes=5, not 6"):
        sweep(cliff, "cliff", episodes=6)
    with pytest.raises(ql.QlearnError, match="another problem"):
        sweep(cliff.replace(gamma=1 - 1e-12), "cliff")

    sweep(load_walk(tmp_path / "walk.py"), "walk")
    sweep(load_walk(tmp_path / "moved.py", ("def prize", "# a comment\ndef prize")), "walk")
    for unreached in ('"hidden": 1.0', '"hidden": 2.0'), ("state > 1000", "state > 999"):
        with pytest.raises(ql.QlearnError, match="edited"):
            sweep(load_walk(tmp_path / "walk.py", unreached), "walk")

    lake = ql.load("FrozenLake-v1", model=False)
    sweep(lake, "lake")
    ql.train(lake, PLAIN, steps=7)
    sweep(lake, "lake")
    with pytest.raises(ql.QlearnError, match="another problem"):
        sweep(ql.load("FrozenLake-v1", model=False, is_slippery=False), "lake")


def test_the_best_is_scored_although_the_problem_counts_its_calls(tmp_path):
    counting = "def reset(rng):", "CALLS = []\ndef reset(rng):\n    CALLS.append(1)"
    walk = load_walk(tmp_path / "walk.py", counting)
    study = ql.sweep(walk, PLAIN, seeds=1, episodes=9, workers=1, store=tmp_path)
    assert study.best().score == ql.train(walk, PLAIN, episodes=9, seed=1).returns.mean()


@pytest.mark.skipif(os.name != "posix", reason="sends signals")
@pytest.mark.parametrize("blow", ["SIGINT", "SIGKILL"])
def test_the_same_command_finishes_after_a_blow(tmp_path, blow):
    from qlearn.cli import main

    walk = load_walk(tmp_path / "walk.py")
    store, out = tmp_path / "store", tmp_path / "runs.csv"
    options = "--alpha 0.5 --epsilon 0.1 --seeds 30 --episodes 2000 --workers 1"
    command = [
        "sweep",
        str(tmp_path / "walk.py"),
        *options.split(),
        f"--store={store}",
        f"--out={out}",
    ]
    with subprocess.Popen(
        [sys.executable, "-m", "qlearn", *command],
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while len(pieces(store)) < 2 and process.poll() is None:
            time.sleep(0.01)
        process.send_signal(getattr(signal, blow))
    assert process.returncode == (130 if blow == "SIGINT" else -9)
    assert 2 <= len(kept := {path: path.stat().st_ino for path in pieces(store)}) < 30
    assert not out.exists()

    with pytest.raises(SystemExit, match=r"^0$"):
        main(command)
    assert all(path.stat().st_ino == file for path, file in kept.items())
    ql.sweep(walk, PLAIN, seeds=30, episodes=2000, workers=1).save(tmp_path / "unbroken.csv")
    assert out.read_text() == (tmp_path / "unbroken.csv").read_text()


def test_a_task_that_kills_dask_workers_gets_a_message():
    distributed = pytest.importorskip("distributed")
    worker = types.SimpleNamespace(address="a worker")
    (failed := Future()).set_exception(distributed.KilledWorker("task", worker, 3))
    with pytest.raises(ql.QlearnError, match="A worker process died"):
        list(workers.finished(workers.Crew(lambda piece: failed, 1), [None]))
