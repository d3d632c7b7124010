"""Catching values that run away, long before they overflow."""

from qlearn.engine.error_limits import IMPLAUSIBLE
from qlearn.errors import DivergenceError
from qlearn.learning.workspace import Workspace

_FIRST_MILESTONE = 64
_UNBOUNDED_FACTOR = 1000


class GrowthWatch:
    """Looks at the values each time the step count doubles. They have diverged if they grow while
    far beyond what the rewards and the initial values could add up to."""

    def __init__(self, workspace: Workspace, notes: list[list[float]] | None = None) -> None:
        self._workspace = workspace
        self.notes = notes or []
        """Each milestone's begins with its step, and ends with the largest value."""

    @property
    def is_needed(self) -> bool:
        """Otherwise the updates are averages, or the engine watches each of them."""
        workspace = self._workspace
        return workspace.keeping is not None or workspace.agent.target is not None

    def next_step(self) -> int:
        return 2 * int(self.notes[-1][0]) if self.notes else _FIRST_MILESTONE

    def pass_one(self, has_model: bool) -> None:
        self.notes.append([self._workspace.steps, self._checked_size()])

    def finish(self) -> None:
        """A last look, when the run stops."""
        if self.is_needed:
            self._checked_size()

    def _checked_size(self) -> float:
        workspace = self._workspace
        size = workspace.largest_value()
        earlier = [note[-1] for note in self.notes if note[0] <= workspace.steps / 2]
        if self.is_needed and not size <= max(self._limit(), 1.2 * max(earlier, default=0.0)):
            raise workspace.unbounded_growth(size)
        return size

    def _limit(self) -> float:
        workspace = self._workspace
        if workspace.agent.target is None:
            return IMPLAUSIBLE * workspace.plausible_value()
        # One's own target may add a bonus, even where there are no rewards.
        reward = max(float(workspace.position["largest_reward"]), 1.0)
        return _UNBOUNDED_FACTOR * workspace.reward_limit().plausible(reward, workspace.steps)

    def _require_no_endless_cycle(self, states: int) -> None:
        """Without a discount, values far beyond what any path earns must be running away."""
        if len(self.notes) < 3:
            return
        workspace = self._workspace
        first, second, size = (note[-1] for note in self.notes[-3:])
        steps, terminations = workspace.steps, workspace.position["terminations"]
        path = max(states, steps / terminations if terminations else 10)
        plausible = _UNBOUNDED_FACTOR * path * workspace.position["largest_reward"]
        if size > max(plausible, 1.1 * second) and second > 1.1 * first:
            raise DivergenceError(
                f"The values grow without bound: they reached {size:.3g} by step {steps:,}. With "
                "gamma = 1 the likely cause is a cycle whose rewards never stop. Use a gamma "
                "below 1."
            )
