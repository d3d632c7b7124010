"""Getting a study's runs done: cutting the work into pieces, choosing who does it, keeping it."""

import contextlib
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numba
import numpy as np

from qlearn.engine.arrays import Bools, Ints
from qlearn.engine.ledger import UNFINISHED
from qlearn.files.atomic import PathLike
from qlearn.games.lineup import Lineup
from qlearn.games.match import Match
from qlearn.learning import training
from qlearn.learning.agents import Agent
from qlearn.studies import running, workers
from qlearn.studies.copies import own_copies
from qlearn.studies.plan import Piece, Plan
from qlearn.studies.results import Results
from qlearn.studies.store import Store
from qlearn.views.progress import ProgressBar

# A piece should take a tenth of a second or more: Python spends about a millisecond on each.
_BATCHED_UPDATES, _SINGLE_UPDATES = 4_000_000, 20_000
_FEWEST_PIECES = 32


@dataclass(frozen=True)
class Means:
    """Where and how the work is done. None of it changes a result."""

    workers: int | None = None
    executor: Any = None
    store: PathLike | None = None
    progress: bool = True


def conduct(plan: Plan, agents: list[Agent], seeds: Ints, means: Means) -> Results:
    """Ctrl-C leaves the rest of the runs unfinished."""
    results = Results(plan, len(agents), len(seeds))
    store = None if means.store is None else Store(means.store, plan)
    stops = results.arrays["summaries"]["stopped"]
    with contextlib.suppress(KeyboardInterrupt):
        if store is not None:
            for row, agent in enumerate(agents):
                store.restore(row, agent, seeds, results)
        missing = stops == UNFINISHED
        if not missing.any():
            return results
        crew, sizes = _arrange(plan, agents, len(seeds), means)
        done = stops.size - np.count_nonzero(missing)
        with (
            ProgressBar("Sweeping", means.progress) as bar,
            crew as hands,
            contextlib.closing(
                workers.finished(hands, _cut(agents, seeds, missing, sizes))
            ) as work,
        ):
            for piece, figures in work:
                if store and (figures["summaries"]["stopped"] != UNFINISHED).all():
                    store.keep(piece, figures)
                results.add(piece.row, piece.first, figures)
                done += len(piece.seeds)
                bar.update(done / stops.size, f"{done:,} of {stops.size:,} runs")
    return results


def _arrange(
    plan: Plan, agents: list[Agent], seeds: int, means: Means
) -> tuple[contextlib.AbstractContextManager[workers.Crew], list[int]]:
    """Who does the work, and how many of each agent's runs make a piece."""
    # Starting each agent once finds its faults before any work is spent.
    compiled = [_is_compiled(plan, agent) for agent in agents]
    sizes = [
        _piece_size(plan, agent, math.ceil(seeds * len(agents) / _FEWEST_PIECES))
        for agent in agents
    ]
    if means.executor is not None:
        return workers.borrowed(plan, agents, means.executor), sizes
    pieces = sum(math.ceil(seeds / size) for size in sizes)
    count = min(means.workers or numba.config.NUMBA_NUM_THREADS, pieces)
    if all(compiled) or count == 1:
        return workers.threads(plan, count), sizes
    return workers.processes(plan, agents, count), sizes


def _is_compiled(plan: Any, agent: Agent | Lineup) -> bool:
    if isinstance(agent, Lineup):
        return not any(x.calls_back for x in Match(plan.problem, agent, 0, None).workspaces)
    problem, copy = own_copies(plan.problem, agent)
    trainer = training.start(problem, copy, 0, self_stopping=False)
    return trainer.sampler.compiled and not trainer.workspace.calls_back


def _piece_size(plan: Plan, agent: Agent, largest: int) -> int:
    """It does not depend on the workers, so neither does the rounding of merged moments."""
    updates = _BATCHED_UPDATES if running.is_batched(plan, agent) else _SINGLE_UPDATES
    return max(1, min(updates // max(plan.updates_in_a_run(agent), 100), largest))


def _cut(agents: list[Agent], seeds: Ints, missing: Bools, sizes: list[int]) -> Iterator[Piece]:
    for row, (agent, size) in enumerate(zip(agents, sizes, strict=True)):
        edges = np.flatnonzero(np.diff(missing[row], prepend=False, append=False))
        for start, stop in edges.reshape(-1, 2).tolist():
            for first in range(start, stop, size):
                yield Piece(row, first, agent, seeds[first : min(first + size, stop)])
