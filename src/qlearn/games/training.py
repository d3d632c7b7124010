"""`train`, for one agent on a problem or for several players in a game."""

import warnings
from collections.abc import Sequence
from typing import Any, overload

from qlearn import checks
from qlearn.errors import QlearnError, QlearnWarning
from qlearn.files.atomic import PathLike
from qlearn.games.lineup import Lineup, Player
from qlearn.games.match import Match
from qlearn.games.result import GameRun
from qlearn.learning import training
from qlearn.learning.agents import Agent
from qlearn.learning.run import Run
from qlearn.learning.trainer import INTERRUPTED
from qlearn.problems.game import Game
from qlearn.problems.problem import Problem
from qlearn.usercode.restarts import restartable
from qlearn.views.progress import ProgressBar

DEFAULT_STABLE, MOST_PERIODS = 100_000, 100_000_000


def game_budget(steps: Any, episodes: Any, stable: Any) -> tuple[int, int | None]:
    if episodes is not None:
        raise QlearnError("A repeated game has no episodes. Give steps, stable or both.")
    steps, stable = checks.optional_whole("steps", steps), checks.optional_whole("stable", stable)
    return steps or MOST_PERIODS, stable or (None if steps else DEFAULT_STABLE)


@overload
def train(
    problem: Problem,
    agent: Agent | None = None,
    *,
    steps: int | None = None,
    episodes: int | None = None,
    seed: int | None = None,
    resume: Run | PathLike | None = None,
    progress: bool = True,
) -> Run: ...


@overload
def train(
    problem: Game,
    agent: Agent | Sequence[Player] | None = None,
    *,
    steps: int | None = None,
    stable: int | None = None,
    seed: int | None = None,
    progress: bool = True,
) -> GameRun: ...


@restartable
def train(
    problem: Any,
    agent: Any = None,
    *,
    steps: int | None = None,
    episodes: int | None = None,
    seed: int | None = None,
    resume: Run | PathLike | None = None,
    stable: int | None = None,
    progress: bool = True,
) -> Run | GameRun:
    """Learn until `steps` or `episodes`, whichever comes first; with neither, until settled.

    `seed` is 0 if left out. `resume` goes on from a run or its file, with that run's agent and
    seed; the budget then counts from its first step. Ctrl-C returns what was learned so far.

    For a `Game`, `agent` may be a list with an agent or a fixed policy for each player, and the run
    stops when every greedy policy has stood for `stable` steps.
    """
    if not isinstance(problem, Game):
        if stable is not None:
            raise QlearnError(
                "stable is for a Game. With no budget, a run stops when it has settled."
            )
        return training.train_alone(problem, agent, steps, episodes, seed, resume, progress)
    if resume is not None:
        raise QlearnError(
            "A game's run is not resumed. Give its policies as the agents' initial values."
        )
    steps, stable = game_budget(steps, episodes, stable)
    match = Match(problem, Lineup.of(agent, problem), checks.seed(seed or 0), stable)
    with ProgressBar("Learning", progress) as bar:
        stopped = match.run(steps, bar)
    if stopped == INTERRUPTED:
        message = f"Stopped early, after {match.steps:,} steps: it was interrupted."
        warnings.warn(message, QlearnWarning, stacklevel=2)
    return GameRun(match, stopped)
