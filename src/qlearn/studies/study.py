"""The result of `sweep`: its arrays, tables, conclusions and plots."""

import dataclasses
import functools
import math
import warnings
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from qlearn import checks
from qlearn.engine import ledger
from qlearn.engine.arrays import Floats, Ints
from qlearn.errors import QlearnError, QlearnWarning
from qlearn.files import outputs
from qlearn.files.atomic import PathLike
from qlearn.learning import training
from qlearn.learning.trainer import INTERRUPTED
from qlearn.studies import frames, statistics, workers
from qlearn.studies.conducting import Means, conduct
from qlearn.studies.entrants import Entrant, setting_column, varying_settings
from qlearn.studies.plan import CURVES, SUMMARIES, Plan
from qlearn.studies.results import Results
from qlearn.studies.running import STOPS
from qlearn.studies.store import OtherStudyError
from qlearn.studies.verdicts import Best, Comparison, estimate, with_interval
from qlearn.views import curves, text

if TYPE_CHECKING:
    import polars as pl
    from matplotlib.axes import Axes

SCORES = {
    "mean_return": "Mean return while learning",
    "final_return": "Mean return in the last tenth",
    "reward_per_step": "Reward per step while learning",
    "value": "Exact value of the final policy",
}
_TABLES = "table", "summary", "curves", "distance"
_RETRACED_SEEDS, _RETRACED_CHECKPOINTS = 30, 20
_REPORTED_AGENTS = 20


def require_score(by: str | None, checkpoints: int) -> None:
    if by is not None and by not in SCORES:
        raise QlearnError(f"There is no score {by!r}. The scores are {', '.join(SCORES)}.")
    if by == "value" and not checkpoints:
        raise QlearnError("The score 'value' needs a sweep with checkpoints=1 or more.")


def carry_out(
    kind: type["Study"], plan: Plan, entrants: list[Entrant], seeds: Ints, means: Means
) -> "Study":
    agents = [entrant.agent for entrant in entrants]
    study = kind(plan, entrants, seeds, conduct(plan, agents, seeds, means), means)
    for _, trouble in study.troubles():
        warnings.warn(f"In this study, {trouble}.", QlearnWarning, stacklevel=3)
    return study


