import json

import pytest

import qlearn as ql
from qlearn.cli import main


@pytest.fixture
def qlearn(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*words):
        with pytest.raises(SystemExit) as ending:
            main(list(words))
        return ending.value.code, *capsys.readouterr()

    return run


def test_the_command_is_the_verb(qlearn, cliff, tmp_path):
    options = "--agent q-learning --agent sarsa --epsilon 0.1 --seeds 3 --episodes 20 --json"
    files = "--out runs.parquet --curves curves.csv --plot curves.svg"
    alphas = "0.5,Decay(1, 0.1, episodes=10)"
    status, out, _ = qlearn("sweep", "cliff", "--alpha", alphas, *options.split(), *files.split())
    grid = {"alpha": [0.5, ql.Decay(1, 0.1, episodes=10)]}
    study = ql.sweep(
        cliff, [ql.QLearning(epsilon=0.1), ql.Sarsa(epsilon=0.1)], grid=grid, seeds=3, episodes=20
    )
    facts = json.loads(out)
    assert (status, facts["names"], facts["returns"]) == (0, study.names, study.returns.tolist())
    assert facts["best"]["score"] == study.best().score
    assert sorted(path.name for path in tmp_path.iterdir()) == [
        "curves.csv",
        "curves.svg",
        "runs.parquet",
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--out runs.npz", ".csv or .parquet"),
        ("--plot curves.bmp", ".png, .svg or .pdf"),
        ("--out a.csv --curves a.csv", "the same file"),
        ("--by luck", "no score 'luck'"),
        ("--by value", "checkpoints"),
        ("--grid speed=1,2", "no setting 'speed'"),
        ("--cluster bogus://", "No Dask scheduler"),
        ("--agent sarza", "Did you mean 'sarsa'"),
    ],
)
def test_bad_options_are_refused_before_any_work(qlearn, tmp_path, options, message):
    status, out, error = qlearn("sweep", "cliff", "--steps", "1e12", *options.split())
    assert (status, out, list(tmp_path.iterdir())) == (2, "", [])
    assert message in error


def test_reproduce_draws_without_overwriting(qlearn, tmp_path):
    (tmp_path / "grid-4x3.png").write_text("mine")
    status, out, _ = qlearn("reproduce", "grid-4x3")
    assert status == 0
    assert "0.490684" in out
    assert (tmp_path / "grid-4x3.png").read_text() == "mine"
    assert (tmp_path / "grid-4x3-1.png").read_bytes().startswith(b"\x89PNG")
    assert "dyna-maze" in qlearn("reproduce")[1]
    assert "Did you mean 'dyna-maze'" in qlearn("reproduce", "dina-maze")[2]
    assert "no number of runs" in qlearn("reproduce", "grid-4x3", "--runs", "3")[2]
