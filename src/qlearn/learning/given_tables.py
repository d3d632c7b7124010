"""The tables that an agent's settings may hold, fitted to a problem's rows and columns."""

from collections.abc import Mapping

import numpy as np

from qlearn.engine.arrays import Bools, Floats
from qlearn.errors import QlearnError
from qlearn.planning.deciders import table_choices
from qlearn.policies.policy import Policy
from qlearn.policies.value_table import UNKNOWN, shares_of
from qlearn.problems.labels import MISSING, Labels
from qlearn.problems.samplers import StateIndex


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


def target_probabilities(policy: Floats | Policy, index: StateIndex, actions: Labels) -> Floats:
    if index.grows:
        raise QlearnError("target_policy needs a problem that lists its states.")
    states = index.labels()
    if isinstance(policy, Policy):
        choices = table_choices(policy, actions, states, policy.table.choices)
        choices = np.where(choices == UNKNOWN, index.legal.argmax(axis=1), choices)
        return shares_of(choices, len(actions))
    _require_shape("target_policy", policy, index)
    sums = policy.sum(axis=1)
    for row in np.flatnonzero((policy < 0).any(axis=1) | (np.abs(sums - 1) > 0.001))[:1]:
        raise QlearnError(
            f"target_policy's probabilities in state {states[row]!r} must be at least 0 and sum "
            f"to 1; they sum to {sums[row]:.6g}."
        )
    normalised: Floats = policy / sums[:, None]
    return normalised


def require_legal(probabilities: Floats, index: StateIndex, actions: Labels) -> None:
    for row, column in np.argwhere((probabilities > 0) & ~index.legal)[:1]:
        raise QlearnError(
            f"target_policy takes {actions[column]!r} in state {index.label(row)!r}, where it is "
            "illegal."
        )
