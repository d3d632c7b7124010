"""Numbering a problem's states, and keeping each one's legal actions."""

import reprlib
from collections.abc import Iterable
from typing import Any

import numpy as np

from qlearn import checks
from qlearn.engine.arrays import Bools
from qlearn.errors import QlearnError
from qlearn.problems.labels import MISSING, Label, Labels, plain
from qlearn.problems.steppers import no_legal_action

MAX_MET_STATES = 2_000_000
MASK = "action_mask"
"""Its key in an environment's info, or in an observation."""

_FIRST_CAPACITY = 256


def legal_from_mask(mask: Any, actions: int) -> Bools:
    legal: Bools = np.asarray(mask) != 0
    if legal.shape != (actions,):
        raise QlearnError(f"An action mask needs {actions} entries, unlike {reprlib.repr(mask)}.")
    return legal


class StateIndex:
    """Numbers the states: in the problem's order if it lists them, else in the order they are met.

    `legal` has a row for each state that there is room for.
    """

    def __init__(
        self,
        listed: Labels | None,
        actions: int,
        legal: Bools | None = None,
        max_states: int = MAX_MET_STATES,
    ) -> None:
        self.listed, self.max_states = listed, max_states
        self.rows: dict[Label, int] = {}
        """The states that Python has met, for the fastest look-up."""
        self._met: list[Label] = []
        self._admitted = Labels(())
        capacity = _FIRST_CAPACITY if listed is None else len(listed)
        self.legal = np.ones((capacity, actions), bool) if legal is None else legal

    @property
    def grows(self) -> bool:
        return self.listed is None

    def __len__(self) -> int:
        return len(self._met if self.listed is None else self.listed)

    def labels(self) -> Labels:
        return Labels(self._met) if self.listed is None else self.listed

    def label(self, row: int) -> Label:
        return (self._met if self.listed is None else self.listed)[row]

    def admit(self, labels: Iterable[Label]) -> None:
        """Give the first rows to states known from an earlier run."""
        self._admitted = Labels(labels)
        self._met = list(self._admitted)
        self.reserve(len(self._met))

    def add(self, label: Label, legal: Bools | None) -> int:
        """The row of a state that is not yet in `rows`."""
        row = (self._admitted if self.listed is None else self.listed).find(label)
        if row == MISSING:
            if self.listed is not None:
                raise QlearnError(self.listed.describe_missing(label))
            if label != label or (isinstance(label, tuple) and any(x != x for x in label)):
                raise QlearnError(f"The state {label!r} holds a NaN.")
            row = len(self._met)
            self._met.append(plain(label) if isinstance(label, np.generic) else label)
            self.reserve(row + 1)
        if legal is not None:
            if not legal.any():
                raise no_legal_action(label)
            self.legal[row] = legal
        self.rows[label] = row
        return row

    def reserve(self, states: int) -> None:
        """Make room for so many states."""
        if len(self) > self.max_states:
            examples = ", ".join(reprlib.repr(self.label(len(self) - n)) for n in (2, 1))
            raise QlearnError(
                f"Met more than {self.max_states:,} states, and still new ones such as {examples}. "
                "A table needs states that recur: round or cap them, or use features. If there "
                "really are this "
                "many, raise max_states."
            )
        capacity, actions = self.legal.shape
        if states > capacity:
            capacity = 1 << (states - 1).bit_length()
            checks.fits_in_memory(f"A table of {capacity:,} states", 16 * capacity * actions)
            added = np.ones((capacity - len(self.legal), actions), bool)
            self.legal = np.concatenate([self.legal, added])
