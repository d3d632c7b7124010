"""In-place sweeps, for discounted models in which news has far to travel.

Values start at a lower bound, so that each state listens to the neighbours that have news, and
are kept as heights above it, so that faint news is not lost to rounding.
"""

import numpy as np

from qlearn.engine import bellman, graphs
from qlearn.engine.arrays import Floats, Ints
from qlearn.engine.bellman import Model
from qlearn.planning.linear import banded_values, is_narrow
from qlearn.planning.models import can_end, chain_of

_LARGEST_COPY = 40_000_000
"""Up to this many transitions, the model is copied with its states in the order of the sweep."""
_BLOCK = 8
_SWEEPS_WORTH_A_SOLVE = 2_500


def sweep_to_convergence(model: Model, gamma: float, goal: float) -> Floats:
    """Values that a sweep changes by at most `goal`, unless that would take too many sweeps."""
    states = len(model.terminal)
    floor = float(model.rewards.reshape(states, -1).max(axis=1).min())
    floor = min(floor, 0.0) if can_end(model) else floor
    bound, natural = floor / (1 - gamma), np.arange(states, dtype=np.uint32)
    if len(model.successors) > _LARGEST_COPY:
        values = np.append(np.where(model.terminal, 0.0, bound), 0.0)
        return _iterate(model, gamma, goal, values, [natural[::-1].copy(), natural])

    order = _upstream_order(model, gamma, floor)
    copy = _reordered(model, order)
    copy.rewards[:] -= floor
    heights = _iterate(copy, gamma, goal, np.append(np.zeros(states), -bound), [natural])
    values = np.zeros(states + 1)
    values[order] = np.where(copy.terminal, 0.0, heights[:-1] + bound)
    return values


def _iterate(model: Model, gamma: float, goal: float, values: Floats, orders: list[Ints]) -> Floats:
    choices = model.rewards.reshape(-1, model.actions).argmax(axis=1).astype(np.int32)
    narrow = len(orders) == 1 and is_narrow(model)
    sweeps = 0
    for round_number in range(_SWEEPS_WORTH_A_SOLVE // _BLOCK):
        order, before = orders[round_number % len(orders)], choices.copy()
        change, _ = bellman.improve_in_place(model, gamma, order, values, choices, 0.0)
        if change <= goal or sweeps > _SWEEPS_WORTH_A_SOLVE:
            break
        chain = chain_of(model, choices, order=order)
        if narrow and round_number > 0:
            values = banded_values(chain, gamma, values[-1])
        else:
            steady = np.count_nonzero(choices != before) < len(choices) / 100
            sweeps += _follow(
                chain, gamma, order, values, max(goal / 2, change / 1000), 4 if steady else 1
            )
        del chain  # before the next is made
    return values


def _follow(
    chain: Model, gamma: float, order: Ints, values: Floats, goal: float, repeats: int
) -> int:
    """Sweep a policy's chain. Where two blocks of sweeps move the values alike but for a factor,
    jump to where that geometric series leads (Aitken). Returns the number of sweeps."""
    sweeps = 0
    for _ in range(repeats):
        moves = []
        for _ in range(2):
            before = values.copy()
            for _ in range(_BLOCK):
                sweeps += 1
                if bellman.follow_in_place(chain, gamma, order, values) <= goal:
                    return sweeps
            moves.append(np.subtract(values, before, out=before))
        first, second = moves
        across, first_size, second_size = (
            np.einsum("i,i", *x) for x in (moves, (first, first), (second, second))
        )
        if across > 0 and across**2 > 0.9 * first_size * second_size:
            ratio = min(across / first_size, gamma**_BLOCK)
            second *= ratio / (1 - ratio)
            values += second
    return sweeps


def _upstream_order(model: Model, gamma: float, floor: float) -> Ints:
    """The most promising states first, then those that lead to them, and so on."""
    nodes = len(model.terminal) + 1
    bounds, predecessors = np.zeros(nodes + 1, np.uint32), np.zeros(0, np.uint32)
    graphs.list_predecessors(model, bounds, np.full(nodes, -1, np.int32), predecessors)
    np.cumsum(bounds, out=bounds)
    predecessors = np.empty(int(bounds[-1]) + 1, np.uint32)
    graphs.list_predecessors(model, bounds, np.full(nodes, -1, np.int32), predecessors)

    values = np.append(np.where(model.terminal, 0.0, floor / (1 - gamma)), 0.0)
    states, choices = np.arange(nodes - 1, dtype=np.uint32), np.zeros(nodes - 1, np.int32)
    bellman.improve_in_place(model, gamma, states, values, choices, 0.0)
    promise = np.where(model.terminal, values.min(), values[:-1])
    best = promise >= promise.max() - 0.01 * np.ptp(promise)
    seeds = np.concatenate([states[best], states[~best]])
    graphs.spread_backward(
        seeds, int(best.sum()), bounds, predecessors, np.zeros(nodes, bool), states
    )
    return states


def _reordered(model: Model, order: Ints) -> Model:
    """With state `order[n]` as state n, and every way into a terminal state leading to the end."""
    places = np.full(len(order) + 1, len(order), np.uint32)
    places[order] = np.arange(len(order))
    places[:-1][model.terminal] = len(order)
    copy = model._replace(
        starts=np.empty_like(model.starts),
        successors=np.empty_like(model.successors),
        probabilities=np.empty_like(model.probabilities),
        rewards=np.empty_like(model.rewards),
        terminal=model.terminal[order],
        ascending=False,
    )
    graphs.reorder(model, order, places, copy)
    return copy
