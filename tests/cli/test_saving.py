"""No command writes over what it read, or loses its work to a failed save."""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest

import qlearn as ql
from qlearn.cli import main

SCRIPTS = {
    "my.py": """
import numpy as np, qlearn as ql
import neighbour
p = ql.MDP.from_arrays(np.ones((1, 2, 1)), np.loadtxt("prices.csv", ndmin=2), gamma=0.5)
""",
    "neighbour.py": "",
    "prices.csv": "1 2\n",
    "own.py": """
import qlearn as ql
features = ql.Features(lambda state, action: (1.0,), ["bias"])
def target(pick, read, probabilities): return read.max()
def up(state): return "up"
""",
    "polar.py": """
import polars as pl, qlearn as ql
def make(file): return ql.load("cliff", max_steps=pl.read_csv(file).width)
def model(): return ql.load(ql.load("model.parquet"))
""",
    "late.py": """
import qlearn as ql
def step(state, action, rng):
    with open("prices.csv") as file:
        return 0, len(file.read()), True
p = ql.Simulator(lambda rng: 0, step, 1, gamma=0.5, compile=False)
""",
}


@pytest.fixture
def folder(qlearn, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    for name, content in SCRIPTS.items():
        Path(name).write_text(content)
    ql.solve(ql.load("cliff")).policy.save("cliff.npz")
    log = ql.record(ql.load("cliff"), steps=50, out="log.csv")
    log.with_columns(probability=1.0).head(1).with_columns(terminated=True).write_parquet(
        "model.parquet"
    )
    Path("link.html").symlink_to("own.py")
    Path("link.png").symlink_to("own.py")
    Path("link.csv").hardlink_to("cliff.npz")
    yield lambda: {path: path.read_bytes() for path in tmp_path.iterdir() if path.is_file()}
    sys.modules.pop("neighbour", None)


@pytest.mark.parametrize(
    "line",
    [
        "train my.py:p --out my.py",
        "train my.py:p --out neighbour.py",
        "solve my.py --out prices.csv",
        "solve polar.py:make -o file=prices.csv --out prices.csv",
        "record polar.py:model --steps 5 --out model.parquet",
        "train cliff --features own.py:features --out own.py",
        "train cliff --target own.py:target --out own.py",
        "train cliff --initial cliff.npz --out ./cliff.npz",
        "search cliff --features own.py:features --out own.py",
        "record cliff cliff.npz --steps 5 --out link.csv",
        "fit log.csv --gamma 0.9 --out log.csv",
        "fit log.csv --gamma 0.9 --problem my.py:p --out my.py",
        "act cliff.npz log.csv --out link.csv",
        "explain cliff --features own.py:features --out link.html",
        "sweep my.py:p --steps 5 --curves prices.csv",
        "sweep cliff --target own.py:target --steps 5 --plot link.png",
    ],
)
def test_an_input_is_not_overwritten(qlearn, folder, line):
    before = folder()
    assert "would overwrite" in qlearn(line, status=2)
    assert folder() == before


def test_a_module_that_was_imported_before_counts_as_read(qlearn, folder):
    qlearn("solve my.py")
    assert "would overwrite" in qlearn("solve my.py --out neighbour.py", status=2)


def test_a_file_that_only_the_run_reads_is_kept_and_so_is_the_run(qlearn, folder):
    assert "rescued.csv instead" in qlearn("train late.py --steps 5 --out prices.csv", status=2)
    assert Path("prices.csv").read_text() == SCRIPTS["prices.csv"]


def test_a_games_files_do_not_replace_its_rival(qlearn):
    qlearn("train prisoners-dilemma --steps 50 --out run.npz")
    line = "train prisoners-dilemma --steps 50 --out run.npz --rival"
    assert "run-0.npz would overwrite" in qlearn(f"{line} run-0.npz", status=2)
    assert "Saved" in qlearn(f"{line} run-1.npz")


def test_a_result_may_replace_an_earlier_one_or_the_run_that_it_resumes(qlearn, cliff):
    for options in ("--steps 100", "--steps 200", "--steps 300 --resume run.npz"):
        qlearn(f"train cliff {options} --out run.npz")
    np.testing.assert_array_equal(
        ql.train(cliff, resume="run.npz", steps=400).q, ql.train(cliff, steps=400).q
    )


def command(line, capsys):
    with pytest.raises(SystemExit) as stopped:
        main(line.split())
    return stopped.value.code, *capsys.readouterr()


@pytest.mark.parametrize(
    "line",
    [
        "train cliff --steps 100 --out gone/x.npz",
        "train prisoners-dilemma --steps 100 --out gone/x.npz",
        "solve cliff --out gone/x.csv",
        "search cliff --features OneHot() --rounds 1 --out gone/x.npz",
        "fit log.csv --gamma 0.9 --out gone/x.npz",
        "explain cliff --steps 5 --out gone/x.html",
        "sweep cliff --steps 50 --seeds 2 --workers 1 --out gone/x.csv",
    ],
)
def test_a_failed_save_loses_neither_the_report_nor_the_result(folder, line, capsys, monkeypatch):
    Path("gone").mkdir()
    verb = getattr(ql, name := line.split()[0])
    monkeypatch.setattr(ql, name, lambda *x, **y: (verb(*x, **y), Path("gone").rmdir())[0])
    status, out, err = command(f"{line} --json", capsys)
    assert status == 2
    assert json.loads(out)
    assert "there is no folder gone. Saved to rescued" in err
    assert next(Path().glob("rescued*")).stat().st_size > 0


def test_with_no_room_anywhere_the_report_is_still_given(qlearn, capsys, full_disk, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(Path.cwd()))
    qlearn("solve cliff")  # compiles
    with full_disk(100):
        status, out, err = command("solve cliff --out x.npz --json", capsys)
    assert (status, json.loads(out)["value"], list(Path().iterdir())) == (2, -7, [])
    assert "Nothing was saved" in err
