import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np

import qlearn
from qlearn.engine.grouping import compact, grouped

SCRIPT = """
import numpy as np, qlearn as ql
problem = ql.MDP.from_arrays(np.ones((1, 1, 1)), [[1]], gamma=0)
print(ql.train(problem, ql.QLearning(alpha=1), steps=1).q[0, 0])
"""


def test_a_second_process_compiles_nothing_until_a_helper_is_edited(tmp_path):
    shutil.copytree(
        Path(qlearn.__file__).parent,
        tmp_path / "qlearn",
        ignore=shutil.ignore_patterns("__pycache__"),
    )
    environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}

    def run():
        result = subprocess.run(
            [sys.executable, "-c", SCRIPT],
            cwd=tmp_path,
            env=environment,
            capture_output=True,
            text=True,
            check=True,
        )
        return float(result.stdout), "compiling" in result.stderr

    assert [run(), run()] == [(1, True), (1, False)]
    rule = tmp_path / "qlearn/engine/rule.py"
    rule.write_text(rule.read_text().replace("return step.reward + ", "return 2 * step.reward + "))
    assert run() == (2, True)


def test_grouping_agrees_with_sorting():
    for high in (50, 2**62):
        keys = np.random.default_rng(0).choice(
            np.random.default_rng(1).integers(high, size=9000), 400_000
        )
        for found, expected in zip(
            compact(keys, high), np.unique(keys, return_inverse=True), strict=True
        ):
            np.testing.assert_array_equal(found, expected)
        np.testing.assert_array_equal(grouped(keys), np.argsort(keys, kind="stable"))
