"""A run's episodes, boiled down as they end to a summary and a curve of fixed length."""

import math
from typing import NamedTuple

import numpy as np

from qlearn.engine.arrays import Floats, Ints, Records, at
from qlearn.engine.compiler import inline, kernel, part

UNFINISHED, BUDGET, DIVERGED, ENDLESS = range(4)

SUMMARY = np.dtype(
    [
        ("steps", "i8"),
        ("episodes", "i8"),
        ("mean_return", "f8"),
        ("final_return", "f8"),
        ("reward_per_step", "f8"),
        ("stopped", "i8"),
    ],
    align=True,
)
ACCOUNT = np.dtype(
    [
        ("row", "i8"),
        ("total", "f8"),
        ("late_total", "f8"),
        ("late_episodes", "i8"),
        ("point", "i8"),
        ("point_total", "f8"),
        ("point_steps", "i8"),
        ("point_episodes", "i8"),
    ],
    align=True,
)


@inline
def _ratio(total: float, count: int, valid: bool) -> float:
    return total / count if valid and count > 0 else math.nan


@part
class Ledger(NamedTuple):
    """Time is counted in episodes or in steps. A curve's point is the mean of the episodes that
    ended within `width` of it. The arrays have a row for each run; `account` is the open one's."""

    account: Records
    summaries: Records
    mean_returns: Floats
    mean_lengths: Floats
    by_episode: bool
    width: int
    late_after: int

    def enter_episode(self, steps: int, episodes: int, score: float, length: int) -> None:
        account, time = self.account[0], episodes if self.by_episode else steps
        while time > (account["point"] + 1) * self.width:
            self.close_point()
        account["total"] += score
        account["point_total"] += score
        account["point_steps"] += length
        account["point_episodes"] += 1
        if time > self.late_after:
            account["late_total"] += score
            account["late_episodes"] += 1

    def close_point(self) -> None:
        account = self.account[0]
        row, point, count = at(account["row"]), at(account["point"]), account["point_episodes"]
        self.mean_returns[row, point] = _ratio(account["point_total"], count, True)
        self.mean_lengths[row, point] = _ratio(float(account["point_steps"]), count, True)
        account["point_total"], account["point_steps"], account["point_episodes"] = 0.0, 0, 0
        account["point"] += 1

    def close_account(self, steps: int, episodes: int, open_score: float, stopped: int) -> None:
        """A run that failed gets no scores: those of its good episodes would flatter it."""
        account, valid = self.account[0], stopped == BUDGET
        while account["point"] < self.mean_returns.shape[1]:
            self.close_point()
        summary = self.summaries[account["row"]]
        summary["steps"], summary["episodes"], summary["stopped"] = steps, episodes, stopped
        summary["mean_return"] = _ratio(account["total"], episodes, valid)
        summary["final_return"] = _ratio(account["late_total"], account["late_episodes"], valid)
        summary["reward_per_step"] = _ratio(account["total"] + open_score, steps, valid)


@kernel
def enter_run(
    ledger: Ledger, returns: Floats, lengths: Ints, steps: int, open_score: float, stopped: int
) -> None:
    """Enter a run that is already over."""
    elapsed = 0
    for episode in range(len(returns)):
        elapsed += lengths[episode]
        ledger.enter_episode(elapsed, episode + 1, returns[episode], lengths[episode])
    ledger.close_account(steps, len(returns), open_score, stopped)
