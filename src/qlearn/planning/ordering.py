"""An order for in-place sweeps in which news travels far in one sweep, however states are numbered."""

import numpy as np

from qlearn.engine import graphs
from qlearn.engine.arrays import Floats, Ints
from qlearn.engine.bellman import Model


def upstream_order(model: Model, promise: Floats) -> Ints:
    """The states of greatest `promise` first, then those that lead to them, and so on."""
    nodes = len(model.terminal) + 1
    bounds, predecessors = np.zeros(nodes + 1, np.uint32), np.zeros(0, np.uint32)
    graphs.list_predecessors(model, bounds, np.full(nodes, -1, np.int32), predecessors)
    np.cumsum(bounds, out=bounds)
    predecessors = np.empty(int(bounds[-1]) + 1, np.uint32)
    graphs.list_predecessors(model, bounds, np.full(nodes, -1, np.int32), predecessors)

    best = promise >= promise.max() - 0.01 * np.ptp(promise)
    seeds = np.concatenate([np.flatnonzero(best), np.flatnonzero(~best)]).astype(np.uint32)
    order = np.empty(nodes - 1, np.uint32)
    graphs.spread_backward(
        seeds, int(best.sum()), bounds, predecessors, np.zeros(nodes, bool), order
    )
    return order
