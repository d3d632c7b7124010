"""Ledgers for weights on features."""

from typing import Any

import numpy as np

from qlearn.engine import tape
from qlearn.engine.arrays import Floats
from qlearn.engine.outlook import ILLEGAL, NO_ACTION
from qlearn.engine.rows import weigh_all
from qlearn.errors import QlearnError
from qlearn.explaining.ledgers.base import MAX_VALUES, WRITE_SIZE, Ledger
from qlearn.explaining.updates import Json, Reader, Reading, finite
from qlearn.explaining.watcher import Reel, Watcher
from qlearn.learning.feature_workspace import FeatureWorkspace
from qlearn.learning.workspace import Workspace
from qlearn.problems.labels import plain

MAX_ACTIVE = 2000
_FEW_WEIGHTS = 16
_LONGEST_NAME = 40


class FeatureLedger(Ledger):
    """Weight `n` of the page has cells `n * sides + side`. Of many weights, the page holds only
    those that it shows, and catches up on each when it next shows it."""

    trial: FeatureWorkspace

    def __init__(self, trial: Watcher) -> None:
        super().__init__(trial)
        self.width = self.trial.width
        self.most_traced = len(self.trial.arrays.get("feature_trace", ()))
        if self.width > MAX_ACTIVE:
            raise QlearnError(
                f"A page shows at most {MAX_ACTIVE:,} features of a pair, not {self.width:,}."
            )
        self.update_size = 2 + (3 * len(self.problem.actions) + 2 * self.width) * WRITE_SIZE
        self.kept_up = self.trial.size if self.keeps_all() else 0
        self.gap_size = self.sides * self.kept_up * WRITE_SIZE
        self._numbers = {weight: weight for weight in range(self.kept_up)}
        self._first_seen: dict[int, float] = {}
        self._last_seen: dict[int, float] = {}

    def keeps_all(self) -> bool:
        return self.trial.size <= _FEW_WEIGHTS

    def snapshot(self, workspace: Workspace) -> Floats:
        sides = [workspace.arrays[f"weights_{side}"][: self.kept_up] for side in range(self.sides)]
        return np.column_stack(sides).ravel()

    def annotate(self, readings: list[Reading], reel: Reel) -> None:
        for update, aim, moves in readings:
            update.pop("eligibility", None)
            if aim is not None:
                update["here"] = finite(reel.rows[aim, tape.HERE])
                if "shares" in update:
                    update["picker"] = finite(reel.rows[aim, tape.PICKER])
                    update["valuer"] = finite(reel.rows[aim, tape.VALUER])
            self._write(update, reel, moves)

    def _write(self, update: Json, reel: Reel, moves: list[int]) -> None:
        amounts: dict[int, float] = {}
        writes: dict[int, float] = {}
        for weight, amount, old, new in reel.weights_of(moves[0]) if moves else []:
            if amount == 0 and new == old:
                continue
            number = self._numbers.setdefault(weight, len(self._numbers))
            cell = number * self.sides + update["side"]
            if amount != 0:
                amounts[cell] = amounts.get(cell, 0.0) + amount
            if self.kept_up:
                self.shown[cell] = new
            elif cell not in writes:
                self._first_seen.setdefault(cell, old)
                if self._last_seen.get(cell, old) != old:
                    update.setdefault("missed", []).append((cell, old))
                self._last_seen[cell] = new
            writes[cell] = new
        update |= {"features": list(amounts.items()), "writes": list(writes.items())}
        if len(writes) > len(amounts):
            update["traced"] = len(writes) - len(amounts)

    def describe(self, updates: list[Json]) -> Json:
        cells = range(len(self._numbers) * self.sides)
        initial = finite(self.initial) or [self._first_seen.get(cell, 0.0) for cell in cells]
        return {
            "initial": initial,
            "weights": list(map(self.trial.basis.name, self._numbers)),
            "listsAll": self.trial.size <= _FEW_WEIGHTS and self.trial.rows.per_action,
            "scaled": self.trial.agent.alpha is None,
        }


class ModelFeatureLedger(FeatureLedger):
    """If there is room for every pair's features, the page shows every pair's value."""

    def keeps_all(self) -> bool:
        return super().keeps_all() or self._has_room_for_pairs()

    def _has_room_for_pairs(self) -> bool:
        return max(self.trial.size, self.trial.rows.known.size * self.width) <= MAX_VALUES

    def values(self, workspace: Workspace) -> Floats:
        assert isinstance(workspace, FeatureWorkspace)
        values = np.empty((len(workspace.index), len(workspace.actions)))
        weigh_all(workspace.rows, workspace.weights(), values)
        return values

    def describe(self, updates: list[Json]) -> Json:
        rows, states = self.trial.rows, self.trial.index.labels()
        facts = super().describe(updates) | self.describe_states(states, updates)
        if self._has_room_for_pairs():
            known = rows.known[: len(states) * rows.actions]
            facts["known"] = finite(known)
            facts["pairFeatures"] = [
                self._features_of(*divmod(pair, rows.actions)) if known[pair] > ILLEGAL else []
                for pair in range(len(known))
            ]
        return facts

    def _features_of(self, state: int, action: int) -> list[tuple[int, float]]:
        rows = self.trial.rows
        start, stop, shift = rows.active(state, action)
        return [(rows.cell(entry) + shift, rows.amount(entry)) for entry in range(start, stop)]


class RingLedger(FeatureLedger):
    """The engine knows a state only by a slot that is soon reused, so each is named as it comes."""

    def __init__(self, trial: Watcher) -> None:
        super().__init__(trial)
        self._names: list[str | None] = []
        self._pictures: dict[int, str] = {}
        self._in_slot: dict[int, int] = {}

    def catch_up(self, workspace: Workspace) -> list[tuple[int, float]]:
        self._in_slot.clear()
        return super().catch_up(workspace)

    def _name(self, slot: int, state: Any) -> int:
        """A state that a replay brings back from steps that were left out is None."""
        number = self._in_slot[slot] = len(self._names)
        self._names.append(_brief(state))
        if state is not None and self.problem.draw is not None:
            self._pictures[number] = self.problem.draw(state)
        return number

    def follow(self, watcher: Watcher, reader: Reader, steps: int) -> list[Json]:
        now, sampler = watcher.workspace.position, watcher.sampler
        beginning, slot = now["action"] == NO_ACTION, watcher.stand()
        if beginning or slot not in self._in_slot:
            self._name(slot, sampler.as_given(slot))
        updates = super().follow(watcher, reader, watcher.workspace.steps + 1)
        if "next" in updates[0]:
            self._name(updates[0]["next"], sampler.as_given(updates[0]["next"]))
        for update in updates:
            for key in sorted(update.keys() & {"state", "next"}):
                known = self._in_slot.get(update[key])
                update[key] = self._name(update[key], None) if known is None else known
        return updates

    def describe(self, updates: list[Json]) -> Json:
        return super().describe(updates) | {"states": self._names, "pictures": self._pictures}


def _brief(state: Any) -> str | None:
    """None unless the state is short enough to serve as its own name."""
    label = plain(state)
    parts = label if isinstance(label, tuple) else (label,)
    if label is None or any(isinstance(part, tuple) for part in parts):
        return None
    text = ", ".join(f"{part:.3g}" if isinstance(part, float) else str(part) for part in parts)
    return None if len(text) > _LONGEST_NAME else f"({text})" if len(parts) > 1 else text
