"""A simulator's states, kept as rows of words for as long as compiled code is what meets them."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

from qlearn.engine.arrays import Ints
from qlearn.engine.simulation import SimulatorWorld, renumber
from qlearn.problems.labels import Label, Labels
from qlearn.problems.randomness import Randomness
from qlearn.problems.state_index import StateIndex
from qlearn.usercode.adapter import Adapter

if TYPE_CHECKING:
    from qlearn.problems.simulator import Simulator


class PackedIndex(StateIndex):
    """With no `adapter` it is an ordinary index."""

    def __init__(
        self, problem: "Simulator", adapter: Adapter | None, randomness: Randomness
    ) -> None:
        super().__init__(None, len(problem.actions), max_states=problem.max_states)
        self.adapter, self._randomness, self._has_legal = (
            adapter,
            randomness,
            problem.legal is not None,
        )
        self._count = np.zeros(1, np.int64)
        self._keys = np.zeros((0, 0 if adapter is None else len(adapter.shape.kinds())), np.int64)
        self._buckets = np.zeros(0, np.int32)
        self.reserve(1)

    def world(self, has_legal: bool = True) -> SimulatorWorld:
        assert self.adapter is not None
        return SimulatorWorld(
            self._randomness.caller(self.adapter.address),
            self._keys.shape[1],
            self._keys.ravel(),
            self._count,
            self._buckets,
            self.legal,
            has_legal and self._has_legal,
        )

    def __len__(self) -> int:
        return super().__len__() if self.adapter is None else int(self._count[0])

    def packed(self) -> Ints:
        """The states met so far."""
        return self._keys[: len(self)]

    def labels(self) -> Labels:
        if self.adapter is None:
            return super().labels()
        return Labels(self.adapter.shape.labels(self.packed()))

    def label(self, row: int) -> Label:
        if self.adapter is None:
            return super().label(row)
        return self.adapter.shape.labels(self._keys[row : row + 1])[0]

    def admit(self, labels: Iterable[Label]) -> None:
        labels = list(labels)
        if self.adapter is not None and (rows := self.adapter.shape.rows(labels)) is not None:
            self.reserve(len(rows) + 1)
            self._keys[: len(rows)] = rows
            if renumber(self.world(), len(rows)):
                return
        self.adapter = None
        super().admit(labels)

    def reserve(self, states: int) -> None:
        super().reserve(states)
        if self.adapter is not None and len(self._keys) < len(self.legal):
            self._keys = np.pad(self._keys, ((0, len(self.legal) - len(self._keys)), (0, 0)))
            self._buckets = np.zeros(4 * len(self.legal), np.int32)
            if len(self) > 0:
                renumber(self.world(has_legal=False), len(self))

    def unpack(self) -> None:
        labels, self.adapter = self.labels(), None
        super().admit(labels)
