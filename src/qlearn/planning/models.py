"""A problem as the solver's arrays, and the models derived from it."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from qlearn.engine import bellman
from qlearn.engine.arrays import Bools, Floats, Ints
from qlearn.engine.bellman import Model
from qlearn.engine.threads import in_slices
from qlearn.problems.mdp import MDP

EPSILON = float(np.finfo(float).eps)

TINY = 100
"""Up to this many states, a chain's equations are solved as a dense band, in next to no time."""


def model_of(problem: MDP) -> Model:
    rows = problem.transitions
    successors, ascending = rows.next_states, rows.ascending
    if rows.terminated is not None and rows.terminated.any():
        successors = np.where(rows.terminated, np.uint32(len(problem.states)), successors)
        ascending = False
    rewards, actions = problem.rewards.ravel(), len(problem.actions)
    return Model(
        rows.starts, successors, rows.probabilities, rewards, problem.terminal, actions, ascending
    )


def matrix_of(model: Model) -> Any:
    """Pairs × (states + the end), over the model's own arrays: never change it in place."""
    arrays = model.probabilities, model.successors.view(np.int32), model.starts.view(np.int32)
    return sparse.csr_array(arrays, shape=(len(model.rewards), len(model.terminal) + 1))


def from_matrix(matrix: Any, rewards: Floats, terminal: Bools) -> Model:
    starts, successors = matrix.indptr.astype(np.uint32), matrix.indices.astype(np.uint32)
    actions = len(rewards) // len(terminal)
    return Model(starts, successors, matrix.data, rewards, terminal, actions, False)


def choosable(model: Model) -> Bools:
    """States × actions: legal, in a state where the episode goes on."""
    return (model.rewards > -np.inf).reshape(-1, model.actions) & ~model.terminal[:, None]


def can_end(model: Model) -> bool:
    """Whether it has a terminal state, or an outcome that leads to the end."""
    furthest = model.successors
    if model.ascending and len(furthest) > 0:  # then long rows need not be read
        furthest = furthest[np.maximum(model.starts[1:], 1) - 1]
    return bool(model.terminal.any() or furthest.max() == len(model.terminal))


def largest(values: Floats) -> float:
    """The greatest size of a value that is not −inf."""
    least = values.min()
    if least == -np.inf:
        least = values.min(where=values > -np.inf, initial=0.0)
    return float(max(values.max(), -least))


def rounding_factor(model: Model) -> float:
    """Times the size of the numbers in it, this bounds the rounding error of one backup."""
    return EPSILON * (int(np.diff(model.starts).max()) + 3)


def at_random(model: Model) -> Model:
    allowed = choosable(model)
    return mixed_chain(model, allowed / np.maximum(allowed.sum(axis=1, keepdims=True), 1))


def mixed_chain(model: Model, shares: Floats) -> Model:
    """The one-action model of drawing actions with these probabilities, states × actions."""
    states, actions = np.nonzero(choosable(model) & (shares > 0))
    entries = shares[states, actions], (states, states * model.actions + actions)
    weights = sparse.csr_array(entries, shape=(len(shares), shares.size))
    return from_matrix(weights @ matrix_of(model), weights @ model.rewards, model.terminal)


def blend(model: Model, used: Bools, other: Any, other_rewards: Floats, share: float) -> Model:
    own = sparse.diags_array(used * (1 - share)) @ matrix_of(model)
    matrix = sparse.csr_array(own + sparse.diags_array(used * share) @ other)
    matrix.eliminate_zeros()
    rewards = model.rewards.copy()
    rewards[used] = (1 - share) * rewards[used] + share * other_rewards[used]
    return from_matrix(matrix, rewards, model.terminal)


def chain_of(model: Model, choices: Ints, epsilon: float = 0.0, order: Ints | None = None) -> Model:
    """The one-action model of following `choices`, with its rows in `order` if that is given."""
    states = len(model.terminal)
    order = np.arange(states, dtype=np.uint32) if order is None else order
    starts = np.empty(states + 1, np.uint32)
    bellman.lay_out_chain(model, order, choices, starts)
    size = int(starts[-1])
    stopped = starts[1:] == starts[:-1]
    chain = Model(
        starts,
        np.empty(size, np.uint32),
        np.empty(size),
        np.empty(states),
        stopped,
        1,
        model.ascending,
    )
    in_slices(bellman.fill_chain, states, size, model, order, choices, chain)
    if epsilon == 0:
        return chain
    random = at_random(model)
    return blend(chain, ~stopped, matrix_of(random), random.rewards, epsilon)


class Backup(NamedTuple):
    q: Floats
    values: Floats
    choices: Ints
    least_change: float
    greatest_change: float


def back_up(model: Model, gamma: float, values: Floats, q: Floats | None = None) -> Backup:
    """One sweep of Q-value iteration, on all cores. `q` is an array to reuse, or empty for none."""
    states = len(model.terminal)
    q = np.empty((states, model.actions)) if q is None else q
    new, choices = np.zeros(states + 1), np.empty(states, np.int32)
    arguments = model, gamma, values, q.ravel(), new, choices
    least, greatest = zip(
        *in_slices(bellman.back_up, states, len(model.successors), *arguments), strict=True
    )
    return Backup(q, new, choices, min(least), max(greatest))


def follow(chain: Model, gamma: float, values: Floats, new: Floats) -> tuple[float, float]:
    """One sweep of a chain, on all cores. Returns the least and the greatest change."""
    changes = in_slices(
        bellman.follow, len(chain.terminal), len(chain.successors), chain, gamma, values, new
    )
    return min(low for low, _ in changes), max(high for _, high in changes)


def first_within(q: Floats, values: Floats, tie: float) -> Ints:
    """Each state's first action that is within `tie` of the state's value."""
    choices = np.empty(len(q), np.int32)
    in_slices(bellman.first_within, len(q), q.size, q, values, tie, choices)
    return choices
