"""Whether a run has settled, judged from its own values and visits."""

from typing import NamedTuple

import numpy as np

from qlearn.engine.arrays import Bools, Floats, Ints
from qlearn.learning.growth import GrowthWatch
from qlearn.policies.value_table import UNKNOWN, first_best

SETTLED_SHARE = 0.01
_FIRST_MILESTONE = 256


class Verdict(NamedTuple):
    """`share` is a loss as a share of what is at stake.

    It is what the policy's changes since step `since` are worth or, if that is None, the most that
    the policy lost in resamplings of the agent's experience.
    """

    since: int | None
    share: float
    settled: bool


class Round(NamedTuple):
    """A stretch of a run without a budget, for a judge to assess."""

    began: int
    terminations: int


class Opinion(NamedTuple):
    """A judge's view of a round; `since` and `share` are as in a verdict."""

    since: int | None
    share: float
    calm: bool
    nearly_calm: bool


def horizon_of(gamma: float, terminations: float, steps: float) -> float:
    """How many steps count toward a value, on average."""
    return 1 / (1 - gamma * (1 - max(terminations, 0.5) / steps))


def worth_of_changes(
    earlier: Ints, q: Floats, informed: Bools, weights: Floats, horizon: float
) -> tuple[float, float]:
    """What following `earlier` would lose by the values `q`, and the stake to compare that with.

    The loss is the mean loss of a step times the horizon (the performance difference lemma). The
    stake is the size of the values or, if smaller, what choosing at random would lose: a constant
    added to every reward must not make the choices look unimportant.
    """
    rows = np.flatnonzero((weights > 0) & informed.any(axis=1))
    if len(rows) == 0:
        return 0.0, 0.0
    q, informed, earlier, weights = q[rows], informed[rows], earlier[rows], weights[rows]
    best = q.max(axis=1, where=informed, initial=-np.inf)
    typical = q.sum(axis=1, where=informed) / informed.sum(axis=1)
    held = np.where(earlier == UNKNOWN, typical, q[np.arange(len(rows)), earlier])
    loss, size, spread = (
        np.average(x, weights=weights) for x in (best - held, np.abs(best), best - typical)
    )
    return float(horizon * loss), float(min(size, horizon * spread) or size or horizon * spread)


class Milestones(GrowthWatch):
    """For a table: also notes the greedy policy, and between the step and the largest value the
    terminations."""

    def next_step(self) -> int:
        if self.notes:
            return 2 * int(self.notes[-1][0])
        return max(
            _FIRST_MILESTONE,
            self._workspace.index.legal.size // 16 * (not self._workspace.index.grows),
        )

    def _snapshot(self, number: int) -> tuple[Ints, Ints]:
        choices = self._workspace.by_state(f"choices_{number % 2}", np.int32, UNKNOWN)
        return choices, self._workspace.by_state(f"state_totals_{number % 2}", np.int64)

    def pass_one(self, has_model: bool) -> None:
        workspace = self._workspace
        q, visits = workspace.held_values(), workspace.visits()
        choices, totals = self._snapshot(len(self.notes))
        choices[:], totals[:] = (
            first_best(q, workspace.informed(visits) & (q > -np.inf)),
            visits.sum(axis=1),
        )
        terminations = int(workspace.position["terminations"])
        self.notes.append([workspace.steps, terminations, self._checked_size()])
        if workspace.gamma == 1 and not has_model:  # a model was checked beforehand
            self._require_no_endless_cycle(int(workspace.arrays["met"].sum()))

    def verdict(self, q: Floats, visits: Ints, informed: Bools) -> Verdict | None:
        """Over at least the last quarter of the run; None if it is too short to tell."""
        workspace = self._workspace
        for number in range(len(self.notes))[:-3:-1]:
            step, terminations, _ = self.notes[number]
            if step <= 0.75 * workspace.steps:
                choices, totals = self._snapshot(number)
                ended = workspace.position["terminations"] - terminations
                horizon = horizon_of(workspace.gamma, ended, workspace.steps - step)
                weights = (visits.sum(axis=1) - totals).astype(float)
                loss, stake = worth_of_changes(choices, q, informed, weights, horizon)
                return (
                    Verdict(int(step), loss / stake, loss <= SETTLED_SHARE * stake)
                    if stake > 0
                    else None
                )
        return None
