"""Eligibility traces for a linear store: one for each weight, kept only while it matters."""

from typing import Any, NamedTuple

import numpy as np

from qlearn.engine.arrays import Ints, Records, at, wide
from qlearn.engine.compiler import part
from qlearn.engine.credit import FAINTEST_TRACE
from qlearn.engine.rows import FeatureRows
from qlearn.engine.rule import Rule, Transition

FEATURE_TRACE = np.dtype([("cell", "i8"), ("eligibility", "f8")])


@part
class FeatureTraces(NamedTuple):
    decay: float
    accumulating: bool
    entries: Records
    places: Ints
    """For each weight: its entry's place + 1, or 0."""
    live: Ints

    def assign(self, rule: Rule, step: Transition, side: int, error: float) -> None:
        store: Any = rule.values
        followed = rule.target.follow(rule.ahead(step.state, step.action, side))
        self.fade(rule.gamma * self.decay * followed)
        self.strengthen(store.rows, step.state, step.action)

        store.forget_views()
        now, factor = rule.clock[0], store.scaling.factor(store.rows, step.state, step.action)
        for index in range(self.live[0]):
            entry = self.entries[at(index)]
            earlier_visits = max(store.cell_visits(entry["cell"], side) - 1, 0)
            alpha = rule.alpha.current(now["steps"] - 1, now["episodes"], earlier_visits)
            store.shift_weight(entry["cell"], side, alpha * (entry["eligibility"] * error) * factor)

    def fade(self, share: float) -> None:
        kept = 0
        for index in range(self.live[0]):
            entry = self.entries[at(index)]
            cell, eligibility = wide(entry["cell"]), entry["eligibility"] * share
            survives = abs(eligibility) >= FAINTEST_TRACE
            entry = self.entries[at(kept)]
            entry["cell"], entry["eligibility"] = cell, eligibility
            kept += survives
            self.places[at(cell)] = kept * survives
        self.live[0] = kept

    def entry_of(self, cell: int) -> np.void:
        if self.places[at(cell)] == 0:
            fresh = self.entries[at(self.live[0])]
            fresh["cell"], fresh["eligibility"] = cell, 0.0
            self.live[0] += 1
            self.places[at(cell)] = self.live[0]
        entry: np.void = self.entries[at(self.places[at(cell)] - 1)]
        return entry

    def strengthen(self, rows: FeatureRows, state: int, action: int) -> None:
        """Add the pair's features. A replacing trace first gives up what it holds of them: each
        one's own share if they are all 1, and otherwise its component along them."""
        start, stop, shift = rows.active(state, action)
        overlap, norm = 0.0, 0.0
        for place in range(start, stop):
            entry = self.entry_of(rows.cell(place) + shift)
            if not self.accumulating and len(rows.amounts) == 0:
                entry["eligibility"] = 0.0
            overlap += entry["eligibility"] * rows.amount(place)
            norm += rows.amount(place) ** 2
        held = 0.0 if self.accumulating or norm == 0.0 else overlap / norm
        for place in range(start, stop):
            entry, amount = self.entry_of(rows.cell(place) + shift), rows.amount(place)
            entry["eligibility"] = (entry["eligibility"] - held * amount) + amount

    def cut(self) -> None:
        self.fade(0.0)
