"""Encoding many states at once, into rows that hold only their active features."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qlearn import checks
from qlearn.engine.arrays import Bools, Floats
from qlearn.engine.encoding import encode_points
from qlearn.engine.rows import SPAN, FeatureRows, sign_rows
from qlearn.features.basis import Basis
from qlearn.features.sheet import Sheet

_CHUNK_ENTRIES = 2**20


def rows_of_states(
    basis: Basis, states: Sequence[Any], skipped: Bools | None = None
) -> FeatureRows:
    """A `skipped` state has no features, and is worth 0."""

    def fill(sheet: Sheet, first: int, count: int) -> None:
        for slot in range(count):
            if skipped is None or not skipped[first + slot]:
                sheet.put(slot, states[first + slot])

    return _in_chunks(basis, len(states), fill)


def rows_of_points(basis: Basis, points: Floats) -> FeatureRows:
    """For states that are a number, or a tuple of them: one in each row of `points`."""

    def fill(sheet: Sheet, first: int, count: int) -> None:
        chunk = np.ascontiguousarray(points[first : first + count])
        done = encode_points(sheet.encoder, chunk) if sheet.only_points else 0
        for slot, point in enumerate(chunk[done:].tolist(), done):
            sheet.put(slot, tuple(point) if point[1:] else point[0])

    return _in_chunks(basis, len(points), fill)


def _in_chunks(basis: Basis, states: int, fill: Callable[[Sheet, int, int], None]) -> FeatureRows:
    actions = len(basis.actions)
    per_state = actions if basis.per_action else 1
    entry_bytes = 4 if basis.binary else 12
    what = f"The features of {states:,} states"
    checks.fits_in_memory(what, 2 * entry_bytes * states * per_state * basis.built_in_width)
    sheet = basis.sheet(max(1, min(states, _CHUNK_ENTRIES // (per_state * basis.width))))
    rows, pieces, entries = sheet.rows, [], 0
    for first in range(0, states, sheet.slots):
        count = min(sheet.slots, states - first)
        rows.spans["count"], rows.known[:] = 0, 0.0
        fill(sheet, first, count)
        counts = rows.spans["count"][: count * per_state].copy()
        used = np.flatnonzero(np.arange(counts.max()) < counts[:, None])
        used += used // max(counts.max(), 1) * (basis.width - counts.max())
        amounts = rows.amounts if basis.binary else rows.amounts[used]
        pieces.append((counts, rows.cells[used], amounts, rows.known[: count * actions].copy()))
        checks.fits_in_memory(what, 2 * entry_bytes * (entries := entries + len(used)))
    counts, cells, amounts, known = map(np.concatenate, zip(*pieces, strict=True))
    spans = np.zeros(len(counts), SPAN)
    spans["start"], spans["count"] = np.cumsum(counts) - counts, counts
    return FeatureRows(spans, cells, amounts, known, actions, basis.per_action)


def row_signatures(rows: FeatureRows) -> NDArray[np.uint64]:
    """A hash of each row's features, whatever their order."""
    signatures = np.empty(len(rows.spans), np.uint64)
    sign_rows(rows, signatures)
    return signatures


def pair_signatures(rows: FeatureRows) -> NDArray[np.uint64]:
    """States × actions: equal where two pairs' features are."""
    signatures = row_signatures(rows)
    if rows.per_action:
        return signatures.reshape(-1, rows.actions)
    shifts = np.arange(rows.actions, dtype=np.uint64) * (signatures != 0)[:, None]
    return np.asarray(signatures[:, None] + shifts)
