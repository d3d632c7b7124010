"""A policy in any of its forms, as action numbers or probabilities for a problem."""

import reprlib
import warnings
from typing import Any, NamedTuple

import numpy as np

from qlearn.engine.arrays import Bools, Floats, Ints
from qlearn.engine.randomness import AGENT
from qlearn.errors import QlearnError, QlearnWarning, UnknownStateError
from qlearn.policies.policy import Policy
from qlearn.policies.value_table import UNKNOWN, shares_of
from qlearn.policies.weighted import WeightedValues, softmax
from qlearn.problems.generators import DrawDetector
from qlearn.problems.given_policies import (
    ArrayPolicy,
    Choice,
    GivenPolicy,
    Rule,
    as_rule,
    drawn,
    illegal_choice,
    read_answer,
    require_repeatable,
)
from qlearn.problems.labels import MISSING, Label, Labels
from qlearn.problems.problem import Problem
from qlearn.problems.steppers import Choose, at_random, kept

Decider = Policy | Rule


def as_decider(given: GivenPolicy, role: str, problem: Problem) -> Decider:
    decider = as_rule(given, role, problem.states, problem.actions)
    if isinstance(decider, Policy) and isinstance(decider.backing, WeightedValues):
        moved = decider.backing.moved_to(problem)
        return decider if moved is decider.backing else Policy(moved)
    return decider


def choice_of(
    decider: Decider, actions: Labels, state: Label, legal: Bools, role: str = "policy"
) -> Choice:
    """UNKNOWN if a Policy does not know the state."""
    if not isinstance(decider, Policy):
        return read_answer(decider(state), state, actions, legal, role)
    try:
        if decider.stochastic:
            shares = decider.probabilities(state, mask=legal)
            return read_answer(shares, state, actions, legal, role)
        action = decider.act(state, mask=legal)
    except UnknownStateError:
        return UNKNOWN
    if (place := actions.find_written(action)) == MISSING or not legal[place]:
        raise illegal_choice(actions, state, action, legal, role)
    return place


def chooser(decider: Decider, problem: Problem, seed: int) -> Choose:
    """For a walk. Where a policy knows nothing, the action is random."""
    rng = np.random.default_rng([seed, AGENT])
    any_legal, guessed = at_random(rng), list[Label]()

    def choose(state: Label, legal: Bools) -> int:
        action = drawn(choice_of(decider, problem.actions, kept(state), legal), rng)
        if action != UNKNOWN:
            return action
        if not guessed:
            guessed.append(state)
            warn_of_guess(state)
        return any_legal(state, legal)

    return choose


def warn_of_guess(state: Label) -> None:
    message = f"The policy never saw state {reprlib.repr(state)}, so it acts at random."
    warnings.warn(message, QlearnWarning, stacklevel=3)


def table_choices(policy: Policy, actions: Labels, states: Labels, choices: Ints) -> Ints:
    """Rows of a Policy's `choices`, for `states` and numbered as `actions`."""
    table = policy.table
    rows, columns = table.rows_of(states), table.columns_in(actions)
    if len(table.states) > 0 and rows.max(initial=MISSING) == MISSING:
        raise QlearnError(
            f"The policy is for another problem: its states are {table.states!r}, and the "
            f"problem's are {states!r}."
        )
    own = np.concatenate([choices, np.full((*choices.shape[:-1], 1), UNKNOWN)], axis=-1)[..., rows]
    for choice in np.unique(own[(own != UNKNOWN) & (columns[own] == MISSING)])[:1]:
        raise QlearnError(actions.describe_missing(table.actions[choice]))
    return np.where(own == UNKNOWN, UNKNOWN, columns[own]).astype(np.int32)


class Tabulated(NamedTuple):
    """A policy in every listed state. Where it has no answer, it takes the first legal action."""

    choices: Ints
    """Each state's action, or its likeliest."""
    shares: Floats | None
    """States × actions, if the policy is stochastic."""
    unknown: Bools
    """The states with no answer."""
    failures: dict[int, Exception]
    """Why, where that is an error if the state is reached."""

    def probabilities(self, actions: int) -> Floats:
        return shares_of(self.choices, actions) if self.shares is None else self.shares


def tabulate(
    decider: Decider, role: str, states: Labels, actions: Labels, legal: Bools, asked: Bools
) -> Tabulated:
    """Only the states that are `asked` need an answer."""
    failures: dict[int, Exception] = {}
    if (entries := _entries(decider, states, actions)) is None:
        entries = _ask(decider, role, states, actions, legal, asked, failures)
    return checked(entries, role, states, actions, legal, asked, failures)


def checked(
    entries: Ints | Floats,
    role: str,
    states: Labels,
    actions: Labels,
    legal: Bools,
    asked: Bools,
    failures: dict[int, Exception],
) -> Tabulated:
    """From a vector of action numbers or a table of probabilities, with UNKNOWN or a row of zeros
    for no answer. Illegal choices join the `failures`."""
    shares: Any = entries if entries.ndim == 2 else None
    if shares is None:
        choices: Any = entries
        unknown = choices == UNKNOWN
        illegal = ~unknown & ~legal[np.arange(len(states)), choices]
        culprits = choices
    else:
        choices, unknown, barred = shares.argmax(axis=1), ~shares.any(axis=1), (shares > 0) & ~legal
        illegal, culprits = barred.any(axis=1), barred.argmax(axis=1)
    for row in np.flatnonzero(illegal & asked).tolist():
        action = actions[culprits[row]]
        failures[row] = illegal_choice(actions, states[row], action, legal[row], role)
    if (unknown := unknown | illegal).any():
        choices = np.where(unknown, legal.argmax(axis=1), choices)
        if shares is not None:
            shares = np.where(unknown[:, None], shares_of(choices, len(actions)), shares)
    return Tabulated(choices.astype(np.int32), shares, unknown & asked, failures)


def _entries(decider: Decider, states: Labels, actions: Labels) -> Ints | Floats | None:
    """The whole policy at once, if it is held as an array."""
    if isinstance(decider, ArrayPolicy):
        return decider.entries
    if not isinstance(decider, Policy):
        return None
    if isinstance(decider.backing, WeightedValues) and not decider.backing.has_table:
        return None
    table = decider.table
    if decider.stochastic:
        return softmax(table.q) if (table.states, table.actions) == (states, actions) else None
    return None if table.shared else table_choices(decider, actions, states, table.choices)


def _ask(
    decider: Decider,
    role: str,
    states: Labels,
    actions: Labels,
    legal: Bools,
    asked: Bools,
    failures: dict[int, Exception],
) -> Ints | Floats:
    detector, choices, mixed = DrawDetector(decider), np.full(len(states), UNKNOWN), {}

    def ask(row: int) -> Choice:
        return choice_of(decider, actions, states[row], legal[row], role)

    for row in np.flatnonzero(asked).tolist():
        try:
            choice = ask(row)
        except Exception as failure:
            failures[row] = failure
            continue
        if isinstance(choice, int):
            choices[row] = choice
        else:
            choices[row], mixed[row] = choice.argmax(), choice
    if not isinstance(decider, Policy):
        open_rows = np.flatnonzero((choices != UNKNOWN) & (legal.sum(axis=1) > 1))
        require_repeatable(
            detector, open_rows, ask, lambda row: mixed.get(row, choices[row]), states, role
        )
    if not mixed:
        return choices
    shares = shares_of(choices, len(actions))
    shares[list(mixed)] = list(mixed.values())
    return shares
