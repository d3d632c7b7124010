"""What a page needs in order to show an agent's tables at any step.

A write is [cell, value], where cells count through sides × states × actions.
"""

import numpy as np

from qlearn.engine.arrays import Floats, Records
from qlearn.errors import QlearnError
from qlearn.explaining.updates import Json, Reading, finite
from qlearn.learning.workspace import Workspace

MAX_VALUES = 50_000
WRITES_PER_UPDATE = 5
"""So many writes take as much room as one update."""


def require_small(name: str, states: int, actions: int) -> None:
    if states * actions > MAX_VALUES:
        raise QlearnError(
            f"{name} has {states * actions:,} values ({states:,} states × {actions:,} actions), "
            f"and a page holds at most {MAX_VALUES:,}. Explain a smaller case of it."
        )


def writes_between(before: Floats, after: Floats) -> list[tuple[int, float]]:
    cells = np.flatnonzero(after != before)
    return list(zip(cells.tolist(), after.flat[cells].tolist(), strict=True))


class TableLedger:
    """Made from a finished trial of the run, which tells what states it will meet."""

    def __init__(self, trial: Workspace, name: str) -> None:
        self._states, self._actions = trial.index.labels(), len(trial.actions)
        require_small(name, len(self._states), self._actions)
        self._legal = trial.index.legal[: len(self._states)]
        self._sides = 2 if trial.agent.double else 1
        self.most_traced = self._legal.size if trial.agent.trace else 0
        self.per_update = max(1.0, self._actions / 20)
        self.per_trace = 1 / WRITES_PER_UPDATE
        self.per_gap = self._sides * np.count_nonzero(trial.visits()) / WRITES_PER_UPDATE
        self._shown = np.zeros(0)

    def _tables(self, workspace: Workspace) -> Floats:
        initial = workspace.agent.initial
        shape = len(self._states), self._sides, self._actions
        tables = np.full(shape, initial if isinstance(initial, float) else 0.0)
        held = workspace.arrays["sides" if self._sides == 2 else "q"][: tables.size]
        tables.flat[: len(held)] = held
        return np.where(self._legal, tables.swapaxes(0, 1), -np.inf).ravel()

    def open(self, workspace: Workspace) -> Json:
        self._shown = self._tables(workspace)
        states = list(map(str, self._states))
        return {"store": "table", "states": states, "initial": finite(self._shown)}

    def catch_up(self, workspace: Workspace) -> list[tuple[int, float]]:
        """The writes that make up for the steps left out."""
        before, self._shown = self._shown, self._tables(workspace)
        return writes_between(before, self._shown)

    def annotate(self, readings: list[Reading], tape: Records, rows: Floats) -> None:
        cells = (tape["side"] * len(self._states) + tape["state"]) * self._actions + tape["action"]
        writes = list(zip(cells.tolist(), tape["new"].tolist(), strict=True))
        for update, _, moves in readings:
            update["writes"] = [writes[move] for move in moves]
            for cell, value in update["writes"]:
                self._shown[cell] = value

    def values(self, workspace: Workspace) -> Floats:
        """States × actions, for a problem with a model."""
        return workspace.values()