class Study:
    """Arrays are agents × seeds, in the order of `names` and `seeds`; NaN marks a missing figure.

    `by` names a score: "mean_return", "final_return", "reward_per_step" or, with checkpoints,
    "value". Tables are Polars data frames, and their `low` and `high` bound a 95% interval.
    """

    titles = SCORES

    def __init__(
        self, plan: Plan, entrants: list[Entrant], seeds: Ints, results: Results, means: Means
    ) -> None:
        self.problem, self.seeds = plan.problem, seeds
        self.agents = {entrant.name: entrant.agent for entrant in entrants}
        self.names = list(self.agents)
        self._plan, self._entrants, self._results = plan, entrants, results
        self._means = dataclasses.replace(means, executor=None)  # it may be closed by then
        self._summaries = results.arrays["summaries"]
        self.steps: Ints = self._summaries["steps"]
        self.episodes: Ints = self._summaries["episodes"]
        self.mean_return: Floats = self._summaries["mean_return"]
        self.final_return: Floats = self._summaries["final_return"]
        self.reward_per_step: Floats = self._summaries["reward_per_step"]
        self.values: Floats = results.arrays["values"]

    @property
    def stopped(self) -> NDArray[Any]:
        """Why each run ended: "budget", "diverged", "endless" or "interrupted"."""
        names = np.array([STOPS[code] for code in sorted(STOPS)], object)
        return np.asarray(names[self._summaries["stopped"]])

    @property
    def complete(self) -> bool:
        return bool((self._summaries["stopped"] != ledger.UNFINISHED).all())

    @property
    def has_episodes(self) -> bool:
        """Whether `returns` and `lengths` were kept."""
        return self._plan.episodes is not None and self._plan.keep == CURVES

    @property
    def returns(self) -> Floats:
        """Agents × seeds × episodes, undiscounted."""
        return self._by_episode("returns")

    @property
    def lengths(self) -> Floats:
        return self._by_episode("lengths")

    def _by_episode(self, name: str) -> Floats:
        if not self.has_episodes:
            raise QlearnError(
                f"Each episode's {name} are only kept with a budget in episodes and keep='curves' "
                "(which a large study must ask for). study.curves() has their means."
            )
        return self._results.arrays[name]

    @property
    def default_score(self) -> str:
        """The mean return, unless some runs never finished an episode."""
        unended = (self.episodes == 0) & (self._summaries["stopped"] == ledger.BUDGET)
        return "reward_per_step" if unended.any() else "mean_return"

    def _require_score(self, by: str) -> None:
        require_score(by, self._plan.checkpoints)

    def scores(self, by: str | None = None) -> dict[str, Floats]:
        """Each agent's score on each seed."""
        by = by or self.default_score
        self._require_score(by)
        table = self.values[:, :, -1] if by == "value" else self._summaries[by]
        return dict(zip(self.names, table, strict=True))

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
        return frames.stacked(
            labels | {"seed": self.seeds} | {name: array[row] for name, array in figures.items()}
            for row, labels in enumerate(self._labels())
        )

    def _failures(self) -> Ints:
        failed = np.isin(self._summaries["stopped"], [ledger.DIVERGED, ledger.ENDLESS])
        return np.asarray(failed.sum(axis=1))

    def summary(self, by: str | None = None) -> "pl.DataFrame":
        """A row for each agent: its mean score, and how many runs failed."""
        band = statistics.mean_band(statistics.moments_of(np.array([*self.scores(by).values()]).T))
        band["failed"] = self._failures()
        return frames.stacked(
            labels | {name: column[row : row + 1] for name, column in band.items()}
            for row, labels in enumerate(self._labels())
        )

    def _curves(self, of: str) -> Iterator[frames.Block]:
        curves.require_curve(of)
        for row, labels in enumerate(self._labels()):
            band = statistics.mean_band(self._results.moments(row, of))
            yield labels | {self._plan.unit: self._plan.point_times()} | band

    def curves(self, of: str = "returns") -> "pl.DataFrame":
        """Learning curves: the mean over seeds of the episodes' "returns" or "lengths"."""
        return frames.stacked(self._curves(of))

    def _sensitivity(self, setting: str, by: str | None) -> Iterator[frames.Block]:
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
            band = statistics.mean_band(statistics.moments_of(by_seed))
            yield {"agent": family, setting: list(levels)} | band

    def sensitivity(self, setting: str, by: str | None = None) -> "pl.DataFrame":
        """Each agent's score at each value of a setting, averaged over the grid's other ones."""
        return frames.stacked(self._sensitivity(setting, by))

    @functools.cached_property
    def optimal_value(self) -> float | None:
        """None without a model."""
        unstarted = training.start(self.problem, self._entrants[0].agent, 0, self_stopping=False)
        return training.result_of(unstarted, 0, INTERRUPTED).optimal_value

    @functools.cached_property
    def _checkpointed(self) -> "Study":
        """Runs repeat exactly, so checkpoints that were not asked for can be made up for."""
        if self._plan.checkpoints:
            return self
        checkpoints = min(_RETRACED_CHECKPOINTS, self._plan.span)
        plan = dataclasses.replace(self._plan, checkpoints=checkpoints, keep=SUMMARIES)
        return self._sequel(plan, self._entrants, self.seeds[:_RETRACED_SEEDS], store=None)

    def _sequel(self, plan: Plan, entrants: list[Entrant], seeds: Ints, **means: Any) -> "Study":
        study = carry_out(
            type(self), plan, entrants, seeds, dataclasses.replace(self._means, **means)
        )
        if not study.complete:
            raise KeyboardInterrupt
        return study

    def _distance(self) -> Iterator[frames.Block]:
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
        return frames.stacked(self._distance())

    def _name(self, given: str | int) -> str:
        if isinstance(given, int) and -len(self.names) <= given < len(self.names):
            return self.names[given]
        for name, agent in self.agents.items():
            if given in (name, agent):
                return name
        hint = checks.suggestion(str(given), self.names)
        raise QlearnError(f"This study has no agent {given!r}.{hint} study.names lists them.")

    def compare(self, first: str | int, second: str | int, by: str | None = None) -> Comparison:
        """Two agents, by name or number, seed by seed."""
        names = self._name(first), self._name(second)
        return Comparison.of(self.scores(by), *names, by or self.default_score)

    def ranking(self, by: str | None = None) -> list[str]:
        """Best first. Fewer failed runs come before a better mean of the others."""
        means = [estimate(scores)[0] for scores in self.scores(by).values()]
        order = np.lexsort((np.negative(means), self._failures(), np.isnan(means)))
        return [self.names[row] for row in order]

    def has_a_choice(self, by: str | None = None) -> bool:
        """Whether there are several agents, and a score to choose one by."""
        return len(self.names) > 1 and not np.isnan([*self.scores(by).values()]).all()

    def best(
        self, by: str | None = None, *, seeds: int | None = None, executor: Any = None
    ) -> Best:
        """The leading agent, scored on `seeds` fresh seeds: by default as many as chose it."""
        workers.require_executor(executor)
        by = by or self.default_score
        name = self.ranking(by)[0]
        if math.isnan(chosen_at := estimate(self.scores(by)[name])[0]):
            raise QlearnError(f"No run has a {by}, so no agent is the best.")
        after = int(self.seeds.max()) + 1
        fresh = range(after, after + (checks.optional_whole("seeds", seeds) or len(self.seeds)))
        entrant = self._entrants[self.names.index(name)]
        again = functools.partial(self._sequel, self._plan, [entrant], np.array(fresh))
        try:
            trial = again(executor=executor)
        except OtherStudyError:  # the user's functions keep a cache or a count, which has moved on
            trial = again(executor=executor, store=None)
        score, interval, runs = estimate(trial.scores(by)[name])
        return Best(name, entrant.agent, by, score, interval, fresh, runs, chosen_at)

    def save(self, path: PathLike, what: str = "table") -> None:
        """Write "table", "summary", "curves" or "distance" to a .csv or .parquet file."""
        if what not in _TABLES:
            raise QlearnError(f"A study saves its {', '.join(_TABLES)}; not {what!r}.")
        outputs.check_table_path(path, "a study's table")
        outputs.write_table(getattr(self, what)(), path)

    def plot(self, of: str = "returns", *, ax: "Axes | None" = None) -> "Axes":
        """The learning curves, with their 95% bands."""
        lines = _lines(self._curves(of), self._plan.unit, "mean")
        if all(np.isnan(line.y).all() for line in lines):
            raise QlearnError(curves.NO_EPISODE)
        return curves.draw(ax, lines, self._plan.unit.title(), curves.PER_EPISODE[of])

    def plot_sensitivity(
        self, setting: str, by: str | None = None, *, ax: "Axes | None" = None
    ) -> "Axes":
        lines = _lines(self._sensitivity(setting, by), setting, "mean")
        return curves.draw_levels(ax, lines, setting, self.titles[by or self.default_score])

    def plot_distance(self, *, ax: "Axes | None" = None) -> "Axes":
        lines = _lines(self._distance(), self._plan.unit, "median")
        return curves.draw(ax, lines, self._plan.unit.title(), "Median distance from optimal value")

    def troubles(self) -> list[tuple[str, str]]:
        """A heading and a sentence for each way in which runs fell short of their budget."""
        stops, found = self._summaries["stopped"], []
        for code, what in (
            (ledger.DIVERGED, "diverged, and count in no score"),
            (ledger.ENDLESS, "met an episode that would not end, and count in no score"),
            (ledger.UNFINISHED, "are missing, because it was interrupted"),
        ):
            if count := np.count_nonzero(affected := stops == code):
                row, column = np.unravel_index(affected.argmax(), stops.shape)
                sentence = f"{count:,} of {stops.size:,} runs {what}"
                if code != ledger.UNFINISHED:
                    sentence += (
                        f"; train {self.names[row]} with seed {self.seeds[column]} to see why"
                    )
                found.append((STOPS[code].title(), sentence))
        return found

    def report(self, by: str | None = None) -> str:
        """The agents from best to worst, and which of them may trail only by chance."""
        by, plan = by or self.default_score, self._plan
        scores, ranking = self.scores(by), self.ranking(by)
        rows = [["Agent", self.titles[by], "Against the leader" * (len(ranking) > 1)]]
        for name in ranking[:_REPORTED_AGENTS]:
            # The leader was picked by these scores, so the intervals must hold for every pair.
            pairs = max(math.comb(len(ranking), 2), 1)
            gap = Comparison.of(scores, name, ranking[0], by, pairs)
            rows.append([name, with_interval(*estimate(scores[name])[:2]), _standing(gap)])
        if rest := ranking[_REPORTED_AGENTS:]:
            rows.append([f"and {len(rest):,} more", "", ""])
        limits = (plan.episodes, "episode"), (plan.steps, "step")
        budget = " or ".join(text.count(limit, unit) for limit, unit in limits if limit)
        budget = "at most " * bool(plan.stable) + budget
        runs = f"{text.count(len(ranking), 'agent')} × {text.count(len(self.seeds), 'seed')}"
        facts = [("Runs", f"{runs}, of {budget} each"), *self.troubles()]
        return text.report(f"Study on {self.problem!r}", facts, text.table(rows))

    def __repr__(self) -> str:
        return self.report()


def _standing(gap: Comparison) -> str:
    if gap.first == gap.second:
        return ""
    if math.isnan(gap.interval[0]):
        return "cannot be told"
    return f"{gap.difference:+,.4g}" + ("" if gap.significant else ", may be noise")


def _lines(blocks: Iterator[frames.Block], x: str, y: str) -> list[curves.Line]:
    return [curves.Line(one["agent"], one[x], one[y], one["low"], one["high"]) for one in blocks]
