"""A model's transitions as sparse rows, and the checks that make them safe for compiled code."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qlearn.engine.arrays import Bools, Floats, Ints
from qlearn.engine.threads import in_slices
from qlearn.errors import QlearnError, QlearnWarning

MAX_TRANSITIONS = 2**31 - 1
_REPORTED_CORRECTION = 1e-6
_EPSILON = float(np.finfo(float).eps)
_ROWS_PER_BLOCK = 2**16


@dataclass(frozen=True, eq=False)
class Transitions:
    """Row `state * actions + action` is entries `starts[row]` to `starts[row + 1]` of the rest."""

    starts: Ints
    next_states: Ints
    probabilities: Floats
    rewards: Floats | None = None
    """None if rewards depend only on the state and the action."""
    terminated: Bools | None = None
    """None if only entering a terminal state ends an episode."""
    ascending: bool = False
    """Whether each row's next states are known to rise strictly."""

    @classmethod
    def from_entries(cls, row_count: int, rows: Ints, *columns: Any) -> "Transitions":
        """From entries in any order: their rows, then the fields after `starts`."""
        order = np.argsort(rows, kind="stable")
        starts = np.concatenate([[0], np.cumsum(np.bincount(rows, minlength=row_count))])
        ordered: list[Any] = [np.asarray(column)[order] for column in columns]
        return cls(starts, *ordered)

    def per_entry(self, per_row: NDArray[Any]) -> NDArray[Any]:
        return np.repeat(per_row, np.diff(self.starts))

    def row_sums(self, values: Floats) -> Floats:
        sums = np.zeros(len(self.starts) - 1)

        def add_rows(first: int, stop: int) -> None:
            for block in range(first, stop, _ROWS_PER_BLOCK):
                bounds = self.starts[block : min(block + _ROWS_PER_BLOCK, stop) + 1]
                filled = np.flatnonzero(bounds[1:] > bounds[:-1])  # reduceat misreads empty rows
                if len(filled):
                    sums[block + filled] = np.add.reduceat(values[: bounds[-1]], bounds[filled])

        in_slices(add_rows, len(sums), len(values))
        return sums

    def row_of(self, entry: int | np.integer[Any]) -> int:
        return int(np.searchsorted(self.starts, entry, side="right")) - 1

    def keeping(self, kept: Bools) -> "Transitions":
        starts = np.concatenate([[0], np.cumsum(kept)])[self.starts]
        columns = self.next_states, self.probabilities, self.rewards, self.terminated
        chosen: list[Any] = [None if column is None else column[kept] for column in columns]
        return Transitions(starts, *chosen, ascending=self.ascending)  # type: ignore[misc]


def _as_indices(array: Ints) -> Ints:
    """Unsigned 32 bits: half the memory traffic, and one compiled form for all models."""
    return array.view(np.uint32) if array.dtype == np.int32 else array.astype(np.uint32, copy=False)


def validated(
    given: Transitions, used: Bools, state_count: int, describe: Callable[[int], str]
) -> Transitions:
    """Check the `used` rows, drop impossible outcomes, and make each row sum to 1."""
    if len(given.probabilities) > MAX_TRANSITIONS:
        raise QlearnError(
            f"The model has {len(given.probabilities):,} transitions; the limit is "
            f"{MAX_TRANSITIONS:,}."
        )
    if not given.probabilities.min(initial=1.0) > 0:
        kept = given.per_entry(used) & (given.probabilities != 0)
        for entry in np.flatnonzero(kept & ~(given.probabilities > 0))[:1]:
            where, chance = describe(given.row_of(entry)), given.probabilities[entry]
            raise QlearnError(f"The probabilities of {where} include {chance:g}.")
        given = given.keeping(kept)
    given = replace(
        given, starts=_as_indices(given.starts), next_states=_as_indices(given.next_states)
    )
    if given.next_states.max(initial=0) >= state_count:
        where = describe(given.row_of(np.argmax(given.next_states)))
        raise QlearnError(f"An outcome of {where} is not one of the {state_count:,} states.")
    return _normalised(given, used, describe)


def allowed_error(outcomes: Any) -> Any:
    """How far from 1 the sum of so many rounded probabilities may be."""
    return np.minimum(0.0005 * outcomes, 0.01) + 1e-12


def _normalised(given: Transitions, used: Bools, describe: Callable[[int], str]) -> Transitions:
    sums = given.row_sums(given.probabilities)
    sums[~used] = 1.0
    widths = np.diff(given.starts)
    if max(sums.max() - 1, 1 - sums.min()) <= _EPSILON * (int(widths.max()) + 1) / 2:
        return given  # only rounding, which the solver's error bound allows for
    errors = np.abs(sums - 1)
    for row in np.flatnonzero(errors > allowed_error(widths))[:1]:
        advice = "" if widths[row] else " If the action cannot be taken there, mark it as illegal."
        raise QlearnError(
            f"The probabilities of {describe(int(row))} sum to {sums[row]:.6g}, not 1.{advice}"
        )
    if (corrected := np.count_nonzero(errors > _REPORTED_CORRECTION)) > 0:
        worst = int(np.argmax(errors))
        warnings.warn(
            f"Renormalised {corrected:,} of the rows of probabilities. The furthest from 1 was "
            f"{describe(worst)}, with a sum of {sums[worst]:.8g}.",
            QlearnWarning,
            stacklevel=5,
        )
    return replace(given, probabilities=given.probabilities / given.per_entry(sums))
