"""A study's tables, and the plots of them."""

import dataclasses
import functools
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from qlearn.engine import ledger
from qlearn.engine.arrays import Floats
from qlearn.errors import QlearnError
from qlearn.files import outputs
from qlearn.files.atomic import PathLike
from qlearn.learning import training
from qlearn.learning.trainer import INTERRUPTED
from qlearn.planning.moments import moments_of
from qlearn.studies import statistics
from qlearn.studies.entrants import setting_column, varying_settings
from qlearn.studies.plan import SUMMARIES
from qlearn.studies.runs import Runs
from qlearn.views import curves
from qlearn.views.curves import Line

if TYPE_CHECKING:
    import polars as pl
    from matplotlib.axes import Axes

_TABLES = "table", "summary", "curves", "distance"
_RETRACED_SEEDS, _RETRACED_CHECKPOINTS = 30, 20
_FEWEST_RUNS_FOR_A_BAND = 5

Block = Mapping[str, Any]
"""Rows as columns of equal length. A single value stands for a whole column."""


class Tables(Runs):
    def _labels(self) -> list[dict[str, Any]]:
        """For each agent, its name and the settings that the study varies."""
        agents = list(self.agents.values())
        columns = {name: setting_column(agents, name) for name in varying_settings(agents)}
        return [
            {"agent": name, **{key: column[row] for key, column in columns.items()}}
            for row, name in enumerate(self.names)
        ]

    def _columns(self) -> dict[str, Any]:
        figures = {name: self._summaries[name] for name in ledger.SUMMARY.names or ()}
        figures["stopped"] = self.stopped
        if self._plan.checkpoints:
            figures["value"] = self.values[:, :, -1]
        return figures

    def table(self) -> "pl.DataFrame":
        """A row for each run."""
        figures = self._columns()
        return _stacked(
            labels | {"seed": self.seeds} | {name: array[row] for name, array in figures.items()}
            for row, labels in enumerate(self._labels())
        )

    def summary(self, by: str | None = None) -> "pl.DataFrame":
        """A row for each agent: its mean score, and how many runs failed."""
        band = statistics.mean_band(moments_of(np.array([*self.scores(by).values()]).T))
        band["failed"] = self._failures()
        return _stacked(
            labels | {name: column[row : row + 1] for name, column in band.items()}
            for row, labels in enumerate(self._labels())
        )

    def _curves(self, of: str) -> Iterator[Block]:
        curves.require_curve(of)
        for row, labels in enumerate(self._labels()):
            band = statistics.mean_band(self._results.moments(row, of))
            yield labels | {self._plan.unit: self._plan.point_times()} | band

    def curves(self, of: str = "returns") -> "pl.DataFrame":
        """Learning curves: the mean over seeds of the episodes' "returns" or "lengths"."""
        return _stacked(self._curves(of))

    def _sensitivity(self, setting: str, by: str | None) -> Iterator[Block]:
        agents = list(self.agents.values())
        if setting not in (varied := varying_settings(agents)):
            wrong = "does not vary" if setting in agents[0].all_settings() else "has no setting"
            raise QlearnError(
                f"This study {wrong} {setting!r}. It varies {', '.join(varied) or 'nothing'}."
            )
        groups: dict[str, dict[Any, list[Floats]]] = {}
        columns = self._entrants, setting_column(agents, setting), self.scores(by).values()
        for entrant, level, scores in zip(*columns, strict=True):
            groups.setdefault(entrant.family, {}).setdefault(level, []).append(scores)
        for family, levels in groups.items():
            by_seed = np.array([np.mean(scores, axis=0) for scores in levels.values()]).T
            band = statistics.mean_band(moments_of(by_seed))
            yield {"agent": family, setting: list(levels)} | band

    def sensitivity(self, setting: str, by: str | None = None) -> "pl.DataFrame":
        """Each agent's score at each value of a setting, averaged over the grid's other ones."""
        return _stacked(self._sensitivity(setting, by))

    @functools.cached_property
    def optimal_value(self) -> float | None:
        """None without a model."""
        unstarted = training.start(self.problem, self._entrants[0].agent, 0, self_stopping=False)
        return training.result_of(unstarted, 0, INTERRUPTED).optimal_value

    @functools.cached_property
    def _checkpointed(self) -> Self:
        """Runs repeat exactly, so checkpoints that were not asked for can be made up for."""
        if self._plan.checkpoints:
            return self
        checkpoints = min(_RETRACED_CHECKPOINTS, self._plan.span)
        plan = dataclasses.replace(self._plan, checkpoints=checkpoints, keep=SUMMARIES)
        return self._sequel(plan, self._entrants, self.seeds[:_RETRACED_SEEDS], store=None)

    def _distance(self) -> Iterator[Block]:
        if (best := self.optimal_value) is None:
            raise QlearnError(f"{self.problem.name} has no model, so its optimum is unknown.")
        study = self._checkpointed
        for labels, values in zip(self._labels(), study.values, strict=True):
            gaps = np.where(np.isclose(values, best, 1e-6, 1e-6), 0.0, best - values)
            band = statistics.median_band(gaps)
            share = (gaps == 0).sum(axis=0) / np.maximum(band["runs"], 1)
            times = {self._plan.unit: study._plan.checkpoint_times()}
            yield labels | times | band | {"share_optimal": share}

    def distance(self) -> "pl.DataFrame":
        """How far the greedy policy's exact value falls short of the optimum, over time.

        It is the median over seeds, since a policy that never ends can be worth −inf. Without
        checkpoints, the first 30 seeds are run again with 20.
        """
        return _stacked(self._distance())

    def save(self, path: PathLike, what: str = "table") -> None:
        """Write "table", "summary", "curves" or "distance" to a .csv or .parquet file."""
        if what not in _TABLES:
            raise QlearnError(f"A study saves its {', '.join(_TABLES)}; not {what!r}.")
        outputs.check_table_path(path, "a study's table")
        outputs.write_table(getattr(self, what)(), path)

    def plot(self, of: str = "returns", *, ax: "Axes | None" = None) -> "Axes":
        """The learning curves, with their 95% bands."""
        lines = self._lines(self._curves(of), self._plan.unit, "mean")
        if all(np.isnan(line.y).all() for line in lines):
            raise QlearnError(curves.NO_EPISODE)
        return curves.draw(ax, lines, self._plan.unit.title(), curves.PER_EPISODE[of])

    def plot_sensitivity(
        self, setting: str, by: str | None = None, *, ax: "Axes | None" = None
    ) -> "Axes":
        lines = self._lines(self._sensitivity(setting, by), setting, "mean")
        return curves.draw_levels(ax, lines, setting, self.titles[by or self.default_score])

    def plot_distance(self, *, ax: "Axes | None" = None) -> "Axes":
        lines = self._lines(self._distance(), self._plan.unit, "median")
        return curves.draw(ax, lines, self._plan.unit.title(), "Median distance from optimal value")

    def _lines(self, blocks: Iterator[Block], x: str, y: str) -> list[Line]:
        """A point that only a few of the runs reach gets no band, which would dwarf the lines."""
        fewest, lines = min(len(self.seeds), _FEWEST_RUNS_FOR_A_BAND), []
        for one in blocks:
            low, high = np.where(one["runs"] >= fewest, [one["low"], one["high"]], np.nan)
            lines.append(Line(one["agent"], one[x], one[y], low, high))
        return lines


def _stacked(blocks: Iterable[Block]) -> "pl.DataFrame":
    """A missing figure is null, which Polars' own means skip."""
    import polars as pl

    frame: pl.DataFrame = pl.concat(map(pl.DataFrame, blocks), how="vertical_relaxed")
    return frame.with_columns(pl.col(pl.Float64).fill_nan(None))
