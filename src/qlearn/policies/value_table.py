"""A policy as a table: values for each state, and the action chosen there."""

import functools
import reprlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from qlearn import checks
from qlearn.engine.arrays import Bools, Floats, Ints
from qlearn.errors import QlearnError, UnknownStateError
from qlearn.features.sharing import Symmetry
from qlearn.files.archive import Section
from qlearn.policies.coding import StateCoding
from qlearn.policies.rounding import NearStates
from qlearn.policies.shared_values import SharedValues
from qlearn.policies.soundness import require_sound
from qlearn.problems.labels import MISSING, Label, Labels, field_names, is_reset_result
from qlearn.problems.problem import Problem
from qlearn.views import text
from qlearn.views.grid import Layout

UNKNOWN = -1
_SHOWN_STATES = 12
_ARRAYS = "q", "choices", "visits", "untried", "stage_choices", "stage_values"


def first_best(q: Floats, candidates: Bools | None = None) -> Ints:
    """Each state's first best candidate, or UNKNOWN where there is none."""
    values = q if candidates is None else np.where(candidates, q, -np.inf)
    choices: Ints = values.argmax(axis=1).astype(np.int32)
    choices[values[np.arange(len(q)), choices] == -np.inf] = UNKNOWN
    return choices


def shares_of(choices: Ints, actions: int) -> Floats:
    """The choices as probabilities, states × actions."""
    return np.asarray(choices[:, None] == np.arange(actions), dtype=float)


