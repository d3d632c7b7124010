"""The forms in which a policy may be given. Each becomes a function of the state, whose answer is
an action or {action: probability}."""

import math
import numbers
import reprlib
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qlearn.engine.arrays import Bools, Floats, Ints
from qlearn.errors import QlearnError, UnknownStateError
from qlearn.problems.generators import DrawDetector
from qlearn.problems.labels import MISSING, Label, Labels
from qlearn.problems.transitions import allowed_error

Rule = Callable[[Label], Any]
GivenPolicy = Rule | Mapping[Label, Any] | Sequence[Any] | NDArray[Any]
Choice = int | Floats
"""An action's number, or the probability of each action."""

_FEWEST_REPEATS, _MOST_REPEATS = 128, 2048


def require_policy(given: Any, role: str) -> Any:
    """`given`, if it has one of the forms. A policy's `act` stands for the policy."""
    owner = getattr(given, "__self__", None)
    if hasattr(owner, "backing") and given.__name__ == "act":
        return owner
    if callable(given) or isinstance(given, Mapping | list | tuple | range | np.ndarray):
        return given
    hint = " Pass its .policy." if hasattr(given, "policy") else ""
    raise QlearnError(
        f"The {role} must be a Policy, a function of the state, a dict by state, a vector of "
        f"actions or a states × actions table of probabilities, not {type(given).__name__}.{hint}"
    )


def as_rule(given: Any, role: str, states: Labels | None, actions: Labels) -> Rule:
    """`states` is None where they are not listed. Then an array's rows are states 0, 1, 2…"""
    given = require_policy(given, role)
    if isinstance(given, Unread):
        given = given.entries
    if callable(given):
        rule: Rule = given
        return rule
    if isinstance(given, Mapping):
        return DictPolicy(given, role, states, actions)
    return ArrayPolicy(given, role, states, actions)


class Unread:
    """A dict or vector that waits for its problem, as a setting that can be compared."""

    def __init__(self, given: Any) -> None:
        if isinstance(given, Mapping):
            self.entries: Any = {
                state: dict(x) if isinstance(x, Mapping) else x for state, x in given.items()
            }
        else:
            self.entries = given.tolist() if isinstance(given, np.ndarray) else list(given)

    def __call__(self, state: Label) -> Any:
        return self.entries[state]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Unread) and self.entries == other.entries

    def __hash__(self) -> int:
        return len(self.entries)

    def __repr__(self) -> str:
        return "<policy>"


class DictPolicy:
    def __init__(
        self, given: Mapping[Label, Any], role: str, states: Labels | None, actions: Labels
    ) -> None:
        values = list(given.values())
        fractions = all(isinstance(x, float | np.floating) and x >= 0 for x in values)
        if fractions and all(key in actions for key in given) and math.isclose(sum(values), 1):
            raise QlearnError(
                f"The {role} {reprlib.repr(given)} could be {{action: probability}} for every "
                "state, or {state: action}. For the first, give a function that returns it; for "
                "the second, write the actions as the problem does."
            )
        if states is not None:
            for key in (key for key in given if key not in states):
                raise QlearnError(f"The {role} is a dict by state. {states.describe_missing(key)}")
        self._role, self._states = role, Labels(given)
        self._answers = [dict(x) if isinstance(x, Mapping) else x for x in values]

    def __call__(self, state: Label) -> Any:
        if (row := self._states.find(state)) == MISSING:
            raise UnknownStateError(f"The {self._role} has no action for state {state!r}.")
        return self._answers[row]


class ArrayPolicy:
    """`entries` is a vector of actions' numbers, or a states × actions table of probabilities."""

    def __init__(self, given: Any, role: str, states: Labels | None, actions: Labels) -> None:
        table = numeric_table(given)
        if isinstance(given, np.ndarray) and given.ndim == 0:
            raise QlearnError(f"The {role} is one number, and it needs an entry for each state.")
        self._role, self._actions = role, actions
        self._states = Labels(range(len(given))) if states is None else states
        shape = len(self._states), len(actions)
        if table is not None and not all(row in actions for row in given):
            if table.shape != shape:
                raise QlearnError(f"{role} must be states × actions = {shape}, not {table.shape}.")
            self.entries: Ints | Floats = _normalised(table, role, self._states.__getitem__)
            return
        if len(given) != len(self._states) or len(given) == 0:
            raise QlearnError(
                f"The {role} has {len(given):,} entries, and the problem {shape[0]:,} states."
            )
        if table is not None and table.shape == shape and not _faulty(table).any():
            raise QlearnError(
                f"Each row of the {role} could be an action, or the probabilities of the actions. "
                "Give a dict by state."
            )
        self.entries = _action_numbers(given, role, actions)

    def __call__(self, state: Label) -> Any:
        if (row := self._states.find(state)) == MISSING:
            raise UnknownStateError(
                f"The {self._role} has entries for the states {self._states!r}, and none for "
                f"{reprlib.repr(state)}. Give a dict by state, or a function."
            )
        if self.entries.ndim == 1:
            return self._actions[self.entries[row]]
        return dict(zip(self._actions, self.entries[row].tolist(), strict=True))


