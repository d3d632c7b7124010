"""Checking users' compiled features and afterstates against their Python."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from qlearn.engine.arrays import Ints
from qlearn.engine.rows import FeatureRows
from qlearn.engine.simulation import RAISED
from qlearn.features.basis import Basis
from qlearn.features.sheet import Sheet
from qlearn.problems.comparison import Comparison
from qlearn.problems.simulator import Simulator
from qlearn.usercode.adapter import Adapter
from qlearn.usercode.describer import Describer, places_of


class FeatureComparison(Comparison):
    """Also compares how each state is described. In Python that is slow, so it takes fewer
    steps."""

    trial_steps, walks = 50, 1

    def __init__(
        self,
        problem: Simulator,
        adapter: Adapter,
        describer: Describer,
        basis: Basis,
        states: Callable[[], Ints],
    ) -> None:
        super().__init__(problem, adapter, states)
        self.compiled, self._basis = describer, basis

    @functools.cached_property
    def _sheets(self) -> tuple[Sheet, Sheet]:
        return self._basis.sheet(1), self._basis.sheet(1)

    def legal_actions(self, row: Ints) -> Any:
        compiled, python = self._sheets
        places = places_of(compiled.encoder)
        if self.compiled.compiled.ctypes(row.ctypes.data, places.ctypes.data, 0) == RAISED:
            return None

        def in_python() -> Any:
            state = self.state_in(row)
            python.describe(0, state, self._basis.legal_in(state))
            return _contents(python)

        self.require_same("a feature, after or legal", row, _contents(compiled), in_python)
        return compiled.rows.known > -np.inf


def _contents(sheet: Sheet) -> list[Any]:
    """What users' functions wrote for the legal actions."""
    rows: FeatureRows = sheet.rows
    legal = np.flatnonzero(rows.known > -np.inf)
    found: list[Any] = [rows.known, sheet.encoder.points[legal if sheet.basis.afterstates else [0]]]
    for start, count in rows.spans[legal if rows.per_action else [0]].tolist() * bool(
        sheet.computed
    ):
        found += [rows.cells[start : start + count], rows.amounts[start : start + count]]
    return found
