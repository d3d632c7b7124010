"""Weights on features, where planning needs a row for every state and no model lists them."""

from typing import Any

import numpy as np

from qlearn.engine.linear import Linear
from qlearn.features.basis import Basis
from qlearn.learning.feature_workspace import FeatureWorkspace


class MetWorkspace(FeatureWorkspace):
    """A state is encoded when it is first met, by a call from the compiled loop."""

    calls_back = links_lazily = True

    def __init__(self, basis: Basis, *common: Any, **options: Any) -> None:
        self._sheet = basis.sheet(0)
        super().__init__(basis, self._sheet.rows, None, *common, **options)

    def _store(self, states: int) -> Linear:
        if states > self._sheet.slots:
            self._sheet = self.basis.sheet(states)
            self.rows = self._sheet.rows
            for state in np.flatnonzero(self.array("met", states, bool)).tolist():
                self._link(state)
        return super()._store(states)

    def _link(self, state: int) -> None:
        assert self.basis.problem is not None
        given = self.basis.problem.as_given(self.index.label(state))
        self._sheet.put(state, given, self.index.legal[state])
