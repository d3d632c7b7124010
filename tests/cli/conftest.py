import json
from pathlib import Path

import pytest

from qlearn.cli import main

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def qlearn(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(line, status=0):
        with pytest.raises(SystemExit) as stopped:
            main(line.replace("EXAMPLES", str(EXAMPLES)).split())
        out, err = capsys.readouterr()
        assert stopped.value.code == status, err
        return (
            err
            if status
            else json.loads(out, parse_constant=pytest.fail)
            if "--json" in line
            else out
        )

    return run
