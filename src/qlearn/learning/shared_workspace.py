"""A table whose pairs share values: a linear store in which each pair has one active feature."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from qlearn.engine.arrays import Floats, Ints
from qlearn.engine.linear import Linear, Scaling
from qlearn.engine.outlook import ILLEGAL
from qlearn.engine.rows import SPAN, FeatureRows
from qlearn.errors import QlearnError
from qlearn.features.sharing import Sharing
from qlearn.learning.linear_workspace import LinearWorkspace
from qlearn.policies.shared_values import SharedValues
from qlearn.problems.mdp import MDP


class SharedWorkspace(LinearWorkspace):
    """A model's pairs are linked to their values at once. Any other state is linked when it is
    first met, by a call from the compiled loop."""

    width = 1

    def __init__(self, sharing: Sharing, *common: Any, **options: Any) -> None:
        self.sharing = sharing
        model = sharing.problem and sharing.problem.rules
        self._model = model if isinstance(model, MDP) else None
        self.calls_back = self.links_lazily = self._model is None
        self.cells: dict[Hashable, int] = {}
        super().__init__(*common, **options)
        self._relink()
        if self._model is not None:
            for state in np.flatnonzero(
                ~self._model.terminal & ~self.by_state("linked", bool)
            ).tolist():
                self._link(state)

    @property
    def keeping(self) -> Sharing:
        return self.sharing

    @property
    def _fill(self) -> float:
        return self.agent.initial if isinstance(self.agent.initial, float) else 0.0

    def _relink(self) -> None:
        """After resuming, find again what each value belongs to."""
        links = self.by_pair("links", np.int32)
        for state in np.flatnonzero(self.by_state("linked", bool)).tolist():
            for action, key, _ in self.sharing.keys(
                self.index.label(state), self.index.legal[state]
            ):
                cell = int(links[state, action])
                if self.cells.setdefault(key, cell) != cell:
                    raise QlearnError(
                        "That run shared its values differently: its after or symmetry has changed."
                    )

    def _link(self, state: int) -> None:
        arrays, legal, first = self.arrays, self.index.legal[state], state * len(self.actions)
        arrays["known"][first : first + len(legal)] = np.where(legal, 0.0, ILLEGAL)
        for action, key, known in self.sharing.keys(self.index.label(state), legal):
            pair, count = first + action, len(self.cells)
            arrays["links"][pair] = cell = self.cells.setdefault(key, count)
            arrays["known"][pair] = known
            if cell == count and pair < len(arrays.get("q", ())):  # a warm start
                for side in self.sides:
                    arrays[f"weights_{side}"][cell] = arrays["q"][pair] - known
        arrays["linked"][state] = True

    def index_limits(self) -> dict[str, int]:
        return super().index_limits() | {"links": self.size}

    def _store(self, states: int) -> Linear:
        actions = len(self.actions)
        self.size = pairs = states * actions
        spans = np.ones(pairs, SPAN)
        spans["start"] = np.arange(pairs)
        links, known = self.array("links", pairs, np.int32), self.array("known", pairs)
        self.array("linked", states, bool)
        self.rows = FeatureRows(spans, links, np.zeros(0), known, actions, True)
        return self._linear(np.float64, self._fill, True, Scaling(np.zeros(0), np.zeros(0)))

    def _by_link(self, by_cell: Any, otherwise: float) -> Any:
        has_link = self.by_state("linked", bool)[:, None] & (self.by_pair("known") > ILLEGAL)
        return np.where(has_link, by_cell[self.by_pair("links", np.int32)], otherwise)

    def held_values(self) -> Floats:
        values: Floats = self.by_pair("known") + self._by_link(self.weights(), self._fill)
        return values

    def _cell_visits(self) -> Ints:
        return np.asarray(sum(self.arrays[f"visits_{side}"] for side in self.sides))

    def visits(self) -> Ints:
        """A pair counts the visits of all that it shares with."""
        visits: Ints = self._by_link(self._cell_visits(), 0)
        return visits

    def shared_values(self, sharing: Any) -> SharedValues | None:
        if self._model is not None or not sharing.has_code:
            return None
        weights, visits = self.weights().tolist(), self._cell_visits().tolist()
        values = {key: weights[cell] for key, cell in self.cells.items() if visits[cell]}
        return SharedValues(values, sharing.afterstates, sharing)
