"""The tables that an agent's settings may hold: checked, and fitted to a problem."""

import functools
import numbers
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np

from qlearn import checks
from qlearn.engine.arrays import Bools, Floats
from qlearn.errors import QlearnError, QlearnWarning, UnknownStateError
from qlearn.planning.deciders import tabulate
from qlearn.policies.policy import Policy
from qlearn.policies.weighted import WeightedValues
from qlearn.policies.weights import NamedWeights
from qlearn.problems.given_policies import (
    GivenPolicy,
    Rule,
    Unread,
    as_rule,
    numeric_table,
    require_policy,
)
from qlearn.problems.labels import MISSING, Label, Labels
from qlearn.problems.mdp import MDP
from qlearn.problems.problem import Problem
from qlearn.problems.state_index import StateIndex


def frozen(name: str, given: Any, *, or_list: bool = False) -> Floats:
    try:
        table = np.array(given, dtype=float, order="C")
    except (TypeError, ValueError):
        table = np.zeros(())
    if table.ndim not in (2, 2 - or_list):
        raise QlearnError(f"{name} cannot be {type(given).__name__}: a table is states × actions.")
    if not (table < np.inf).all():
        raise QlearnError(f"{name} holds NaN or +inf.")
    table.flags.writeable = False
    return table


def checked_initial(given: Any) -> float | Floats | Mapping[str, float] | Policy:
    if isinstance(given, NamedWeights):  # they belong to their own features' ranges
        return Policy(WeightedValues(given.basis, np.array(given)))
    if isinstance(given, numbers.Real):
        return checks.number("initial", given)
    if isinstance(given, Mapping):
        return {str(k): checks.number(f"The weight of {k!r}", x) for k, x in given.items()}
    return given if isinstance(given, Policy) else frozen("initial", given, or_list=True)


def _require_shape(name: str, table: Floats, index: StateIndex) -> None:
    if index.grows:
        raise QlearnError(f"This problem does not list its states, so {name} cannot be a table.")
    if table.shape != index.legal.shape:
        raise QlearnError(
            f"{name} must be states × actions = {index.legal.shape}, not {table.shape}."
        )


def starting_values(
    initial: Floats | Mapping[str, float] | Policy, index: StateIndex, actions: Labels
) -> tuple[Floats, Bools]:
    """Values for the index's rows so far, and which of them say something."""
    if isinstance(initial, Mapping):
        raise QlearnError("initial gives weights by name, and this agent keeps a table.")
    if isinstance(initial, Policy):
        table = initial.table
        rows, columns = table.rows_of(index.labels()), table.columns_in(actions)
        if len(table.states) > 0 and rows.max() == MISSING:
            raise QlearnError("The initial policy knows none of this problem's states.")
        given = np.full((len(index), len(actions)), -np.inf)
        shared = np.ix_(rows != MISSING, columns[columns != MISSING])
        given[shared] = np.where(table.informed(), table.q, -np.inf)[rows[rows != MISSING]][
            :, columns != MISSING
        ]
    else:
        _require_shape("initial", initial, index)
        given = initial
    informed = given > -np.inf
    return np.where(informed, given, 0.0), informed


def checked_policy(name: str, given: Any) -> GivenPolicy:
    """As a setting, which later edits to what was given do not change."""
    policy: GivenPolicy = require_policy(given, name)
    if callable(policy):
        return policy
    return Unread(policy) if numeric_table(policy) is None else frozen(name, policy)


def is_function(policy: Any) -> bool:
    return callable(policy) and not isinstance(policy, Policy | Unread)


def target_probabilities(
    policy: GivenPolicy, index: StateIndex, actions: Labels, problem: Problem | None
) -> Floats:
    if index.grows:
        raise QlearnError("target_policy needs a problem that lists its states.")
    states, model = index.labels(), problem and problem.rules
    rule = as_rule(policy, "target_policy", states, actions)
    if problem is not None and is_function(policy):
        rule = functools.partial(_as_given_to, rule, problem)
    live = ~model.terminal if isinstance(model, MDP) else np.ones(len(index), bool)
    own = tabulate(rule, "target_policy", states, actions, index.legal, live)
    # A rule may leave out the states where episodes end, and only a model tells which those are.
    for failure in own.failures.values():
        omitted = isinstance(failure, LookupError | UnknownStateError)
        if not omitted or own.unknown[live].all():
            raise failure
    if own.failures:
        message = (
            f"target_policy has no action for {len(own.failures):,} of the states, such as "
            f"{states[min(own.failures)]!r}. If an episode can go on from one, the target takes "
            "the first legal action there."
        )
        warnings.warn(message, QlearnWarning, stacklevel=2)
    return own.probabilities(len(actions))


def _as_given_to(rule: Rule, problem: Problem, state: Label) -> Any:
    return rule(problem.as_given(state))


def require_legal(probabilities: Floats, index: StateIndex, actions: Labels) -> None:
    for row, column in np.argwhere((probabilities > 0) & ~index.legal)[:1]:
        raise QlearnError(
            f"target_policy takes {actions[column]!r} in state {index.label(row)!r}, where it is "
            "illegal."
        )
