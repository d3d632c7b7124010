import csv
import dataclasses
import enum
import json
import os

import numpy as np
import pytest

import qlearn as ql
from qlearn.files import archive


def labelled(states, actions):
    """Action n is best in state n."""
    count = len(states)
    P = np.tile(np.eye(count)[:, None], (1, len(actions), 1))
    return ql.MDP.from_arrays(
        P,
        np.eye(count, len(actions)),
        gamma=0,
        states=states,
        actions=actions,
        layout="state-first",
    )


def test_labels_come_back_as_they_were(tmp_path):
    states, actions = ["007", 7, ("a", (1, 2.5)), None, "NA"], ["no", False, "é", 1.5, (0, 1)]
    ql.solve(labelled(states, actions)).policy.save(tmp_path / "policy")
    policy = ql.Policy.load(tmp_path / "policy")
    assert repr([policy.act(state) for state in states]) == repr(actions)
    assert all(array.dtype != object for array in np.load(tmp_path / "policy").values())


class Move(enum.Enum):
    UP, DOWN = 1, 2


@dataclasses.dataclass(frozen=True)
class Spot:
    x: int
    y: int


def test_objects_are_saved_without_their_code(tmp_path):
    problem = labelled([Spot(0, 1), Spot(1, 0)], list(Move))
    ql.solve(problem).policy.save(tmp_path / "p.npz")
    assert ql.Policy.load(tmp_path / "p.npz").act({"x": 1, "y": 0}) == "DOWN"
    assert ql.Policy.load(tmp_path / "p.npz", problem=problem).act(Spot(1, 0)) is Move.DOWN


def test_an_unknown_state_raises_unless_there_is_a_default(cliff):
    policy = ql.train(cliff, steps=1).policy
    for state in ("F4", "Z9", 3):
        with pytest.raises(ql.UnknownStateError, match="never saw"):
            policy.act(state)
        assert policy.act(state, default=None) is None


def test_exports_are_read_by_the_standard_library(load, tmp_path):
    run = ql.train(load("grid-4x3"), steps=20_000)
    run.policy.save(tmp_path / "p.csv")
    run.save(tmp_path / "p.json")
    with (tmp_path / "p.csv").open(newline="", encoding="utf-8") as file:
        from_csv = list(csv.DictReader(file))
    from_json = json.loads((tmp_path / "p.json").read_text())
    assert from_csv == [{key: str(value) for key, value in row.items()} for row in from_json]
    assert len(from_json) == 11
    for row in from_json:
        state = row["x"], row["y"]
        assert (row["action"], row["value"]) == (
            run.policy.act(state),
            max(run.policy.values(state).values()),
        )
        assert (
            row["visits"]
            == run.visits[run.states.index(state), run.problem.actions.index(row["action"])]
        )


def test_a_nested_state_is_exported_under_the_names_of_its_numbers(tmp_path):
    start, names = ((1, 2), 3), ["x", "y", "fuel"]
    problem = ql.Simulator(
        lambda _: start, lambda s, a, _: (s, 1.0, True), 1, gamma=0, names=names, compile=False
    )
    ql.train(problem, ql.QLearning(alpha=1), steps=5).save(tmp_path / "p.csv")
    assert (tmp_path / "p.csv").read_text().split() == [
        "x,y,fuel,action,value,visits",
        "1,2,3,0,1.0,5",
    ]


def test_text_stays_text_in_a_spreadsheet_and_a_terminal(tmp_path):
    solution = ql.solve(labelled(["=1+1", "007", "\x1b[2J", -3], ["@cmd", "-1", "a,b", "+x"]))
    solution.policy.save(tmp_path / "p.csv")
    with (tmp_path / "p.csv").open(newline="") as file:
        rows = [row[:2] for row in csv.reader(file)]
    assert rows[1:] == [["'=1+1", "'@cmd"], ["007", "-1"], ["\x1b[2J", "a,b"], ["-3", "'+x"]]
    assert r"\x1b[2J" in str(solution)
    assert "\x1b" not in str(solution)


@pytest.mark.parametrize("name", ["p.npz", "p.csv", "p.json"])
@pytest.mark.parametrize("failure", [OSError(28, "No space left on device"), KeyboardInterrupt()])
def test_a_failed_write_leaves_the_old_file(cliff, tmp_path, monkeypatch, name, failure):
    def fail(descriptor):
        raise failure

    policy = ql.solve(cliff).policy
    (tmp_path / name).write_text("old")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises((ql.QlearnError, KeyboardInterrupt)):
        policy.save(tmp_path / name)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_damaged_file_is_refused_by_name_or_read_whole(cliff, tmp_path):
    path, rng = tmp_path / "run.npz", np.random.default_rng(0)
    run = ql.train(cliff, steps=500)
    run.save(path)
    whole, refusals = path.read_bytes(), []
    for trial in range(200):
        damaged = bytearray(whole[: rng.integers(len(whole))] if trial % 4 == 0 else whole)
        damaged[rng.integers(len(damaged))] ^= 1 << rng.integers(8)
        path.write_bytes(damaged)
        try:
            np.testing.assert_array_equal(ql.Policy.load(path).table.q, run.q)
            np.testing.assert_array_equal(ql.train(cliff, resume=path, steps=500).q, run.q)
        except ql.QlearnError as error:
            refusals.append(str(error))
    assert len(refusals) > 100
    assert all("run.npz" in refusal for refusal in refusals)


def test_an_array_whose_name_is_damaged_is_missed(cliff, tmp_path):
    path = tmp_path / "run.npz"
    ql.train(cliff, steps=50).save(path)
    path.write_bytes(b"rum.q.npy".join(path.read_bytes().rsplit(b"run.q.npy", 1)))
    with pytest.raises(ql.QlearnError, match=r"run\.npz is damaged.*run\.q"):
        ql.train(cliff, resume=path, steps=99)


def test_a_newer_file_is_refused(cliff, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(archive, "FORMAT_VERSION", 99)
        ql.solve(cliff).policy.save(tmp_path / "p.npz")
    with pytest.raises(ql.QlearnError, match=r"p\.npz has format version 99"):
        ql.Policy.load(tmp_path / "p.npz")
