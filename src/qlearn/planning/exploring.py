"""The optimum of an ε-greedy agent, whose every choice may be swapped for a random one."""

import math

import numpy as np
from scipy import sparse

from qlearn.engine.bellman import Model
from qlearn.planning.discounted import Optimum
from qlearn.planning.models import at_random, blend, choosable, from_matrix, matrix_of
from qlearn.planning.optimum import optimum_of
from qlearn.problems.labels import Labels

_MOST_GROWTH, _FEW_ENTRIES = 8, 1_000_000


def exploring_optimum(
    model: Model, epsilon: float, gamma: float, tolerance: float, states: Labels
) -> Optimum:
    """Its `q` has the swap mixed in."""
    allowed, random = choosable(model), at_random(model)
    entries = np.diff(random.starts) @ allowed.sum(axis=1)
    if entries <= max(_MOST_GROWTH * len(model.successors), _FEW_ENTRIES):
        owners = np.arange(allowed.size) // model.actions
        rows = matrix_of(random)[owners], random.rewards[owners]
        return optimum_of(blend(model, allowed.ravel(), *rows, epsilon), gamma, tolerance, states)
    count, root = len(states), math.sqrt(gamma)
    detoured = _with_detours(model, random, epsilon, root)
    both = optimum_of(detoured, root, tolerance, Labels([*states, *states]))
    values = np.append(both.values[:count], 0.0)
    return both._replace(q=both.q[:count], values=values, choices=both.choices[:count])


def _with_detours(model: Model, random: Model, epsilon: float, root: float) -> Model:
    """Mixing the random action's outcomes into each row takes memory as the square of the actions.

    Here each state has a twin that holds them once. Going by the twin takes two steps, so the
    discount is its `root`, and the direct way makes up the rest by a chance of ending.
    """
    states, actions = len(model.terminal), model.actions
    used = choosable(model).ravel()
    pairs, own, swapped = np.flatnonzero(used), matrix_of(model).tocoo(), matrix_of(random).tocoo()
    places, stays = np.append(np.arange(states), 2 * states), 1 - epsilon
    edges = [
        (own.row, places[own.col], own.data * used[own.row] * stays * root),
        (pairs, np.full(len(pairs), 2 * states), np.full(len(pairs), stays * (1 - root))),
        (pairs, states + pairs // actions, np.full(len(pairs), epsilon)),
        ((states + swapped.row.astype(np.int64)) * actions, places[swapped.col], swapped.data),
    ]
    rows, columns, chances = map(np.concatenate, zip(*edges, strict=True))
    matrix = sparse.csr_array((chances, (rows, columns)), (2 * used.size, 2 * states + 1))
    matrix.eliminate_zeros()

    rewards = np.append(model.rewards, np.full(used.size, -np.inf))
    rewards[pairs] = stays * rewards[pairs] + epsilon * random.rewards[pairs // actions]
    rewards[used.size :: actions] = 0.0
    return from_matrix(matrix, rewards, np.tile(model.terminal, 2))
