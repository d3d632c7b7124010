"""The arrays of a linear store, and the engine parts over them."""

import ctypes
import math
from typing import Any

import numpy as np

from qlearn.engine import credit, linear
from qlearn.engine.arrays import Floats
from qlearn.engine.feature_traces import FEATURE_TRACE, FeatureTraces
from qlearn.engine.rows import FeatureRows
from qlearn.learning.workspace import Workspace

_Linker = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64)


class LinearWorkspace(Workspace):
    """Side `n` keeps `weights_n` and `visits_n`."""

    rows: FeatureRows
    size: int
    """How many weights there is room for."""
    width: int
    """How many can be active in one pair."""
    links_lazily = False
    """Whether the compiled loop calls `_link` when it first meets a state."""

    def __init__(self, *common: Any, **options: Any) -> None:
        self._linker = _Linker(self._link_for_engine) if self.links_lazily else None
        super().__init__(*common, **options)

    def _link(self, state: int) -> None:
        """Write the state's rows."""
        raise NotImplementedError

    def _link_for_engine(self, state: int) -> int:
        try:
            self._link(state)
        except Exception as error:
            self._fail(error)
        return 0

    @property
    def sides(self) -> range:
        return range(1 + self.agent.double)

    def weights(self) -> Floats:
        """Those that the agent acts by, not to be changed."""
        sides = [self.arrays[f"weights_{side}"] for side in self.sides]
        return (sides[0] + sides[1]) / 2 if self.agent.double else sides[0]

    def index_limits(self) -> dict[str, int]:
        return {"cell": self.size, "traced": len(self.arrays.get("feature_trace", ())) + 1}

    def _linear(
        self, dtype: Any, fill: float, counted: bool, scaling: linear.Scaling
    ) -> linear.Linear:
        weights = [self.array(f"weights_{n}", self.size, dtype, fill) for n in self.sides]
        visits = [self.array(f"visits_{n}", self.size * counted, np.int64) for n in self.sides]
        return linear.Linear(
            self.rows,
            (weights[0], weights[-1]),
            len(self.sides),
            (visits[0], visits[-1]),
            scaling,
            *linear.empty_views(len(self.actions)),
            ctypes.cast(self._linker or 0, ctypes.c_void_p).value or 0,
        )

    def _credit(self, states: int) -> credit.Credit:
        if (agent := self.agent).trace == 0:
            return super()._credit(states)
        entries = self.array("feature_trace", self._most_traced(), FEATURE_TRACE)
        live, places = self.array("traced", 1, np.int64), np.zeros(self.size, np.int32)
        traced = entries["cell"][: live[0]]
        if len(np.unique(traced)) < len(traced):
            raise ValueError("its traces repeat")
        places[traced] = np.arange(1, len(traced) + 1)
        return FeatureTraces(agent.trace, agent.accumulate, entries, places, live)

    def _most_traced(self) -> int:
        fade = self.gamma * self.agent.trace
        if not 0 < fade < 1 or len(self.rows.amounts) > 0:
            return self.size
        largest = self.width / (1 - fade)
        lifetime = math.ceil(math.log(credit.FAINTEST_TRACE / largest, fade)) + 2
        return min(self.size, self.width * lifetime)
