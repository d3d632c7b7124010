"""A tape on which the learning step notes down its targets, and the values that it moves."""

from typing import Any, NamedTuple

import numpy as np

from qlearn.engine.arrays import Floats, Ints, Records, wide
from qlearn.engine.compiler import part
from qlearn.engine.outlook import ILLEGAL, Outlook
from qlearn.engine.rule import Transition
from qlearn.engine.targets import Ahead, Expectation, Maximum

UNNOTED, REAL, REPLAYED, MOVED = range(4)
"""An entry holds the target of a real or a replayed step, or a value that was moved."""

_CHOICE = [("chance", "f8"), ("greedy", "?"), ("ties", "i8")]
ENTRY = np.dtype(
    [
        *(
            (name, "i8")
            for name in ("kind", "state", "action", "side", "next_state", "next_action")
        ),
        *((name, "f8") for name in ("reward", "worth", "best", "mean", "target")),
        *((name, "f8") for name in ("old", "error", "alpha", "new")),
        ("terminated", "?"),
        ("first_weight", "i8"),
        ("stop_weight", "i8"),
        *_CHOICE,
    ],
    align=True,
)
STATUS = np.dtype(
    [("running", "?"), ("size", "i8"), ("moves", "i8"), ("next_aim", "i8"), *_CHOICE], align=True
)
HERE, PICKER, VALUER, SHARES = ROWS = range(4)
"""A target's rows: the values in its state, those in the next, and each one's part in it."""


WEIGHT = np.dtype([("cell", "i8"), ("amount", "f8"), ("old", "f8"), ("new", "f8")])


@part
class NoWeights(NamedTuple):
    noted: Records
    weight_count: Ints

    def note_features(self, store: Any, state: int, action: int, side: int) -> None:
        pass

    def note_results(self, store: Any, first: int, side: int) -> None:
        pass


@part
class Weights(NamedTuple):
    """For a linear store: the weights that each move may change, before and after it."""

    noted: Records
    weight_count: Ints

    def note_weight(self, store: Any, cell: int, amount: float, side: int) -> None:
        weight = self.noted[min(self.weight_count[0], len(self.noted) - 1)]
        weight["cell"], weight["amount"], weight["old"] = cell, amount, store.weights[side][cell]
        self.weight_count[0] += 1

    def note_features(self, store: Any, state: int, action: int, side: int) -> None:
        start, stop, shift = store.rows.active(state, action)
        for entry in range(start, stop):
            self.note_weight(store, store.rows.cell(entry) + shift, store.rows.amount(entry), side)

    def note_results(self, store: Any, first: int, side: int) -> None:
        for place in range(first, min(self.weight_count[0], len(self.noted))):
            self.noted[place]["new"] = store.weights[side][self.noted[place]["cell"]]


@part
class Tape(NamedTuple):
    """The caller leaves room for its steps. Past that, the last entry is written over."""

    status: Records
    entries: Records
    rows: Floats
    """Entries × ROWS × actions."""
    probe: Floats
    """Zeros, two for each action."""
    weights: NoWeights | Weights

    def open_move(self, rule: Any, state: int, action: int, side: int) -> None:
        entry = self.entries[self.open_entry(MOVED, state, action, side)]
        entry["old"] = rule.values.value(state, action, side)
        entry["alpha"] = rule.step_size(state, action, side)
        entry["first_weight"] = self.weights.weight_count[0]
        self.weights.note_features(rule.values, state, action, side)

    def close_move(self, rule: Any, error: float) -> None:
        entry = self.entries[min(self.status[0]["size"], len(self.entries)) - 1]
        entry["new"] = rule.values.value(entry["state"], entry["action"], entry["side"])
        entry["error"], entry["stop_weight"] = error, self.weights.weight_count[0]
        self.weights.note_results(rule.values, entry["first_weight"], entry["side"])

    def note_choice(self, rule: Any, state: int, action: int) -> None:
        values, status = rule.values.look(state), self.status[0]
        status["chance"] = rule.behaviour(state).probability(values, action)
        status["greedy"], status["ties"] = values.of(action) == values.best, values.ties

    def open_entry(self, kind: int, state: int, action: int, side: int) -> int:
        place = min(wide(self.status[0]["size"]), len(self.entries) - 1)
        self.status[0]["size"] += 1
        entry = self.entries[place]
        entry["kind"], entry["state"], entry["action"], entry["side"] = kind, state, action, side
        return place

    def note_aim(
        self, rule: Any, step: Transition, next_action: int, side: int, target: float
    ) -> None:
        status = self.status[0]
        place = self.open_entry(status["next_aim"], step.state, step.action, side)
        entry = self.entries[place]
        entry["reward"], entry["terminated"], entry["target"] = step.reward, step.terminated, target
        entry["next_state"], entry["next_action"] = step.next_state, next_action
        entry["chance"], entry["greedy"] = status["chance"], status["greedy"]
        entry["ties"] = status["ties"]
        entry["old"] = rule.values.value(step.state, step.action, side)
        self.note_row(place, HERE, rule.values.picker(step.state, side))
        if not step.terminated:
            ahead = rule.ahead(step.next_state, next_action, side)
            entry["worth"] = rule.target.worth(ahead)
            entry["best"] = Maximum(False).worth(ahead)
            entry["mean"] = Expectation(False).worth(ahead)
            self.note_row(place, PICKER, ahead.picker)
            self.note_row(place, VALUER, ahead.valuer)
            for action in range(ahead.valuer.actions):
                self.rows[place, SHARES, action] = self.share_of(rule, ahead, action)

    def note_row(self, place: int, row: int, values: Outlook) -> None:
        for action in range(values.actions):
            self.rows[place, row, action] = values.of(action)

    def share_of(self, rule: Any, ahead: Ahead, action: int) -> float:
        """What the target makes of a state where this action is worth 1 and the others nothing."""
        picker = ahead.picker
        if picker.of(action) == ILLEGAL:
            return 0.0
        offset = picker.actions if picker.offset == 0 else 0  # equal offsets mean one estimate
        self.probe[offset + action] = 1.0
        unit = Outlook(self.probe, offset, picker.actions, 1.0, action, 1, picker.legal_count, 1.0)
        share = rule.target.worth(Ahead(ahead.state, ahead.action, picker, unit, ahead.behaviour))
        self.probe[offset + action] = 0.0
        return float(share)


def blank_tape(entries: int, actions: int, weights: int | None) -> Tape:
    """`weights` is None for a table."""
    kind = NoWeights if weights is None else Weights
    return Tape(
        np.zeros(1, STATUS),
        np.zeros(entries, ENTRY),
        np.zeros((entries, len(ROWS), actions)),
        np.zeros(2 * actions),
        kind(np.zeros(weights or 0, WEIGHT), np.zeros(1, np.int64)),
    )
