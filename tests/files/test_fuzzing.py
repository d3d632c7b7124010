"""Damaged input is read or refused with the package's own error. Anything else fails the test."""

import copy
import io
import random
import tracemalloc
import zipfile
from pathlib import Path

import numpy as np
import pytest

import qlearn as ql
from qlearn.catalog.pacman.maze import load_maze
from qlearn.files import archive

ROOT = Path(__file__).parents[2]
ODD_VALUES = None, -1, 10**12, 10**400, float("nan"), "x", [], {}, [[1]]
ODD_TEXTS = *'SG#C.P%=:,;"\n -0\0é', "", "nan", "1e400", "9" * 30, "S = wall\n", "wind = 1 2\n"
RESHAPINGS = (
    lambda array: array[:0],
    lambda array: array[:-1],
    lambda array: array[::-1],
    lambda array: array[None],
    lambda array: np.concatenate([array, array]),
    lambda array: np.zeros(array.shape, "U1"),
)


def refusals(attempt, trials):
    rng, count = random.Random(0), 0
    for _ in range(trials):
        try:
            attempt(rng)
        except ql.QlearnError:
            count += 1
    return count


@pytest.mark.parametrize(
    ("sample", "read"),
    [
        ("examples/warehouse.grid", ql.load),
        ("examples/machine.csv", ql.load),
        ("src/qlearn/catalog/pacman/mazes/corners.maze", load_maze),
    ],
)
def test_text(tmp_path, sample, read):
    text, path = (ROOT / sample).read_text("utf-8"), tmp_path / Path(sample).name

    def attempt(rng):
        at = rng.randrange(len(text))
        path.write_text(text[:at] + rng.choice(ODD_TEXTS) + text[at + rng.randrange(3) :], "utf-8")
        read(path)

    assert 20 < refusals(attempt, 80) < 80


def damage(section, rng):
    if rng.random() < 0.3:
        holder, key = section.facts, rng.choice(list(section.facts))
        while isinstance(inner := holder[key], list | dict) and inner and rng.random() < 0.7:
            holder, key = (
                inner,
                rng.choice(list(inner if type(inner) is dict else range(len(inner)))),
            )
        holder[key] = rng.choice(ODD_VALUES)
        return
    name = rng.choice(list(section.arrays))
    array = section.arrays[name]
    if rng.random() < 0.4:
        section.arrays[name] = rng.choice(RESHAPINGS)(array)
        return
    cells = array[rng.choice(array.dtype.names)] if array.dtype.names else array
    values = [np.nan, np.inf, -np.inf] if cells.dtype.kind == "f" else [0, 1, -1, 2**30]
    cells[...] = np.array(rng.choice(values)).astype(cells.dtype)


def fuzz_saved(result, path, use):
    """The archive itself stays valid."""
    result.save(path)
    use()
    whole = archive.read(path, ["policy", "run", "agent"])

    def attempt(rng):
        sections = copy.deepcopy(whole)
        damage(sections.get("run") or sections["policy"], rng)
        archive.write(path, sections)
        use()

    return refusals(attempt, 80)


@pytest.mark.filterwarnings("ignore:This run's method has changed")
@pytest.mark.parametrize("replay", [0, ql.Dyna(2), ql.PrioritisedSweeping(2)], ids=repr)
def test_runs(load, tmp_path, replay):
    problem, path = load("grid-4x3"), tmp_path / "run.npz"
    run = ql.train(problem, ql.QLearning(replay=replay), steps=300)
    assert fuzz_saved(run, path, lambda: ql.train(problem, resume=path, steps=600).policy) > 25


@pytest.mark.parametrize("kind", ["horizon", "weights"])
def test_policies(load, tmp_path, kind):
    policy = ql.solve(load("chain-walk"), horizon=3).policy
    if kind == "weights":
        policy = ql.Policy.from_weights(load("chain-walk"), {}, ql.Bins(2) + ql.Polynomial(2))

    def use():
        loaded = ql.Policy.load(tmp_path / "p.npz")
        loaded.save(tmp_path / "p.csv")
        assert loaded.act(2) in loaded.actions

    assert fuzz_saved(policy, tmp_path / "p.npz", use) > 25


@pytest.mark.parametrize(
    ("name", "field", "value", "complaint"),
    [
        ("position", "state", 10**6, "position is out of range"),
        ("model_size", "outcomes", 10**9, "model_size is out of range"),
        ("outcomes", "sibling", 1, "outcomes disagree"),  # a list without an end
        ("q", ..., 0.0, "do not fit the legal actions"),
    ],
)
def test_what_would_crash_compiled_code_is_refused(load, tmp_path, name, field, value, complaint):
    problem, path = load("grid-4x3"), tmp_path / "run.npz"
    ql.train(problem, ql.QLearning(replay=ql.Dyna(2)), steps=300).save(path)
    sections = archive.read(path, ["run", "agent"])
    sections["run"].arrays[name][field] = value
    archive.write(path, sections)
    with pytest.raises(ql.QlearnError, match=rf"run\.npz is damaged.*{complaint}"):
        ql.train(problem, resume=path, steps=600)


def test_a_damaged_run_cannot_change_the_problem(tmp_path):
    problem, path = ql.load("cliff"), tmp_path / "run.npz"
    ql.train(problem, steps=50).save(path)
    sections = archive.read(path, ["run", "agent"])
    sections["run"].arrays["legal"][:] = False
    archive.write(path, sections)
    ql.train(problem, resume=path, steps=99)
    np.testing.assert_array_equal(problem.legal, ql.load("cliff").legal)


def test_a_small_file_that_claims_a_huge_array_gets_no_memory(tmp_path):
    claim = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        claim, {"descr": "|u1", "fortran_order": False, "shape": (2**31,)}
    )
    with zipfile.ZipFile(tmp_path / "p.npz", "w") as zipped:
        zipped.writestr("header.npy", claim.getvalue())
    load = ql.Policy.load
    tracemalloc.start()
    try:
        with pytest.raises(ql.QlearnError, match="not as long as it says"):
            load(tmp_path / "p.npz")
        assert tracemalloc.get_traced_memory()[1] < 2**24
    finally:
        tracemalloc.stop()


def test_a_small_map_that_implies_a_huge_model_is_refused(tmp_path):
    (tmp_path / "wide.grid").write_text("S" * 20_000 + "\n" + "C" * 20_000)
    with pytest.raises(ql.QlearnError, match="400,000,000 ways"):
        ql.load(tmp_path / "wide.grid")


@pytest.mark.parametrize(
    ("name", "text", "place"),
    [
        ("a.jsonl", '{"a": 1}\r\n\r\n{"a": NaN}', "line 3, character 7: NaN"),
        ("a.json", '[\n{"a": 1},\n{"a" 2}]', "line 3, character 6"),
    ],
)
def test_broken_json_is_refused_with_its_line(tmp_path, name, text, place):
    (tmp_path / name).write_bytes(text.encode())
    with pytest.raises(ql.QlearnError, match=place):
        ql.load(tmp_path / name)


@pytest.mark.parametrize(
    ("call", "keywords"),
    [
        (ql.QLearning, "alpha epsilon temperature double replay trace"),
        (lambda **given: ql.load("gambler", **given), "heads goal gamma max_steps masks"),
        (lambda **given: ql.load("prisoners-dilemma", **given), "reward memory"),
    ],
)
def test_options(call, keywords):
    for keyword in keywords.split():
        for value in (float("nan"), 10**400, "x", [[1]], np.ones(2)):
            with pytest.raises(ql.QlearnError):
                call(**{keyword: value})
