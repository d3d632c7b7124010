"""Whether a run has settled, judged from its own values and visits."""

from typing import NamedTuple

import numpy as np

from qlearn.engine.arrays import Bools, Floats, Ints
from qlearn.errors import DivergenceError
from qlearn.learning.workspace import Workspace
from qlearn.policies.value_table import UNKNOWN, first_best
from qlearn.problems.mdp import MDP
from qlearn.problems.problem import Problem

SETTLED_SHARE = 0.01
_FIRST_MILESTONE = 256
_UNBOUNDED_FACTOR = 1000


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


class Milestones:
    """Notes the greedy policy each time the step count doubles, and watches for unbounded
    growth."""

    def __init__(self, workspace: Workspace, notes: list[list[float]] | None = None) -> None:
        self._workspace = workspace
        self.notes = notes or []
        """The step, the terminations and the largest value at each milestone."""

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

    def pass_one(self, problem: Problem | None) -> None:
        workspace = self._workspace
        q, visits = workspace.held_values(), workspace.visits()
        choices, totals = self._snapshot(len(self.notes))
        choices[:], totals[:] = (
            first_best(q, workspace.informed(visits) & (q > -np.inf)),
            visits.sum(axis=1),
        )
        size = float(np.abs(q).max(where=visits > 0, initial=0.0))
        self.notes.append([workspace.steps, int(workspace.position["terminations"]), size])
        if workspace.gamma == 1 and not isinstance(problem, MDP):
            self._require_bounded()

    def finish(self) -> None:
        """A last look, when the run stops."""

    def _require_bounded(self) -> None:
        """Without a discount or a model, values far beyond anything seen must be running away."""
        if len(self.notes) < 3:
            return
        workspace = self._workspace
        (*_, first), (*_, second), (steps, terminations, size) = self.notes[-3:]
        path = max(
            np.count_nonzero(workspace.arrays["met"]), steps / terminations if terminations else 10
        )
        plausible = _UNBOUNDED_FACTOR * path * workspace.position["largest_reward"]
        if size > max(plausible, 1.1 * second) and second > 1.1 * first:
            raise DivergenceError(
                f"The values grow without bound: they reached {size:.3g} by step {steps:,}. With "
                "gamma = 1 the likely cause is a cycle whose rewards never stop. Use a gamma "
                "below 1."
            )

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