@dataclass(frozen=True, eq=False)
class ValueTable:
    states: Labels
    actions: Labels
    q: Floats
    choices: Ints
    visits: Ints | None = None
    untried: Bools | None = None
    """Legal pairs whose value is only a starting value."""
    stage_choices: Ints | None = None
    """With a horizon: row k − 1 holds the choices for k steps left."""
    stage_values: Floats | None = None
    state_columns: tuple[str, ...] | None = None
    coding: StateCoding | None = None
    """For a table made from a file's columns: how a case becomes a state."""
    layout: Layout | None = None
    shared: SharedValues | None = None
    """What was learned of afterstates or alike pairs, which reaches states that were never met."""

    @classmethod
    def on(
        cls, problem: Problem, states: Labels, q: Floats, choices: Ints, **rest: Any
    ) -> "ValueTable":
        rest |= {"state_columns": problem.state_columns, "layout": problem.layout}
        return cls(states, problem.actions, q, choices, **rest)

    def column_names(self) -> tuple[str, ...]:
        """A name for each part of a state; just "state" unless all states have the same parts."""
        if self.state_columns is not None:
            return self.state_columns
        if len(self._keys) > 1:
            return self._keys
        first = self.states[0] if self.states else None
        if self.states.as_range() is None and all(type(s) is type(first) for s in self.states):
            if (names := field_names(first)) is not None and len(names) > 1:
                return names
            if isinstance(first, tuple) and {len(s) for s in self.states} == {len(first)} > set():
                return (
                    tuple(f"state_{part}" for part in range(len(first)))
                    if first[1:]
                    else ("state",)
                )
        return ("state",)

    @functools.cached_property
    def _holds_dicts(self) -> bool:
        return self.states.as_range() is None and any(isinstance(x, Mapping) for x in self.states)

    @functools.cached_property
    def _keys(self) -> tuple[str, ...]:
        """Those of the states, if all are dicts of the same names."""
        states = self.states if self._holds_dicts else [None]
        keys, *others = {frozenset(x) if isinstance(x, Mapping) else frozenset() for x in states}
        return () if others or not all(isinstance(x, str) for x in keys) else tuple(sorted(keys))

    @functools.cached_property
    def _near(self) -> NearStates:
        return NearStates(self.states)

    def find(self, state: Label) -> int:
        """The state's row, or MISSING."""
        if type(state) not in (int, str, tuple) and isinstance(state, Mapping):
            state = state if self._holds_dicts else self._by_name(state)
        state = state if self.coding is None else self.coding.encode(state)
        row = self.states.find(state)
        return self._alike(state) if row == MISSING else row

    def _by_name(self, state: Mapping[str, Any]) -> Label:
        names = self.column_names()
        if absent := [name for name in names if name not in state]:
            raise QlearnError(f"The state needs {', '.join(names)}; {absent[0]} is missing.")
        parts = tuple(state[name] for name in names)
        return parts if names[1:] or parts in self.states else parts[0]

    def _alike(self, state: Label) -> int:
        """The row of a state that is written in another way, or MISSING."""
        if type(state) is int and str(state) in self.states:
            return self.states.find(str(state))  # a file's column of 1, 2 and "end" is text
        if type(state) is tuple and len(state) == len(self._keys) > 1:
            return self.find(dict(zip(self._keys, state, strict=True)))
        known, visits = (
            [x for x in self._near.rows(state) if self.choices[x] != UNKNOWN],
            self.visits,
        )
        return max(known, key=lambda x: 0 if visits is None else visits[x].sum(), default=MISSING)

    def knows(self, state: Label) -> bool:
        try:
            return self.row(state) is not None
        except QlearnError:
            return False

    def parse(self, words: Sequence[str]) -> Label:
        """The state that a person means by typing these words."""
        if self.coding is None:
            return self.states.parse(",".join(words))
        if len(self.coding.columns) == 1:
            return " ".join(words)
        return (
            tuple(words)
            if words[1:]
            else tuple(x.strip("'\" ") for x in words[0].strip("()").split(","))
        )

    def _known_row(self, state: Label) -> int:
        row = self.find(state)
        if row == MISSING or self.choices[row] == UNKNOWN:
            known = Labels(self.states[r] for r in np.flatnonzero(self.choices != UNKNOWN)[:3])
            advice = "Give a default action for unknown ones."
            if is_reset_result(state):
                advice = "If this is what reset returned, give the observation alone."
            raise UnknownStateError(
                f"The policy never saw state {reprlib.repr(state)}. It knows states such as "
                f"{repr(known)[1:-1] or 'none'}. {advice}"
            )
        return row

    def choices_for(self, steps_left: int | None) -> Ints:
        if steps_left is None:
            return self.choices
        if self.stage_choices is None:
            raise QlearnError("steps_left is for a policy that was solved with a horizon.")
        stage: Ints = self.stage_choices[
            checks.whole("steps_left", steps_left, 1, len(self.stage_choices)) - 1
        ]
        return stage

    def _inferred(self, state: Label) -> Floats | None:
        if self.shared is None or (
            (row := self.find(state)) != MISSING and self.choices[row] != UNKNOWN
        ):
            return None
        return self.shared.row(state)

    def choose(self, state: Label, steps_left: int | None = None, mask: Any = None) -> int:
        """A table needs no mask: it knows the legal actions of its states."""
        if (inferred := self._inferred(state)) is not None:
            return int(inferred.argmax())
        return int(self.choices_for(steps_left)[self._known_row(state)])

    def row(self, state: Label, mask: Any = None) -> Floats:
        inferred = self._inferred(state)
        return self.q[self._known_row(state)] if inferred is None else inferred

    def informed(self) -> Bools:
        legal = self.q > -np.inf
        return legal if self.untried is None else legal & ~self.untried

    def rows_of(self, states: Labels) -> Ints:
        """This table's row for each of `states`, or MISSING."""
        if self.coding is not None:
            return np.fromiter(map(self.find, states), np.int64, len(states))
        if states == self.states:
            return np.arange(len(states))
        rows = self.states.find_all(states)
        for missed in np.flatnonzero(rows == MISSING).tolist():
            rows[missed] = self.find(states[missed])
        return rows

    def columns_in(self, actions: Labels) -> Ints:
        """Each of this table's actions' place among `actions`, or MISSING."""
        places = [actions.find_written(action) for action in self.actions]
        if max(places) == MISSING:
            raise QlearnError(
                f"The policy is for another problem: its actions are {self.actions!r}, and the "
                f"problem's are {actions!r}."
            )
        return np.array(places)

    def relabelled(self, problem: Problem, symmetry: Symmetry | None = None) -> "ValueTable":
        """With the problem's own objects as actions, its grid and its afterstates."""
        places = zip(self.actions, self.columns_in(problem.actions).tolist(), strict=True)
        actions = Labels((a if n == MISSING else problem.actions[n] for a, n in places), "action")
        layout = problem.layout if problem.states == self.states else None
        shared = self.shared and self.shared.on(problem, symmetry)
        return replace(self, actions=actions, layout=layout, shared=shared)

    def summary(self) -> str:
        known = text.count(int(np.count_nonzero(self.choices != UNKNOWN)), "state")
        return f"Policy for {known} and {text.count(len(self.actions), 'action')}"

    def picture(self, rows: Ints | None = None) -> str | None:
        """Arrows for a grid; otherwise the first of `rows` as a table."""
        if self.layout is not None and (arrows := self.layout.draw(self.choices)):
            return arrows
        rows = np.flatnonzero(self.choices != UNKNOWN) if rows is None else rows
        lines = [
            (
                self.states[row],
                self.actions[self.choices[row]],
                text.figure(self.q[row, self.choices[row]]),
            )
            for row in rows[:_SHOWN_STATES]
        ]
        more = f"\n… and {len(rows) - len(lines):,} more" if len(rows) > len(lines) else ""
        return text.table([("state", "action", "value"), *lines]) + more

    def to_section(self) -> Section:
        facts = {
            "kind": "table",
            "states": self.states.to_json(),
            "actions": self.actions.to_json(),
            "state_columns": self.column_names(),
            "coding": None if self.coding is None else self.coding.to_json(),
            "shared": None if self.shared is None else self.shared.to_json(),
        }
        arrays = {name: getattr(self, name) for name in _ARRAYS if getattr(self, name) is not None}
        return Section(facts, arrays)

    @classmethod
    def from_section(cls, section: Section) -> "ValueTable":
        facts = section.facts
        table = cls(
            Labels.from_json(facts["states"], "state"),
            Labels.from_json(facts["actions"], "action"),
            **section.arrays,  # type: ignore[arg-type]
            state_columns=tuple(facts["state_columns"]),
            coding=None if facts["coding"] is None else StateCoding.from_json(facts["coding"]),
            shared=SharedValues.from_json(facts["shared"]) if facts["shared"] else None,
        )
        require_sound(table)
        return table
