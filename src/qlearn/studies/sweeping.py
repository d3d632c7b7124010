"""`sweep`: train several agents from many seeds."""

import dataclasses
import functools
import numbers
from collections.abc import Iterable
from typing import Any

import numpy as np

from qlearn import checks
from qlearn.engine.arrays import Ints
from qlearn.errors import QlearnError
from qlearn.files.atomic import PathLike
from qlearn.games.lineup import Lineup
from qlearn.games.training import game_budget
from qlearn.learning.training import require_an_answer
from qlearn.problems.game import Game
from qlearn.problems.mdp import MDP
from qlearn.problems.problem import Problem, require_problem
from qlearn.studies.conducting import Means
from qlearn.studies.entrants import Agents, Grid, entrants_of
from qlearn.studies.game_study import GameStudy
from qlearn.studies.matches import GamePlan
from qlearn.studies.plan import CURVES, SUMMARIES, Plan
from qlearn.studies.study import Study
from qlearn.studies.workers import require_executor

MAX_SEEDS = 100_000_000
MOST_CURVE_BYTES = 2**29
"""Larger curves are only kept when asked for."""


def sweep(
    problem: Problem | Game,
    agents: Agents | Iterable[Any],
    *,
    seeds: int | Iterable[int],
    steps: int | None = None,
    episodes: int | None = None,
    stable: int | None = None,
    grid: Grid | None = None,
    checkpoints: int = 0,
    keep: str | None = None,
    workers: int | None = None,
    executor: Any = None,
    store: PathLike | None = None,
    progress: bool = True,
) -> Study:
    """Each run is bit for bit `train(problem, agent, steps=…, episodes=…, seed=…)`.

    agents: an agent, a list or {name: agent}. seeds: n for 0 to n − 1, or the seeds themselves.
    grid: {setting: values}; each agent runs with every combination.
    checkpoints: evaluate the greedy policy exactly this many times in each run.
    keep: "curves" of every run, or only "summaries". Left out: curves, up to 512 MiB.
    workers: how many threads or processes; left out, one for each core.
    executor: a `concurrent.futures.Executor` or a Dask client, to run on instead.
    store: a folder that keeps finished runs, so that the same call can finish the rest.

    For a `Game`, each of the agents may be a list of players, and `stable` is as in `train`.

    Ctrl-C returns the runs that have finished.
    """
    seed_list, kept = checked_seeds(seeds), _one_of("keep", keep or CURVES, CURVES, SUMMARIES)
    checkpoints = checks.whole("checkpoints", checkpoints, 0)
    plan: Plan
    if isinstance(problem, Game):
        if checkpoints:
            raise QlearnError("A game has no one optimum for checkpoints to measure against.")
        steps, stable = game_budget(steps, episodes, stable)
        entrants = entrants_of(agents, grid, functools.partial(Lineup.of, game=problem))
        plan = GamePlan(problem, steps, None, kept, 0, stable)
    else:
        if stable is not None:
            raise QlearnError("stable is for a Game. Other runs are compared at equal effort.")
        steps = checks.optional_whole("steps", steps)
        episodes = checks.optional_whole("episodes", episodes)
        plan = Plan(require_problem(problem), steps, episodes, kept, checkpoints)
        entrants = entrants_of(agents, grid)
        _require_feasible(plan)
    if keep is None and 16 * plan.points * len(entrants) * len(seed_list) > MOST_CURVE_BYTES:
        plan = dataclasses.replace(plan, keep=SUMMARIES)

    require_executor(executor)
    means = Means(checks.optional_whole("workers", workers), executor, store, progress)
    if workers is not None and executor is not None:
        raise QlearnError("Give workers or an executor, not both.")
    kind = GameStudy if isinstance(plan, GamePlan) else Study
    return kind.carry_out(plan, entrants, seed_list, means)


def _one_of(name: str, value: object, *choices: str) -> str:
    if not isinstance(value, str) or value not in choices:
        raise QlearnError(f"{name} is {' or '.join(map(repr, choices))}, not {value!r}.")
    return value


def _require_feasible(plan: Plan) -> None:
    if not plan.span:
        raise QlearnError("A sweep needs steps or episodes: runs are compared at equal effort.")
    require_an_answer(plan.problem, plan.steps, plan.episodes)
    if plan.checkpoints and not isinstance(plan.problem.rules, MDP):
        raise QlearnError(
            f"Checkpoints are exact, so they need a model, and {plan.problem.name} has none."
        )
    checks.whole("checkpoints", plan.checkpoints, 0, plan.span)


def checked_seeds(seeds: object) -> Ints:
    if isinstance(seeds, numbers.Real | str) or not isinstance(seeds, Iterable):
        seeds = range(checks.whole("seeds", seeds, 1, MAX_SEEDS))
    if isinstance(seeds, range):
        checks.whole("The number of seeds", len(seeds), 1, MAX_SEEDS)
        for end in (seeds[0], seeds[-1]):
            checks.whole("A seed", end, 0)
        return np.arange(seeds.start, seeds.stop, seeds.step, dtype=np.int64)
    listed = np.array([checks.whole("A seed", seed, 0) for seed in seeds], np.int64)
    checks.whole("The number of seeds", len(listed))
    if len(np.unique(listed)) < len(listed):
        raise QlearnError("A seed is given twice. Its runs would be the same, and count double.")
    return listed
