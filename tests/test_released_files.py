"""Policies, runs and study stores that a release wrote open whole, and go on."""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import released

import qlearn as ql

FOLDER = Path(__file__).parent / "data" / "format-2"
EXPECTED = dict(np.load(FOLDER / "expected.npz"))
SAME_PYTHON = json.loads((FOLDER / "python.json").read_text()) == list(sys.version_info[:2])


def skip_if_bytecode_differs(name):
    if name.startswith("own-") and not SAME_PYTHON:
        pytest.skip("a new Python version counts as an edit to the user's functions")


@pytest.mark.parametrize("name", released.policies())
def test_a_policy_gives_the_same_answers(name):
    _, needs, states = released.policies()[name]
    policy = ql.Policy.load(FOLDER / f"policy-{name}.npz", **needs)
    np.testing.assert_allclose(released.answers(policy, states), EXPECTED[f"policy-{name}"])


@pytest.mark.parametrize("name", released.RUNS)
def test_a_run_goes_on_as_if_unbroken(name):
    skip_if_bytecode_differs(name)
    problem, agent = released.RUNS[name]
    run = ql.train(problem(), agent, resume=FOLDER / f"run-{name}.npz", steps=released.MORE_STEPS)
    np.testing.assert_allclose(released.learned(run), EXPECTED[f"run-{name}"], atol=1e-9)


@pytest.mark.parametrize("name", ["named", "named-features"])
def test_a_run_whose_method_has_changed_says_so_and_keeps_its_policy(name):
    problem, path = released.UNBUDGETED_RUNS[name][0](), FOLDER / f"run-{name}.npz"
    saved = ql.Policy.load(path, problem=problem)
    numbers = saved.table.q.ravel() if name == "named" else np.array(saved.weights)
    np.testing.assert_allclose(numbers, EXPECTED[f"run-{name}"], atol=1e-9)
    steps = int(EXPECTED[f"steps-{name}"]) + 500
    with pytest.warns(ql.QlearnWarning, match="method has changed.*plain Sarsa"):
        assert ql.train(problem, resume=path, steps=steps).steps == steps


@pytest.mark.parametrize("name", [x for x in released.UNBUDGETED_RUNS if "default" in x])
def test_a_run_that_stopped_by_itself_opens_and_goes_on(name):
    problem, path = released.UNBUDGETED_RUNS[name][0](), FOLDER / f"run-{name}.npz"
    run = ql.train(problem, resume=path)
    assert run.steps == EXPECTED[f"steps-{name}"]
    np.testing.assert_allclose(released.learned(run), EXPECTED[f"run-{name}"], atol=1e-9)
    assert ql.train(problem, resume=path, steps=run.steps + 500).steps == run.steps + 500


@pytest.mark.parametrize("name", released.STUDIES)
def test_a_store_is_read_and_extended(name, tmp_path):
    skip_if_bytecode_differs(name)
    store = shutil.copytree(FOLDER / f"study-{name}", tmp_path / "store")
    files = {path: path.stat().st_ino for path in store.iterdir()}
    stored = released.study(name, store)
    assert {path: path.stat().st_ino for path in store.iterdir()} == files  # nothing was run again
    np.testing.assert_array_equal(stored.reward_per_step, EXPECTED[f"study-{name}"])
    np.testing.assert_allclose(
        released.study(name, store, seeds=3).reward_per_step,
        released.study(name, None, seeds=3).reward_per_step,
    )
