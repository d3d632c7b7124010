"""Running a piece of a study of a game."""

import threading
from dataclasses import dataclass
from typing import Any

import numpy as np

from qlearn.engine import ledger as ledgers
from qlearn.engine.arrays import Floats, Ints
from qlearn.errors import DivergenceError
from qlearn.games.match import STABLE, Match
from qlearn.games.result import GameRun
from qlearn.learning.trainer import INTERRUPTED
from qlearn.studies.copies import own_copies
from qlearn.studies.plan import Piece, Plan
from qlearn.usercode.restarts import restartable

_POINTS = 20


@dataclass(frozen=True, eq=False)
class GamePlan(Plan):
    """A run's `values` are: whether it became stable, its cycle's length, each player's payoff in
    greedy play, and the mean of those."""

    problem: Any

    @property
    def value_count(self) -> int:
        return int(self.problem.players + 3)

    @property
    def points(self) -> int:
        return len(self.point_times())

    def point_times(self) -> Ints:
        """A run that may become stable can stop long before its budget, so then they are spread
        by ratio."""
        if self.stable is None or self.stable >= self.span:
            times = np.linspace(0, self.span, _POINTS + 1)[1:]
        else:
            times = np.geomspace(self.stable / 10, self.span, 2 * _POINTS)
        return np.unique(np.maximum(times.round(), 1).astype(np.int64))


def run_matches(
    plan: GamePlan, piece: Piece, values: Floats, cancelled: threading.Event
) -> ledgers.Ledger:
    ledger, lineup = plan.ledger(len(piece.seeds)), piece.agent
    ledger.mean_returns[:] = ledger.mean_lengths[:] = np.nan
    for row, seed in enumerate(piece.seeds.tolist()):
        match, stopped = _match(plan, lineup, seed, ledger.mean_returns[row], cancelled)
        summary = ledger.summaries[row]
        if stopped == INTERRUPTED:
            break
        if stopped is None:
            summary["steps"], summary["stopped"] = match.steps, ledgers.DIVERGED
            summary["mean_return"] = summary["final_return"] = summary["reward_per_step"] = np.nan
            continue
        run = GameRun(match, stopped)
        values[row] = (
            stopped == STABLE,
            len(run.cycle or ()) or np.nan,
            *run.payoffs,
            run.payoffs.mean(),
        )
        summary["steps"], summary["stopped"] = match.steps, ledgers.BUDGET
        summary["mean_return"] = summary["final_return"] = np.nan
        summary["reward_per_step"] = run.earned.mean()
    return ledger


@restartable
def _match(
    plan: GamePlan, lineup: Any, seed: int, curve: Floats, cancelled: threading.Event
) -> tuple[Match, str | None]:
    """With why it stopped, or None if it diverged."""
    game, own_lineup = own_copies(plan.problem, lineup)
    match = Match(game, own_lineup, seed, plan.stable)
    try:
        return match, _play(plan, match, curve, cancelled)
    except DivergenceError:
        return match, None


def _play(plan: GamePlan, match: Match, curve: Floats, cancelled: threading.Event) -> str:
    for point, time in enumerate(plan.point_times().tolist()):
        steps, total = match.steps, match.totals.mean()
        if (stopped := match.run(time, None, cancelled)) == INTERRUPTED:
            break
        curve[point] = (match.totals.mean() - total) / (match.steps - steps)
        if stopped == STABLE:
            break
    return stopped
