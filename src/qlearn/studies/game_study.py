"""The result of `sweep` on a game."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from qlearn.engine.arrays import Bools, Floats
from qlearn.errors import QlearnError
from qlearn.studies.study import Study
from qlearn.studies.tables import Block

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class GameStudy(Study):
    """Its scores are means over the players: "value" is the payoff in a period of greedy play, and
    "reward_per_step" that while learning. A run that has stopped drops out of the curves."""

    titles = {  # noqa: RUF012
        "value": "Mean payoff in greedy play",
        "reward_per_step": "Mean payoff while learning",
    }

    @property
    def default_score(self) -> str:
        return "value"

    @property
    def stable(self) -> Bools:
        """Whether each run stopped because its policies stood still."""
        return np.asarray(self.values[:, :, 0] == 1)

    @property
    def cycle_lengths(self) -> Floats:
        return self.values[:, :, 1]

    @property
    def payoffs(self) -> Floats:
        """Lineups × seeds × players, in a period of greedy play."""
        return self.values[:, :, 2:-1]

    @property
    def stopped(self) -> Any:
        return np.where(self.stable, "stable", super().stopped)

    @property
    def optimal_value(self) -> None:
        return None

    def _distance(self) -> Iterator[Block]:
        raise QlearnError("A game has no one optimum to measure a distance from.")

    def _curves(self, of: str) -> Iterator[Block]:
        if of == "lengths":
            raise QlearnError("A repeated game has no episodes, so it has no curve of lengths.")
        return super()._curves(of)

    def _require_score(self, by: str) -> None:
        if by not in self.titles:
            raise QlearnError(f"A game's scores are {' and '.join(self.titles)}, not {by!r}.")

    def _columns(self) -> dict[str, Any]:
        payoffs = {f"payoff_{n}": x for n, x in enumerate(np.moveaxis(self.payoffs, 2, 0))}
        common = {
            "steps": self.steps,
            "stopped": self.stopped,
            "reward_per_step": self.reward_per_step,
        }
        return common | {
            "value": self.values[:, :, -1],
            **payoffs,
            "cycle_length": self.cycle_lengths,
        }

    def plot(self, of: str = "returns", *, ax: "Axes | None" = None) -> "Axes":
        axes = super().plot(of, ax=ax)
        axes.set(xlabel="Period", ylabel=self.titles["reward_per_step"])
        if self._plan.stable:
            axes.set_xscale("log")
        return axes
