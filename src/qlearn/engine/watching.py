"""The learning step with a tape running: the same parts, which also note down what they do."""

import collections
import inspect
from typing import Any, NamedTuple

from qlearn.engine.arrays import Bools
from qlearn.engine.compiler import inline, part
from qlearn.engine.episodes import Life
from qlearn.engine.feature_traces import FeatureTraces
from qlearn.engine.outlook import NO_ACTION
from qlearn.engine.rule import Rule, Transition
from qlearn.engine.step import Guide
from qlearn.engine.tape import REAL, REPLAYED, UNNOTED, Tape

_count_step, _relearn = inline(Rule.count_step), inline(Rule.relearn)
_aim, _correct = inline(Rule.aim), inline(Rule.correct)

# A named tuple cannot gain a field by inheritance, so the rule's fields and methods are copied.
_FIELDS = *Rule._fields, "tape"
_RuleAndTape: Any = collections.namedtuple("_RuleAndTape", _FIELDS)  # type: ignore[misc]


def _with_the_rules_methods(cls: type) -> type:
    for name, method in vars(Rule).items():
        if inspect.isfunction(method) and not name.startswith("_") and name not in vars(cls):
            setattr(cls, name, method)
    return cls


@part
@_with_the_rules_methods
class WatchedRule(_RuleAndTape):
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
        if status["running"]:
            self.tape.open_move(self, state, action, side)
        _correct(self, state, action, side, error)
        if status["running"]:
            self.tape.close_move(self, error)


@part
class WatchedTraces(NamedTuple):
    """Traces on weights move them directly, and not through the rule."""

    traces: FeatureTraces

    def assign(self, rule: Rule, step: Transition, side: int, error: float) -> None:
        watched_rule: Any = rule
        traces, tape, store = self.traces, watched_rule.tape, watched_rule.values
        if tape.status[0]["running"]:
            tape.open_move(rule, step.state, step.action, side)
            for place in range(traces.live[0]):
                tape.weights.note_weight(store, traces.entries[place]["cell"], 0.0, side)
        traces.assign(rule, step, side, error)
        tape.status[0]["moves"] += traces.live[0]
        if tape.status[0]["running"]:
            start, stop, shift = store.rows.active(step.state, step.action)
            if stop - start == 1:  # as in a table
                error *= traces.entry_of(store.rows.cell(start) + shift)["eligibility"]
            tape.close_move(rule, error)

    def cut(self) -> None:
        self.traces.cut()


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


def watched(life: Life, tape: Tape) -> Life:
    """The same life, over the same arrays, writing to `tape`."""
    mind: Any = life.mind
    if isinstance(mind.rule, WatchedRule):
        return life
    rule = WatchedRule._make((*mind.rule, tape))
    credit = WatchedTraces(mind.credit) if isinstance(mind.credit, FeatureTraces) else mind.credit
    return life._replace(
        mind=mind._replace(rule=rule, credit=credit, guide=WatchedGuide(mind.guide))
    )
