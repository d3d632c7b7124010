"""Linear policies, for playing episodes."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

from numba.core import types

from qlearn.engine.addresses import Packed, unpack
from qlearn.engine.arrays import Floats
from qlearn.engine.compiler import kernel, part
from qlearn.engine.exploration import Softmax
from qlearn.engine.outlook import Outlook
from qlearn.engine.randomness import Stream
from qlearn.engine.rows import FeatureRows
from qlearn.engine.table import Ranked


@part
class LinearActor(NamedTuple):
    rows: FeatureRows
    weights: Floats
    stochastic: bool
    """Whether actions are drawn by the softmax of their values, or the first best is taken."""
    values: Ranked
    """One row, for the latest state."""
    rng: Stream

    def look(self, state: int) -> Outlook:
        self.rows.weigh_actions(state, self.weights, self.values.cells, 0)
        self.values.review(0)
        return self.values.outlook(0)

    def preferred(self, state: int) -> int:
        values = self.look(state)
        return Softmax(1.0).choose(values, self.rng) if self.stochastic else values.first_best

    def any_legal(self, state: int, position: float) -> int:
        values = self.look(state)
        return values.nth_legal(int(position * values.legal_count))


@kernel
def _prefer(address: int, kind: Any, state: int) -> Any:
    return unpack(address, kind).preferred(state)


@kernel
def _take_any(address: int, kind: Any, state: int, position: float) -> Any:
    return unpack(address, kind).any_legal(state, position)


class RemoteActor:
    """An actor's methods as fast Python callables."""

    def __init__(self, actor: LinearActor) -> None:
        self.values, self._bind = actor.values.cells, Packed(actor).bind
        self.preferred = self._bind(_prefer, types.int64)

    @functools.cached_property
    def any_legal(self) -> Callable[..., Any]:
        return self._bind(_take_any, types.int64, types.float64)
