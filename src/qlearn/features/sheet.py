"""Slots for encoded states, and filling them from Python."""

import reprlib
from typing import Any

import numpy as np
from numba.core import types

from qlearn import checks
from qlearn.engine import encoding
from qlearn.engine.addresses import Packed
from qlearn.engine.arrays import Bools, Floats
from qlearn.engine.outlook import ILLEGAL
from qlearn.engine.rows import SPAN, FeatureRows
from qlearn.errors import QlearnError
from qlearn.features.basis import Basis
from qlearn.features.kinds import BuiltIn
from qlearn.features.own import Computed
from qlearn.features.space import afterstate, point_of
from qlearn.problems.labels import PLAIN_NUMBERS
from qlearn.problems.steppers import kept, no_legal_action


class Sheet:
    def __init__(self, basis: Basis, slots: int) -> None:
        self.basis, self.slots, actions = basis, slots, len(basis.actions)
        count = slots * (actions if basis.per_action else 1)
        entries = count * basis.width
        checks.fits_in_memory(
            f"The features of {slots:,} states, with up to {basis.width:,} active in each pair,",
            entries * (4 if basis.binary else 12),
        )
        spans = np.zeros(count, SPAN)
        spans["start"] = np.arange(count) * basis.width
        cells, amounts = np.zeros(entries, np.int32), np.zeros(0 if basis.binary else entries)
        self.rows = FeatureRows(
            spans, cells, amounts, np.zeros(slots * actions), actions, basis.per_action
        )

        placed = list(zip(basis.kinds, basis.firsts, strict=False))
        self.computed = [(kind, first) for kind, first in placed if isinstance(kind, Computed)]
        built_in = [(kind, first) for kind, first in placed if isinstance(kind, BuiltIn)]
        self._blocks = [Packed(kind.block(basis.space)) for kind, _ in built_in]
        blocks = np.zeros(len(built_in), encoding.BLOCK)
        for number, ((kind, first), block) in enumerate(zip(built_in, self._blocks, strict=True)):
            blocks[number] = encoding.function_of(block), block.address, first, kind.binary
        self.dimensions = len(basis.space.names) if built_in else 0
        self._points = np.zeros((actions if basis.afterstates else 1, self.dimensions))
        far_weights = np.zeros(1, np.int64)
        self.encoder = encoding.Encoder(
            self.rows, self._points, blocks, basis.afterstates, far_weights
        )
        self.packed = Packed(self.encoder)
        self._finish = self.packed.bind(encoding.finish_at, types.int64, types.boolean)

        self.only_points = not (
            self.computed or basis.afterstates or basis.restricts or basis.masked
        )
        self._point, self._shape = self._points[0], (self.dimensions,)

    def fetch_ahead(self, weights: Floats) -> None:
        """Have each encoding start to fetch its weights, if they are too many for the cache."""
        if weights.dtype == np.float32:
            self.encoder.far_weights[0] = weights.ctypes.data

    def put(self, slot: int, state: Any, mask: Bools | None = None) -> None:
        if self.only_points and mask is None:
            if type(state) is np.ndarray and state.shape == self._shape:
                self._point[...] = state
            else:
                self._write_point(0, state)
            if not self._finish(slot, True):
                raise self.refusal(state)
            return
        self.only_points = False  # from now on a slot may hold illegal actions from before
        self.describe(slot, state, self.basis.legal_in(state) if mask is None else mask)
        if not self._finish(slot, False):
            raise self.refusal(state)

    def _write_point(self, row: int, state: Any) -> None:
        if (
            type(state) is tuple
            and len(state) == self.dimensions
            and PLAIN_NUMBERS.issuperset(map(type, state))
        ):
            self._points[row] = state
        elif self.dimensions:
            self._points[row] = point_of(state, self.dimensions)

    def describe(self, slot: int, state: Any, legal: Bools | None) -> None:
        basis, rows = self.basis, self.rows
        if legal is not None and not legal.any():
            raise no_legal_action(state)
        known = rows.known[slot * rows.actions : (slot + 1) * rows.actions]
        known[:] = 0.0 if legal is None else np.where(legal, 0.0, ILLEGAL)
        if not basis.afterstates:
            self._write_point(0, state)
        if not rows.per_action:
            self._enter(slot, 0, state)
            return
        for number, action in enumerate(basis.actions):
            if legal is None or legal[number]:
                seen = state
                if basis.afterstates and basis.problem is not None:
                    seen, known[number] = afterstate(basis.problem, state, action)
                    self._write_point(number, seen)
                self._enter(slot * rows.actions + number, number, seen)
            else:
                rows.spans["count"][slot * rows.actions + number] = 0

    def _enter(self, row: int, action: int, seen: Any) -> None:
        rows, count = self.rows, 0
        for kind, first in self.computed:
            arguments = (kept(seen), self.basis.actions[action])[: 1 + kind.takes_action]
            features, amounts = kind.entries(*arguments)
            copies, start = self.basis.copies(kind), row * self.basis.width + count
            if len(features) > kind.width(self.basis.space):
                raise QlearnError(f"{kind!r} gave more amounts than it has features.")
            rows.cells[start : start + len(features)] = first + features * copies + action % copies
            rows.amounts[start : start + len(features)] = amounts
            count += len(features)
        rows.spans["count"][row] = count

    def refusal(self, state: Any) -> QlearnError:
        reasons = [x.describe_refusal() for x in self.basis.kinds if isinstance(x, BuiltIn)]
        finite = np.isfinite(self._points).all()
        self._points[:] = 0.0
        reason = (
            " or ".join(filter(None, reasons)) if finite else "it holds a number that is not finite"
        )
        after = "an afterstate of " * self.basis.afterstates
        return QlearnError(
            f"There are no features for {after}state {reprlib.repr(state)}: {reason}."
        )
