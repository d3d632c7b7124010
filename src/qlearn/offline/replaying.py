"""Choosing a policy from a log by replaying its rows through the learning step."""

import numpy as np

from qlearn.engine import replay, table
from qlearn.engine.arrays import Bools, Ints, any_in_row
from qlearn.errors import QlearnError
from qlearn.learning.agents import Agent
from qlearn.learning.workspace import Workspace
from qlearn.offline.choosing import Terms
from qlearn.offline.evidence import Evidence
from qlearn.offline.logs import CUT_OFF, Log
from qlearn.policies.value_table import first_best
from qlearn.problems.labels import Labels
from qlearn.problems.state_index import StateIndex

DEFAULT_UPDATES = 50_000_000
_STAGES = 100
_BURST = 1_000_000
"""Compiled code ignores Ctrl-C, so it makes at most so many updates at once."""


def require_suitable(agent: Agent) -> None:
    if (
        agent.trace > 0
        or agent.memory is not None
        or not isinstance(agent.initial, float)
        or agent.fixed_policy is not None
    ):
        raise QlearnError(
            "fit replays single rows in random order, so its agent cannot have a trace, a replay "
            "of its own, or tables of initial values or target probabilities."
        )


def replay_rows(
    log: Log, used: Bools, agent: Agent, updates: int, seed: int, evidence: Evidence, terms: Terms
) -> Ints:
    index = StateIndex(Labels(range(len(terms.allowed))), len(log.actions), terms.allowed)
    workspace = Workspace(agent, terms.gamma, index, log.actions, seed)
    for values in workspace.estimates():
        cells = values.cells.reshape(len(terms.allowed), -1, len(log.actions))
        cells[:] = np.where(terms.allowed[:, None], cells, -np.inf)
        table.review_all(values)
    steps = _stored_steps(
        log, np.flatnonzero(used & terms.allowed[log.state, log.action]), seed, evidence, terms
    )
    buffer, average = replay.Buffer(0, steps, np.array([len(steps)])), np.zeros(terms.allowed.shape)
    for stage in range(_STAGES):
        for left in range(-(-updates // _STAGES), 0, -_BURST):
            replay.study(buffer, workspace.life.mind.rule, min(left, _BURST))
        if stage >= _STAGES // 2:  # the mean of the later values is far less noisy than the last
            average += workspace.values()
    return first_best(average, terms.allowed)


def _stored_steps(log: Log, rows: Ints, seed: int, evidence: Evidence, terms: Terms) -> np.ndarray:
    state, action, next_state, terminated = (
        x[rows] for x in (log.state, log.action, log.next_state, log.terminated)
    )
    cut = np.flatnonzero((next_state == CUT_OFF) & ~terminated)
    next_state[cut] = _likely_next_states(
        evidence, state[cut].astype(np.int64) * len(log.actions) + action[cut], seed
    )
    dead_end = ~terminated & ~any_in_row(terms.allowed)[next_state]
    steps = np.zeros(len(rows), replay.STORED_STEP)
    steps["state"], steps["action"], steps["next_state"] = state, action, np.maximum(next_state, 0)
    steps["terminated"] = terminated | dead_end
    steps["reward"] = (
        log.reward[rows]
        - terms.penalties[state, action]
        + dead_end * terms.gamma * terms.dead_end_value
    )
    return steps


def _likely_next_states(evidence: Evidence, pairs: Ints, seed: int) -> Ints:
    """For rows that were cut off: a next state drawn from the same pair's other rows."""
    counts = evidence.counts
    totals = np.concatenate([[0.0], np.cumsum(counts.counts * (counts.successors < counts.states))])
    low, high = (
        totals[np.searchsorted(counts.pairs, pairs, side=side)] for side in ("left", "right")
    )
    drawn = low + (high - low) * np.random.default_rng(seed).uniform(0.001, 0.999, len(pairs))
    successors: Ints = counts.successors[np.searchsorted(totals, drawn, side="right") - 1]
    return successors
