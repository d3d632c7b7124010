"""What a model's graph alone decides: what can be reached, and where an episode can go on for ever.

`allowed` is a mask of states × actions. Masks of nodes have one more entry than states, the end.
"""

import functools
from typing import Any

import numpy as np
from scipy import sparse

from qlearn.engine import graphs
from qlearn.engine.arrays import Bools, Floats, Ints
from qlearn.engine.bellman import STOP, Model
from qlearn.planning.models import matrix_of


class Structure:
    def __init__(self, model: Model) -> None:
        self.model, self.matrix = model, matrix_of(model)
        self.ends: Bools = np.append(model.terminal, True)

    @functools.cached_property
    def _entry_pairs(self) -> Ints:
        pairs = np.arange(len(self.model.rewards), dtype=np.int32)
        return np.repeat(pairs, np.diff(self.model.starts))

    @functools.cached_property
    def _by_successor(self) -> Any:
        return self.matrix.tocsc()

    def _graph(self, allowed: Bools) -> Any:
        kept = allowed.ravel()[self._entry_pairs]
        edges = self._entry_pairs[kept] // self.model.actions, self.matrix.indices[kept]
        return sparse.csr_array((np.ones(len(edges[0])), edges), shape=(len(self.ends),) * 2)

    def _pairs_with(self, entries: Bools) -> Bools:
        found = np.zeros(len(self.model.rewards), bool)
        found[self._entry_pairs[entries]] = True
        return found.reshape(-1, self.model.actions)

    def reachable_from(self, allowed: Bools, sources: Bools) -> Bools:
        rows = self.matrix.indptr
        starts = np.append(rows[:: self.model.actions], rows[-1])  # the end leads nowhere
        entries = self._entry_pairs, self.matrix.indices
        return np.isfinite(_distances(starts, *entries, allowed, sources))

    def distances_to(self, allowed: Bools, targets: Bools) -> Floats:
        """The fewest steps in which each node may reach a target; inf if it cannot."""
        into = self._by_successor
        owners = into.indices // self.model.actions
        return _distances(into.indptr, into.indices, owners, allowed, targets)

    def heading_for(self, allowed: Bools, targets: Bools) -> Ints:
        """For each state, the action likeliest to bring a target nearer; STOP at one, or with
        none."""
        distances = self.distances_to(allowed, targets)
        here = distances[self._entry_pairs // self.model.actions]
        nearer = self.model.probabilities * (distances[self.model.successors] < here)
        chances = (
            np.bincount(self._entry_pairs, nearer, allowed.size).reshape(allowed.shape) * allowed
        )
        return np.where(chances.any(axis=1), chances.argmax(axis=1), STOP).astype(np.int32)

    def _avoiding_dead_ends(self, allowed: Bools, safe: Bools) -> Bools:
        """Without the pairs that may lead to a node that is not `safe` and has no pair left."""
        allowed, left = allowed.copy(), np.append(allowed.sum(axis=1), 0)
        left[safe] = self.model.actions + 1
        lost = np.flatnonzero(left == 0)
        stack = np.concatenate([lost, np.zeros(len(left) - len(lost), lost.dtype)])
        into = self._by_successor
        graphs.abandon(
            stack, len(lost), into.indptr, into.indices, self.model.actions, allowed.ravel(), left
        )
        return allowed

    def surely_ending(self, allowed: Bools) -> Bools:
        """The allowed pairs after which the end can still be reached with certainty."""
        while True:  # each pass removes a pair
            hopeful = np.isfinite(self.distances_to(allowed, self.ends))[:-1, None]
            remaining = self._avoiding_dead_ends(allowed & hopeful, self.ends)
            if np.array_equal(remaining, allowed):
                return allowed
            allowed = remaining

    def end_components(self, allowed: Bools) -> tuple[Bools, Ints]:
        """The allowed pairs that can be repeated for ever, and each state's component or −1."""
        from scipy.sparse import csgraph  # slow to import, and seldom needed

        nowhere = np.zeros_like(self.ends)
        while allowed.any():  # each pass removes a pair
            allowed = self._avoiding_dead_ends(allowed, nowhere)
            _, components = csgraph.connected_components(self._graph(allowed), connection="strong")
            own = components[self._entry_pairs // self.model.actions]
            leaving = allowed & self._pairs_with(components[self.model.successors] != own)
            if not leaving.any():
                return allowed, np.where(allowed.any(axis=1), components[:-1], -1)
            allowed &= ~leaving
        return allowed, np.full(len(allowed), -1)


def _distances(
    starts: Ints, pairs: Ints, neighbours: Ints, allowed: Bools, sources: Bools
) -> Floats:
    steps, queue = np.where(sources, 0.0, np.inf), np.empty(len(sources), np.int32)
    graphs.count_steps(starts, pairs, neighbours, allowed.ravel(), steps, queue)
    return steps
