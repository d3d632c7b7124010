"""Plots of a run."""

from typing import TYPE_CHECKING, Any

import numpy as np

from qlearn import checks
from qlearn.errors import QlearnError
from qlearn.planning.policy_plots import PolicyPlots
from qlearn.views import curves

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_POINTS = 100


class RunPlots(PolicyPlots):
    agent: Any
    returns: Any
    lengths: Any
    visits: Any

    def plot(
        self, of: str = "returns", *, window: int | None = None, ax: "Axes | None" = None
    ) -> "Axes":
        """The episodes' "returns" or "lengths", as means of `window` episodes: by default a
        hundredth of them."""
        figures = getattr(self, curves.require_curve(of))
        if len(figures) == 0:
            raise QlearnError(curves.NO_EPISODE)
        window = checks.optional_whole("window", window) or -(-len(figures) // _POINTS)
        starts = np.arange(0, len(figures), window)
        ends = np.minimum(starts + window, len(figures))
        means = np.add.reduceat(figures, starts) / (ends - starts)
        name = self.agent.title + (f", means of {window:,}" if window > 1 else "")
        return curves.draw(ax, [curves.Line(name, ends, means)], "Episode", curves.PER_EPISODE[of])

    def plot_visits(self, *, ax: "Axes | None" = None) -> "Axes":
        """How often the agent acted in each state. One that it never acted in is blank."""
        if self.visits is None:
            raise QlearnError("A run with features counts no visits.")
        visits = self.visits.sum(axis=1)
        return self._draw_numbers(ax, np.where(visits > 0, visits, np.nan), "Visits", True)
