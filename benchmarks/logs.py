"""`ql.fit` from a CSV file to its report, beside Polars only reading that file.

Usage: python benchmarks/logs.py
"""

import multiprocessing
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from timing import judge, print_header, print_row, take_turns

import qlearn as ql

EPISODE_ROWS = 20


def write_log(path, rows, states, successors, text=False, newest_first=False):
    rng, episodes = np.random.default_rng(0), rows // EPISODE_ROWS
    moves, means = rng.integers(states, size=(states, 4, successors)), rng.random((states, 4))
    action = rng.integers(4, size=(episodes, EPISODE_ROWS))
    state = np.zeros((episodes, EPISODE_ROWS + 1), int)
    state[:, 0] = rng.integers(states, size=episodes)
    for step in range(EPISODE_ROWS):
        state[:, step + 1] = moves[
            state[:, step], action[:, step], rng.integers(successors, size=episodes)
        ]
    names = pl.Series([f"segment {n}" if text else n for n in range(states)])
    log = pl.DataFrame(
        {
            "episode": np.arange(rows) // EPISODE_ROWS,
            "state": names[state[:, :-1].ravel()],
            "action": pl.Series(["wait", "email", "call", "discount"])[action.ravel()],
            "reward": (means[state[:, :-1], action].ravel() + rng.normal(size=rows)).round(4),
            "next_state": names[state[:, 1:].ravel()],
            "terminated": np.arange(rows) % EPISODE_ROWS == EPISODE_ROWS - 1,
        }
    )
    if newest_first:
        time = pl.int_range(rows) % EPISODE_ROWS
        log = log.drop("next_state").with_columns(time=time).sort("time", descending=True)
    log.write_csv(path)


def report(path):
    return str(ql.fit(path, gamma=0.95))


def peak_gigabytes(path):
    report(path)
    status = Path("/proc/self/status").read_text()  # unlike getrusage, it is not inherited
    return int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e9


CASES = {
    "1 million rows, 1,000 states": (1_000_000, 1000, 10),
    "10 million rows, 1,000 states": (10_000_000, 1000, 10),
    "10 million rows, 50 text states": (10_000_000, 50, 10, True),
    "10 million rows, newest first, no next_state": (10_000_000, 1000, 10, False, True),
    "10 million rows, 50,000 states": (10_000_000, 50_000, 4),
    "10 million rows, 1,000 states that lead anywhere": (10_000_000, 1000, 1000),
}

if __name__ == "__main__":
    print_header("Log", "`read_csv`, s", "`fit`, s", "Ratio", "Peak, GB")
    results = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "log.csv"
        for name, settings in CASES.items():
            write_log(path, *settings)
            read, fit = take_turns(
                {"read": partial(pl.read_csv, path), "fit": partial(report, path)}, 3
            ).values()
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                peak = pool.apply(peak_gigabytes, [path])
            print_row(name, f"{read:.2f}", f"{fit:.2f}", f"{fit / read:.1f}", f"{peak:.2f}")
            results.append((fit, fit / read, peak))
    seconds, ratios, peaks = map(list, zip(*results, strict=True))
    judge("`fit` of 10 million rows ÷ Polars reading them", ratios[1:4], most=3)
    judge("The same, with 50,000 states or 4 million outcomes", ratios[4:], most=3)
    judge("Its memory", peaks[1:], most=2, form="{:.2f} GB")
    judge("Its time ÷ that of a million rows", seconds[1] / seconds[0], most=10, form="{:.1f}×")
