"""Every benchmark in turn, and then one table of each target beside what was measured.

Usage: python benchmarks/targets.py [SCRIPT ...]     (all of them take about 90 minutes)
"""

import json
import os
import platform
import subprocess
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

from timing import VERDICTS, print_header, print_row

SCRIPTS = [
    *("learning", "startup", "defaults", "solving", "logs", "intervals", "sampled_intervals"),
    *("features", "games", "studies", "explaining", "research"),
]


def main(scripts):
    with tempfile.TemporaryDirectory() as folder:
        (verdicts := Path(folder) / "verdicts.jsonl").touch()
        environment, failed = os.environ | {VERDICTS: str(verdicts)}, []
        for script in scripts:
            path = Path(__file__).with_name(f"{script}.py")
            if subprocess.run([sys.executable, path], env=environment, check=False).returncode:
                failed.append(script)
        rows = list(map(json.loads, verdicts.read_text().splitlines()))
    libraries = ", ".join(f"{name} {version(name)}" for name in ("numba", "numpy", "jax", "polars"))
    print(f"\n{os.cpu_count()} cores, Python {platform.python_version()}, {libraries}")
    print_header("What", "Target", "Measured", "")
    for row in rows:
        print_row(*row)
    if failed:
        sys.exit(f"These did not finish, so their rows may be missing: {', '.join(failed)}")


if __name__ == "__main__":
    main(sys.argv[1:] or SCRIPTS)
