"""The contributor's page, followed to the letter in a copy of the package."""

import json
import math
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def test_a_target_and_a_problem_take_a_file_each(tmp_path):
    shutil.copytree(ROOT / "src", tmp_path / "src", ignore=shutil.ignore_patterns("__pycache__"))
    page = (ROOT / "docs/contributing.md").read_text(encoding="utf-8")
    for path, code in re.findall(r"^```python\n#[^\n]* (src/\S+)\n(.*?)^```", page, re.M | re.S):
        with (tmp_path / path).open("a", encoding="utf-8") as file:
            file.write(code)

    (command,) = re.findall(r"^qlearn .*", page, re.M)
    finished = subprocess.run(
        [sys.executable, "-m", *shlex.split(command)],
        env=os.environ | {"PYTHONPATH": str(tmp_path / "src")},
        stdout=subprocess.PIPE,
        check=True,
    )
    ahead = 0.9 * math.log((math.exp(5 * 2) + 1) / 2) / 5
    hall, garden = json.loads(finished.stdout)["q"]
    assert [*hall, *garden] == pytest.approx([2 + ahead, ahead, 2, 0])
