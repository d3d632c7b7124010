"""Choosing a policy from counted rows, with caution.

Each pair's reward is lowered by a penalty before the counted model is solved. An action that the
log took less often than its usual one must beat it by about two standard errors, so where evidence
is thin the usual action stays. The penalties vanish as rows accumulate.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from qlearn.engine.arrays import Bools, Floats, Ints
from qlearn.engine.bellman import Model
from qlearn.offline.estimation import Estimate
from qlearn.offline.evidence import Evidence
from qlearn.planning.discounted import solve_discounted
from qlearn.policies.value_table import UNKNOWN

FEWEST_ROWS = 10
"""An action needs this many rows in a state, unless it has half as many as the usual one there."""

_ERRORS_TO_DEPART, _ERRORS_FOR_ALL = 2.0, 0.5
_HIGHEST_GAMMA = 1 - 1e-6  # a counted cycle may lack a way out that the real one has


class Terms(NamedTuple):
    """The problem to solve: the counted model, with these changes."""

    gamma: float
    allowed: Bools
    penalties: Floats
    dead_end_value: float
    """What a state without allowed pairs is worth: as little as the worst known state, not 0."""

    @classmethod
    def cautious_of(cls, logged: Estimate, allowed: Bools) -> "Terms":
        known = logged.values[:-1][~logged.missing]
        worst = float(known.min()) if len(known) else 0.0
        return cls(min(logged.gamma, _HIGHEST_GAMMA), allowed, np.zeros(allowed.shape), worst)


Solver = Callable[[Evidence, Terms], Ints]


def solve_counted(evidence: Evidence, terms: Terms) -> Ints:
    return solve_discounted(_model(evidence, terms), terms.gamma, 1e-8).choices


def _model(evidence: Evidence, terms: Terms) -> Model:
    counts = evidence.counts
    model = counts.model(terms.allowed)
    dead_ends = np.append(model.terminal, False)[counts.successors]
    cost = terms.penalties.ravel() - terms.gamma * terms.dead_end_value * counts.pair_totals(
        model.probabilities * dead_ends
    )
    return model._replace(rewards=model.rewards - cost * terms.allowed.ravel())


def choose(
    evidence: Evidence, rows: Floats, start: Floats, gamma: float, caution: float, solver: Solver
) -> Ints:
    """`rows` counts the whole log. That is safe to use: it says what was done, not what came of
    it."""
    gamma, states = min(gamma, _HIGHEST_GAMMA), np.arange(len(rows))
    usual, most = rows.argmax(axis=1), np.maximum(rows.max(axis=1, keepdims=True), 1)
    allowed = evidence.rows > 0
    if caution > 0:
        allowed &= (rows >= FEWEST_ROWS) | (2 * rows >= most)
        # Without rows of the usual action here, there is nothing to show that another is better.
        allowed &= allowed[states, usual][:, None] | (rows == most)
    if not allowed.any():
        return np.where(rows.any(axis=1), usual, UNKNOWN).astype(np.int32)
    logged = Estimate(evidence, evidence.usual_shares(), start, gamma)
    terms = Terms.cautious_of(logged, allowed)
    # Ties go to the usual action.
    habit = 1e-9 * (np.abs(logged.values).max() or 1.0) * (rows < most)

    values = logged.values
    for _ in range(2 if caution > 0 else 0):  # the noise in a target depends on the values it holds
        noise = evidence.variances(evidence.targets(gamma, values)) / np.maximum(evidence.rows, 1)
        departure = (1 - rows / most) * np.sqrt(noise + noise[states, usual][:, None])
        penalties = caution * (_ERRORS_FOR_ALL * np.sqrt(noise) + _ERRORS_TO_DEPART * departure)
        terms = terms._replace(penalties=penalties + habit)
        values = solve_discounted(_model(evidence, terms), gamma, 1e-6).values
        values[:-1][~allowed.any(axis=1)] = terms.dead_end_value
    choices = np.where(allowed.any(axis=1), solver(evidence, terms), usual)
    return np.where(rows.any(axis=1), choices, UNKNOWN).astype(np.int32)
