"""Catching weights that run away, long before they overflow."""

import numpy as np

from qlearn.errors import DivergenceError
from qlearn.learning.feature_workspace import FeatureWorkspace
from qlearn.learning.settling import Milestones
from qlearn.policies.weighted import values_of
from qlearn.problems.problem import Problem

_FIRST_MILESTONE = 64
_WATCHED_STATES = 1024
_IMPLAUSIBLE = 20


class GrowthWatch(Milestones):
    """Looks at recent values each time the step count doubles. They have diverged if they grow
    while far beyond what the rewards and the initial weights could add up to."""

    _workspace: FeatureWorkspace

    def next_step(self) -> int:
        return 2 * int(self.notes[-1][0]) if self.notes else _FIRST_MILESTONE

    def pass_one(self, problem: Problem | None) -> None:
        self.notes.append([self._workspace.steps, self._checked_size()])

    def finish(self) -> None:
        self._checked_size()

    @np.errstate(all="ignore")
    def _checked_size(self) -> float:
        workspace, rows = self._workspace, self._workspace.rows
        values = values_of(rows, workspace.arrays["weights_0"], _WATCHED_STATES)
        known = rows.known[: values.size].reshape(values.shape)
        size = float(np.abs(values - known).max(where=known > -np.inf, initial=0.0))
        horizon = min(workspace.steps, 1 / max(1 - workspace.gamma, 1e-18))
        amount = np.abs(rows.amounts[: _WATCHED_STATES * workspace.width]).max(initial=1.0)
        initial = workspace.arrays["largest_initial"][0] * rows.spans["count"].max() * amount
        plausible = workspace.position["largest_reward"] * horizon + initial
        earlier = [note[1] for note in self.notes if note[0] <= workspace.steps / 2]
        if not size <= max(_IMPLAUSIBLE * plausible, 1.2 * max(earlier, default=0.0)):
            raise DivergenceError(
                f"The values grow without bound: they reached {size:.3g} by step "
                f"{workspace.steps:,}, where at most {plausible:.3g} could be right. The likely "
                f"cause: {workspace.likely_cause()}."
            )
        return size
