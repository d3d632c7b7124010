"""What all ledgers share.

A page keeps a list of numbers, its cells, and changes them by writes: [cell, value].
"""

import abc
from collections.abc import Iterable
from typing import Any

import numpy as np

from qlearn.engine.arrays import Floats
from qlearn.errors import QlearnError
from qlearn.explaining.updates import Json, Reader, Reading
from qlearn.explaining.watcher import Reel, Watcher
from qlearn.learning.workspace import Workspace

MAX_VALUES = 60_000
WRITE_SIZE = 0.2
"""The room that a write takes, in plain updates."""


def require_small(name: str, states: int, actions: int) -> None:
    if states * actions > MAX_VALUES:
        raise QlearnError(
            f"{name} has {states * actions:,} values ({states:,} states × {actions:,} actions), "
            f"and a page holds at most {MAX_VALUES:,}. Explain a smaller case of it."
        )


def writes_between(before: Floats, after: Floats) -> list[tuple[int, float]]:
    cells = np.flatnonzero(after != before)
    return list(zip(cells.tolist(), after.flat[cells].tolist(), strict=True))


class Ledger(abc.ABC):
    """Made from a finished trial of the run, which tells what the run will meet."""

    width = 1
    """How many numbers an update moves, without a trace."""
    most_traced: int
    update_size: float
    gap_size: float

    def __init__(self, trial: Watcher) -> None:
        self.problem, self.trial = trial.problem, trial.workspace
        self.sides = 1 + trial.workspace.agent.double
        self.update_size = max(1.0, len(self.problem.actions) / 20)
        self.shown = np.zeros(0)

    @abc.abstractmethod
    def snapshot(self, workspace: Workspace) -> Floats:
        """The cells that the page keeps up with through steps that are left out."""

    @abc.abstractmethod
    def annotate(self, readings: list[Reading], reel: Reel) -> None:
        """Give each update its writes."""

    @abc.abstractmethod
    def describe(self, updates: list[Json]) -> Json:
        """After the last update."""

    def open(self, workspace: Workspace) -> None:
        self.initial, self.shown = self.snapshot(workspace), self.snapshot(workspace)

    def catch_up(self, workspace: Workspace) -> list[tuple[int, float]]:
        before, self.shown = self.shown, self.snapshot(workspace)
        return writes_between(before, self.shown)

    def follow(self, watcher: Watcher, reader: Reader, steps: int) -> list[Json]:
        """The next updates on the way to that step."""
        reel = watcher.tape_toward(steps)
        if len(watcher.workspace.index) > len(self.trial.index):
            raise unrepeatable(self.problem.name)
        readings = reader.read(reel.entries, reel.rows, int(watcher.workspace.position["action"]))
        self.annotate(readings, reel)
        return [reading.update for reading in readings]

    def values(self, workspace: Workspace) -> Floats:
        """States × actions, for a problem with a model."""
        return workspace.values()

    def describe_states(self, labels: Any, updates: Iterable[Json]) -> Json:
        """Every state's name, and a picture of those that were met if the problem draws them."""
        facts: Json = {"states": list(map(str, labels))}
        if (draw := self.problem.draw) is not None:
            met = {update[key] for update in updates for key in ("state", "next") if key in update}
            facts["pictures"] = {x: draw(self.problem.as_given(labels[x])) for x in sorted(met)}
        return facts


def unrepeatable(name: str) -> QlearnError:
    return QlearnError(
        f"Two runs of {name} on one seed differed, so it cannot be explained. Draw its random "
        "numbers only from the generator that it is given."
    )
