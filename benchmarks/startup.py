"""How long the command takes to answer, from a cold cache and a warm one.

Usage: python benchmarks/startup.py
"""

import os
import subprocess
import sys
import tempfile
import time
from functools import partial

from timing import judge, print_header, print_row, take_turns

COMMANDS = ["--help", "train cliff --episodes 500", "train Taxi-v4 --steps 10000", "train Taxi-v4"]


def run(command, cache):
    environment = os.environ | {"NUMBA_CACHE_DIR": cache}
    arguments = [sys.executable, "-m", "qlearn", *command.split()]
    subprocess.run(arguments, env=environment, capture_output=True, check=True)


if __name__ == "__main__":
    print_header("`qlearn …`", "First time, s", "Afterwards, s")
    firsts, laters = [], []
    for command in COMMANDS:
        with tempfile.TemporaryDirectory() as cache:
            began = time.perf_counter()
            run(command, cache)
            first = time.perf_counter() - began
            (later,) = take_turns({command: partial(run, command, cache)}, 3).values()
        print_row(f"`{command}`", f"{first:.2f}", f"{later:.2f}")
        if command == "--help":
            judge("`qlearn --help`", later, most=0.3, form="{:.2f} s")
        else:
            firsts.append(first)
            laters.append(later)
    judge("A short `qlearn train`, once compiled", laters, most=3, form="{:.1f} s")
    judge("The same, the first time", firsts, most=12, form="{:.1f} s")