def numeric_table(given: Any) -> Floats | None:
    """A copy, if it is a two-way array of numbers."""
    try:
        table = np.array(given)
    except ValueError:
        return None
    return table.astype(float) if table.ndim == 2 and table.dtype.kind in "biuf" else None


def _action_numbers(given: Any, role: str, actions: Labels) -> Ints:
    """The entries may be the actions themselves or their places, as `argmax` gives."""
    entries = given.tolist() if isinstance(given, np.ndarray) else given
    by_label = np.fromiter(map(actions.find, entries), np.int64, len(entries))
    by_place = Labels(range(len(actions))).find_all(entries)
    if by_label.min() == MISSING:
        if by_place.min() == MISSING:
            neither = (by_label == MISSING) & (by_place == MISSING)
            odd = entries[int(neither.argmax() if neither.any() else by_label.argmin())]
            raise QlearnError(f"The {role} is a vector of actions. {actions.describe_missing(odd)}")
        return by_place
    if by_place.min() != MISSING and (by_label != by_place).any():
        row = int((by_label != by_place).argmax())
        raise QlearnError(
            f"In the {role}, {entries[row]!r} could be the action {actions[by_label[row]]!r}, or "
            f"the place of the action {actions[by_place[row]]!r} among {actions!r}. Give a dict "
            "from states to actions."
        )
    return by_label


def _faulty(table: Floats) -> Bools:
    near = np.abs(table.sum(axis=1) - 1) <= allowed_error(max(table.shape[1], 2))
    faulty: Bools = ~near | (table < 0).any(axis=1)
    return faulty


def _normalised(table: Floats, role: str, state_at: Callable[[int], Label]) -> Floats:
    for row in np.flatnonzero(_faulty(table))[:1].tolist():
        raise _not_probabilities(role, state_at(row), table[row].sum())
    normalised: Floats = table / table.sum(axis=1, keepdims=True)
    return normalised


def _not_probabilities(role: str, state: Label, total: float) -> QlearnError:
    return QlearnError(
        f"The {role}'s probabilities in state {state!r} must be at least 0 and sum to 1; they sum "
        f"to {total:.6g}."
    )


def _place_of(action: Label, state: Label, actions: Labels, legal: Bools, role: str) -> int:
    if (place := actions.find(action)) == MISSING or not legal[place]:
        raise illegal_choice(actions, state, action, legal, role)
    return place


def read_answer(
    answer: Any, state: Label, actions: Labels, legal: Bools, role: str = "policy"
) -> Choice:
    if type(answer) in (int, str) or not isinstance(answer, Mapping):
        return _place_of(answer, state, actions, legal, role)
    # Plain Python, as this runs at every step and the dict is short.
    shares, total = np.zeros(len(legal)), 0.0
    for action, share in answer.items():
        chance = float(share) if isinstance(share, float | numbers.Real) else math.nan
        if not chance >= 0:
            raise QlearnError(
                f"The {role} gave {action!r} the probability {share!r} in state {state!r}."
            )
        if chance > 0:
            shares[_place_of(action, state, actions, legal, role)] += chance
            total += chance
    if abs(total - 1) > 1e-9 and abs(total - 1) > allowed_error(max(len(legal), 2)):
        raise _not_probabilities(role, state, total)
    return int(shares.argmax()) if np.count_nonzero(shares) == 1 else shares / total


def drawn(choice: Choice, rng: np.random.Generator) -> int:
    if isinstance(choice, int):
        return choice
    bounds = choice.cumsum()
    return int(bounds.searchsorted(rng.random() * bounds[-1], "right"))


def illegal_choice(
    actions: Labels, state: Label, action: Label, legal: Bools, role: str = "policy"
) -> QlearnError:
    options = Labels(actions[a] for a in np.flatnonzero(legal))
    listed = isinstance(action, list | np.ndarray) and np.shape(action) == legal.shape
    hint = " Return probabilities as {action: probability}." if listed else ""
    return QlearnError(
        f"The {role} chose {action!r} in state {state!r}, where it is not legal. The legal actions "
        f"are {options!r}.{hint}"
    )


def require_repeatable(
    detector: DrawDetector,
    rows: Ints,
    ask: Callable[[int], Choice],
    answered: Callable[[int], Choice],
    states: Labels,
    role: str,
) -> None:
    """Refuse a function that draws its action, as one answer for each state would misdescribe it.

    `detector` was made before it `answered` for these `rows` of `states`. Asking again catches
    the sources of chance that the detector cannot see.
    """
    if len(rows) == 0:
        return
    repeats, fault = min(max(len(rows), _FEWEST_REPEATS), _MOST_REPEATS), None
    with detector.tracing():
        for row in rows[np.arange(repeats) * len(rows) // repeats].tolist():
            if np.count_nonzero(ask(row) != answered(row)):
                fault = f"gave different actions for state {states[row]!r}"
                break
    if fault is not None or detector.drew():
        raise QlearnError(
            f"The {role} {fault or 'draws random numbers'}, and one answer for each state cannot "
            "describe that. Return the probabilities instead, as {action: probability}."
            + " Or use exact=False to sample."
            * (role in ("policy", "baseline"))
        )
