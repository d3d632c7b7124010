"""A policy, or any function from a state to an action, as action numbers for a problem."""

import copy
import reprlib
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from qlearn.engine.arrays import Bools, Ints
from qlearn.engine.randomness import AGENT
from qlearn.errors import QlearnError, QlearnWarning, UnknownStateError
from qlearn.policies.policy import Policy
from qlearn.policies.value_table import UNKNOWN
from qlearn.policies.weighted import WeightedValues
from qlearn.problems.labels import MISSING, Label, Labels
from qlearn.problems.problem import Problem
from qlearn.problems.steppers import Choose, at_random, kept

Decider = Policy | Callable[[Label], Label]


def as_decider(given: Any, role: str, problem: Problem) -> Decider:
    if isinstance(getattr(given, "__self__", None), Policy):  # policy.act
        given = given.__self__
    if not callable(given):
        hint = " Pass its .policy." if hasattr(given, "policy") else ""
        raise QlearnError(
            f"The {role} must be a Policy or a function from a state to an action, not "
            f"{type(given).__name__}.{hint}"
        )
    if isinstance(given, Policy) and isinstance(given.backing, WeightedValues):
        moved = given.backing.moved_to(problem)
        return given if moved is given.backing else Policy(moved)
    decider: Decider = given
    return decider


def decide(decider: Decider, problem: Problem, state: Label, legal: Bools) -> int:
    """The action's number, or UNKNOWN if a Policy does not know the state."""
    try:
        action = decider.act(state, mask=legal) if isinstance(decider, Policy) else decider(state)
    except UnknownStateError:
        if isinstance(decider, Policy):
            return UNKNOWN
        raise
    place = (problem.actions.find_written if isinstance(decider, Policy) else problem.actions.find)(
        action
    )
    if place == MISSING or not legal[place]:
        raise illegal_choice(problem, state, action, legal)
    return place


def seeded(decider: Decider, rng: np.random.Generator) -> Decider:
    """A stochastic policy that draws from `rng`; any other as it is."""
    if isinstance(decider, Policy) and isinstance(backing := decider.backing, WeightedValues):
        return Policy(WeightedValues(backing.basis, backing.weights, backing.stochastic, rng))
    return decider


def chooser(decider: Decider, problem: Problem, seed: int) -> Choose:
    """For a walk. Where a policy knows nothing, the action is random."""
    rng = np.random.default_rng([seed, AGENT])
    decider, any_legal, guessed = seeded(decider, rng), at_random(rng), list[Label]()

    def choose(state: Label, legal: Bools) -> int:
        action = decide(decider, problem, kept(state), legal)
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


def illegal_choice(problem: Problem, state: Label, action: Label, legal: Bools) -> QlearnError:
    options = Labels(problem.actions[a] for a in np.flatnonzero(legal))
    return QlearnError(
        f"The policy chose {action!r} in state {state!r}, where the legal actions are {options!r}."
    )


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


def require_repeatable(
    decider: Decider, problem: Problem, state: Label, legal: Bools, first: int
) -> None:
    if decide(decider, problem, copy.copy(state), legal) != first:
        raise QlearnError(
            f"The policy gave different actions for state {state!r}, and an exact value needs one. "
            "Use epsilon for random actions, or exact=False to sample."
        )
