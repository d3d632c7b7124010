import os
import subprocess
import sys

import pytest

import qlearn as ql
from qlearn.files import atomic, figures
from qlearn.policies.cases import Cases


def draw(path):
    (ax := figures.blank_axes()).plot([1, 2])
    figures.save_figure(ax, path)


def writer(kind, problem):
    if kind == "run":
        return ql.train(problem, steps=500).save
    if kind == "page":
        return ql.explain(problem, steps=5).save
    if kind == "study":
        return ql.sweep(problem, [ql.QLearning()], seeds=3, steps=50, workers=1).save
    return draw if kind == "figure" else lambda path: ql.record(problem, steps=50, out=path)


@pytest.mark.parametrize(
    "name",
    [
        *("run.npz", "run.csv", "run.json", "page.html", "figure.png", "figure.pdf"),
        *("study.csv", "study.parquet", "log.csv", "log.parquet"),
    ],
)
def test_a_full_disk_is_reported_and_leaves_the_old_file(cliff, tmp_path, full_disk, name):
    path = tmp_path / name
    write = writer(path.stem, cliff)
    write(path)
    old = path.read_bytes()
    with pytest.raises(ql.QlearnError, match=f"Cannot write .*{name}"), full_disk(len(old) // 2):
        write(path)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [old]


@pytest.mark.skipif(not hasattr(os, "O_TMPFILE"), reason="only Linux has files without a name")
def test_a_killed_writer_leaves_nothing_behind(tmp_path):
    (path := tmp_path / "old.npz").write_text("old")
    script = (
        "import os, sys; from qlearn.files.atomic import replacing\n"
        "with replacing(sys.argv[1]) as file: file.write(bytes(10**5)); os.kill(os.getpid(), 9)"
    )
    assert subprocess.run([sys.executable, "-c", script, path]).returncode == -9
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("nameless", [True, False])
def test_a_save_keeps_the_mode_and_clears_abandoned_drafts(tmp_path, monkeypatch, nameless):
    if not nameless:
        monkeypatch.delattr(os, "O_TMPFILE", raising=False)
    old, recent, foreign, path = (
        tmp_path / name for name in (f".{'a' * 16}.part", f".{'b' * 16}.part", ".film.part", "x")
    )
    for file in (old, recent, foreign, path):
        file.touch(0o600)
        os.utime(file, None if file == recent else (0, 0))
    with atomic.replacing(path) as file:
        file.write(b"new")
    assert set(tmp_path.iterdir()) == {recent, foreign, path}
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", 0o600)


def test_labels_that_look_like_formulas_are_safe_in_csv_and_come_back(tmp_path):
    actions, states = ["-10%", "+10%", "'=x", "'+5", "'tis", "-3"], ["@home", "=é"]

    def step(state, action, rng):
        return state, float(action == "+10%"), True

    problem = ql.Simulator(
        lambda rng: states[rng.integers(2)], step, actions, gamma=0.9, names=["-x"], compile=False
    )
    ql.record(problem, steps=600, out=(path := tmp_path / "log.csv"))
    assert ",'+10%," in path.read_text()
    policy = ql.fit(path, gamma=0.9).policy
    assert (set(policy.actions), set(policy.table.states)) == (set(actions), set(states))
    (padded := tmp_path / "padded.csv").write_text(path.read_text().replace(",", ", "))
    assert ql.fit(padded, gamma=0.9).policy.actions == policy.actions
    assert policy.act({"-x": "@home"}) == "+10%"
    (cases := Cases(policy, path)).write(cases.actions(None, None), tmp_path / "advice.csv")
    rows = zip(*(x.read_text().splitlines() for x in (path, tmp_path / "advice.csv")), strict=True)
    assert all(advised.startswith(given) for given, advised in rows)
