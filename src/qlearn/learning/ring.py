"""The slots in which a `Learner` keeps the features of the states that it is shown."""

from typing import Any

import numpy as np

from qlearn.engine.outlook import ILLEGAL
from qlearn.errors import QlearnError
from qlearn.features.basis import Basis
from qlearn.problems.labels import Label, Labels, plain
from qlearn.problems.state_index import StateIndex, legal_from_mask

_SPARE = 2
"""Slots for states that are only acted in. They take turns, as the store remembers the last."""


class Ring:
    def __init__(self, basis: Basis, slots: int) -> None:
        self._slots = slots + 1  # an unannounced reset brings two new states at once
        self.sheet = basis.sheet(self._slots + _SPARE)
        self.index = StateIndex(Labels(range(self._slots + _SPARE)), len(basis.actions))
        self._latest, self._spare = 0, 0
        self._held: Any = object()

    def _put(self, slot: int, state: Label, mask: Any) -> int:
        self.sheet.put(
            slot, state, None if mask is None else legal_from_mask(mask, self.sheet.rows.actions)
        )
        return slot

    def _holds(self, key: Any, mask: Any) -> bool:
        if key != self._held:
            return False
        known = self.sheet.rows.known.reshape(self.sheet.slots, -1)[self._latest]
        return mask is None or np.array_equal(known > ILLEGAL, np.asarray(mask) != 0)

    def glance(self, state: Label, mask: Any) -> int:
        """A slot for acting in, which overwrites nothing that replay may want."""
        if self._holds(_key(state), mask):
            return self._latest
        self._spare = (self._spare + 1) % _SPARE
        return self._put(self._slots + self._spare, state, mask)

    def keep(self, state: Label, mask: Any) -> int:
        if not self._holds(key := _key(state), mask):
            self._latest = self._put((self._latest + 1) % self._slots, state, mask)
            self._held = key
        return self._latest

    def require_legal(self, slot: int, column: int, action: Label) -> None:
        if self.sheet.rows.known[slot * self.sheet.rows.actions + column] == ILLEGAL:
            raise QlearnError(f"Action {action!r} is illegal in that state.")


def _key(state: Label) -> Any:
    """A copy, since an environment may change its observation in place."""
    return state.tobytes() if type(state) is np.ndarray else plain(state, keys=True)
