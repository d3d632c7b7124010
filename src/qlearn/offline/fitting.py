"""`fit`: a policy from a log of decisions."""

import functools
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from qlearn import checks
from qlearn.engine.table import MAX_ACTIONS
from qlearn.errors import QlearnError
from qlearn.offline import evidence
from qlearn.offline.assessment import Assessment
from qlearn.offline.choosing import Solver, choose, solve_counted
from qlearn.offline.escaping import escape_cycles
from qlearn.offline.estimation import Estimate
from qlearn.offline.logs import Bins, Log, read_log
from qlearn.offline.result import Basis, Fit
from qlearn.policies.value_table import UNKNOWN

if TYPE_CHECKING:
    from qlearn.features.kinds import FeatureSet
    from qlearn.learning.agents import Agent
    from qlearn.offline.linear_result import LinearFit

_LONE_SHARE = 0.8


def fit(
    log: Any,
    *,
    gamma: float,
    columns: Mapping[str, Any] | None = None,
    bins: Bins = None,
    features: "FeatureSet | None" = None,
    seed: int = 0,
    caution: float = 1.0,
    agent: "Agent | None" = None,
    updates: int | None = None,
    decimal: str | None = None,
    **least_squares: Any,
) -> "Fit | LinearFit":
    """Choose a policy on half of a log's episodes, and estimate its value on the other half.

    log: a path, a data frame, a dict of columns, or a list of them.
    columns: headers by role, such as {"state": ["tier", "age"], "reward": "profit"}.
    bins: for numeric state columns, {"age": 5} or {"age": [30, 50]}; or one count for all.
    caution: scales the evidence needed to depart from the log's usual action; 0 needs none.
    agent: replay the rows through this agent, for so many `updates`, instead of solving.
    decimal: "." or ",", where the numbers themselves leave it open.
    features: fit weights on these by least squares, in place of a table. It also takes:
        method: "lspi", "fqi", or "lstd" for the values of `policy` (by default the log's own).
        ridge: how strongly weights are drawn toward 0; by default as little as will do.
        hold_out: the share of episodes kept for the estimate; with 0 there is none.
        legal: a function (state, action) that says which actions are allowed.
        problem: the source of the log, for its legal actions, afterstates and form of state.
    """
    gamma, seed = checks.number("gamma", gamma, 0, 1), checks.seed(seed)
    if features is not None:
        from qlearn.offline.linear_fit import fit_features

        if bins or agent is not None or updates is not None or caution != 1:
            raise QlearnError("bins, caution, agent and updates are for a table, not for features.")
        return fit_features(log, gamma, features, columns, decimal, seed, **least_squares)
    for name in least_squares:
        if name in ("method", "policy", "ridge", "hold_out", "legal", "problem"):
            raise QlearnError(
                f"{name} is for least squares: give features too, such as ql.Tiles()."
            )
        raise TypeError(f"fit() got an unexpected keyword argument {name!r}")
    caution = checks.number("caution", caution, 0)
    updates = checks.optional_whole("updates", updates)
    if agent is not None:
        from qlearn.learning.agents import require_agent
        from qlearn.offline import replaying

        replaying.require_suitable(require_agent(agent))
    elif updates is not None:
        raise QlearnError("updates is for replay: give an agent too, such as ql.QLearning().")
    rows = read_log(log, columns, bins, decimal)
    _require_usable(rows, gamma)

    tiny = len(rows) < evidence.FEWEST_ROWS_TO_SPLIT
    held_out = np.zeros(len(rows), bool) if tiny else evidence.hold_out(rows, seed)
    choosing, testing, whole = evidence.count(rows, held_out)
    basis = Basis.TOO_FEW if tiny else Basis.HELD_OUT
    if np.count_nonzero(whole.rows, axis=1).max() == 1:
        testing, basis = whole, Basis.NO_CHOICE

    solver: Solver = solve_counted
    if agent is not None:
        updates = updates or replaying.DEFAULT_UPDATES
        solver = functools.partial(replaying.replay_rows, rows, ~held_out, agent, updates, seed)
    starts = np.bincount(rows.first_states, minlength=len(whole.rows)).astype(float)
    start = starts / starts.sum()
    cautious = choose(choosing, whole.rows, start, gamma, caution, solver)
    logged = Estimate(whole, whole.usual_shares(), start, gamma)
    choices = escape_cycles(cautious, logged)
    # Where the held-out rows had a say in the choice, they cannot vouch for it.
    vouched = np.where(choices == cautious, choices, UNKNOWN)
    reward_range = float(rows.reward.min()), float(rows.reward.max())
    return Fit(
        rows, choices, Assessment(choices, vouched, testing, logged, starts, reward_range), basis
    )


def _mostly_lone_states(log: Log) -> bool:
    many = _LONE_SHARE * len(log)
    if len(log) < evidence.FEWEST_ROWS_TO_SPLIT or len(log.states) < many:
        return False
    return bool(np.count_nonzero(np.bincount(log.state) == 1) >= many)


def _require_usable(log: Log, gamma: float) -> None:
    if _mostly_lone_states(log):
        numeric = [column.name for column in log.coding.columns if not column.is_text]
        example = (
            f", such as bins={{{numeric[0]!r}: 5}} or --bins {numeric[0]}=5" if numeric else ""
        )
        raise QlearnError(
            f"Nearly every state in {log.name} occurs once ({len(log.states):,} states in "
            f"{len(log):,} rows), so there is nothing to compare. Group numbers with "
            f"bins{example}, use features, or leave identifiers out of the state."
        )
    checks.whole("The number of actions", len(log.actions), 1, MAX_ACTIONS)
    size = f"A table of {len(log.states):,} states and {len(log.actions):,} actions"
    checks.fits_in_memory(size, 160 * len(log.states) * len(log.actions))
    if gamma == 1 and not log.terminated.any():
        raise QlearnError(evidence.NO_ENDING)
