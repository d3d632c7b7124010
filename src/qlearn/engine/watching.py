"""The learning step with a tape running: the same rule, which also notes down what it does."""

import collections
import inspect
from typing import Any, NamedTuple

import numpy as np

from qlearn.engine.arrays import Bools, Floats, Records, wide
from qlearn.engine.compiler import inline, part
from qlearn.engine.episodes import Life
from qlearn.engine.outlook import ILLEGAL, NO_ACTION, Outlook
from qlearn.engine.rule import Rule, Transition
from qlearn.engine.step import Guide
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
        *_CHOICE,
    ],
    align=True,
)
STATUS = np.dtype(
    [("running", "?"), ("size", "i8"), ("moves", "i8"), ("next_aim", "i8"), *_CHOICE], align=True
)
HERE, PICKER, VALUER, SHARES = ROWS = range(4)
"""A target's rows: the values in its state, those in the next, and each one's part in it."""


@part
class Tape(NamedTuple):
    """The caller leaves room for all that its steps can write."""

    status: Records
    entries: Records
    rows: Floats
    """Entries × ROWS × actions."""
    probe: Floats
    """Zeros, two for each action."""

    def note_choice(self, rule: Any, state: int, action: int) -> None:
        values, status = rule.values.look(state), self.status[0]
        status["chance"] = rule.behaviour(state).probability(values, action)
        status["greedy"], status["ties"] = values.of(action) == values.best, values.ties

    def open_entry(self, kind: int, state: int, action: int, side: int) -> int:
        place = wide(self.status[0]["size"])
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


_count_step, _aim, _correct, _relearn = map(
    inline, (Rule.count_step, Rule.aim, Rule.correct, Rule.relearn)
)

# A named tuple cannot be given more fields by inheritance, so the rule's are copied here, and its
# methods below.
_RuleAndTape: Any = collections.namedtuple("_RuleAndTape", (*Rule._fields, "tape"))  # type: ignore[misc]


def _with_the_rules_methods(cls: type) -> type:
    for name, method in vars(Rule).items():
        if inspect.isfunction(method) and not name.startswith("_") and name not in vars(cls):
            setattr(cls, name, method)
    return cls


@part
@_with_the_rules_methods
class WatchedRule(_RuleAndTape):  # type: ignore[misc]
    def count_step(self: Any, state: int, action: int, side: int) -> None:
        _count_step(self, state, action, side)
        self.tape.status[0]["next_aim"] = REAL

    def relearn(self: Any, step: Transition, side: int) -> None:
        self.tape.status[0]["next_aim"] = REPLAYED
        _relearn(self, step, side)

    def aim(self: Any, step: Transition, next_action: int, side: int) -> float:
        """Prioritised sweeping also aims in order to rank its queue; that is not noted."""
        target, status = _aim(self, step, next_action, side), self.tape.status[0]
        if status["running"] and status["next_aim"] != UNNOTED:
            self.tape.note_aim(self, step, next_action, side, target)
        if status["next_aim"] == REAL and next_action != NO_ACTION:
            self.tape.note_choice(self, step.next_state, next_action)
        status["next_aim"] = UNNOTED
        return target

    def correct(self: Any, state: int, action: int, side: int, error: float) -> None:
        status = self.tape.status[0]
        status["moves"] += 1
        old = self.values.value(state, action, side) if status["running"] else 0.0
        _correct(self, state, action, side, error)
        if status["running"]:
            entry = self.tape.entries[self.tape.open_entry(MOVED, state, action, side)]
            entry["old"], entry["new"] = old, self.values.value(state, action, side)
            entry["error"], entry["alpha"] = error, self.step_size(state, action, side)


@part
class WatchedGuide(NamedTuple):
    guide: Guide

    def lead(self, rule: Any, state: int) -> int:
        action = self.guide.lead(rule, state)
        rule.tape.note_choice(rule, state, action)
        return action

    def overrules(self) -> bool:
        return self.guide.overrules()

    def restrict(self, state: int, legal: Bools) -> None:
        self.guide.restrict(state, legal)


def blank_tape(entries: int, actions: int) -> Tape:
    rows = np.zeros((entries, len(ROWS), actions))
    return Tape(np.zeros(1, STATUS), np.zeros(entries, ENTRY), rows, np.zeros(2 * actions))


def watched(life: Life, tape: Tape) -> Life:
    """The same life, over the same arrays, writing to `tape`."""
    mind: Any = life.mind
    if isinstance(mind.rule, WatchedRule):
        return life
    mind = mind._replace(rule=WatchedRule(*mind.rule, tape), guide=WatchedGuide(mind.guide))
    return life._replace(mind=mind)
