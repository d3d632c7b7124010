"""Ledgers for tables: plain ones, and those whose pairs share values."""

import numpy as np

from qlearn.engine.arrays import Floats
from qlearn.explaining.ledgers.base import WRITE_SIZE, Ledger, require_small
from qlearn.explaining.updates import Json, Reading, finite
from qlearn.explaining.watcher import Reel, Watcher
from qlearn.learning.shared_workspace import SharedWorkspace
from qlearn.learning.workspace import Workspace


class TableLedger(Ledger):
    """The cells count through sides × states × actions."""

    def __init__(self, trial: Watcher) -> None:
        super().__init__(trial)
        self.states = self.trial.index.labels()
        self.legal = self.trial.index.legal[: len(self.states)]
        require_small(self.problem.name, *self.legal.shape)
        self.most_traced = self.legal.size
        self.gap_size = self.sides * int(np.count_nonzero(self.trial.visits())) * WRITE_SIZE

    def padded(self, held: Floats, size: int) -> Floats:
        """A table that grows has no room yet for the states that it will meet."""
        initial = self.trial.agent.initial
        fill = initial if isinstance(initial, float) else 0.0
        return np.append(held[:size], np.full(max(0, size - len(held)), fill))

    def snapshot(self, workspace: Workspace) -> Floats:
        held = workspace.arrays["sides" if self.sides == 2 else "q"]
        tables = self.padded(held, self.sides * self.legal.size)
        by_side = tables.reshape(len(self.states), self.sides, -1).swapaxes(0, 1)
        return np.where(self.legal, by_side, -np.inf).ravel()

    def annotate(self, readings: list[Reading], reel: Reel) -> None:
        tape, (states, actions) = reel.entries, self.legal.shape
        cells = (tape["side"] * states + tape["state"]) * actions + tape["action"]
        writes = list(zip(cells.tolist(), tape["new"].tolist(), strict=True))
        for update, _, moves in readings:
            self.write(update, [writes[move] for move in moves])

    def write(self, update: Json, writes: list[tuple[int, float]]) -> None:
        """The update's own write comes last, after those of its trace."""
        update["writes"] = writes
        if len(writes) > 1:
            update["traced"] = len(writes) - 1
        for cell, value in writes:
            self.shown[cell] = value

    def describe(self, updates: list[Json]) -> Json:
        return {"initial": finite(self.initial), **self.describe_states(self.states, updates)}


class SharedLedger(TableLedger):
    """The cells count through sides × shared values. A pair is worth its known reward plus the
    value that it is linked to."""

    trial: SharedWorkspace

    def snapshot(self, workspace: Workspace) -> Floats:
        sides = (workspace.arrays[f"weights_{side}"] for side in range(self.sides))
        return np.concatenate([self.padded(held, len(self.trial.cells)) for held in sides])

    def annotate(self, readings: list[Reading], reel: Reel) -> None:
        for update, _, moves in readings:
            noted = reel.weights_of(moves[0]) if moves else []
            first = update["side"] * len(self.trial.cells)
            traced = [x for x in noted[1:] if x.cell != noted[0].cell and x.new != x.old]
            self.write(update, [(first + x.cell, x.new) for x in traced + noted[:1]])

    def describe(self, updates: list[Json]) -> Json:
        trial, sharing = self.trial, self.trial.sharing
        usable = self.legal & trial.by_state("linked", bool)[:, None]
        kind = "afterstate" if sharing.afterstates else "symmetry" if sharing.symmetry else None
        return super().describe(updates) | {
            "known": finite(np.where(usable, trial.by_pair("known"), -np.inf)),
            "links": np.where(usable, trial.by_pair("links", np.int32), -1).ravel().tolist(),
            "sharing": kind,
            "shared": list(map(str, trial.cells)) if sharing.afterstates else None,
        }
