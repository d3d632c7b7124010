"""Finding the states of a table that differ from a given one by rounding alone."""

import collections
import functools
from typing import Any

import numpy as np

from qlearn.engine.arrays import Floats
from qlearn.problems.labels import Label, Labels, plain

_DOUBLE_TOLERANCE, _SINGLE_TOLERANCE = 1e-12, 1e-6
"""As shares of the largest value that a part of the state takes."""


def _form(state: Label, numbers: list[float]) -> Label:
    """What is left of a plain state when its finite numbers are moved to `numbers`."""
    if isinstance(state, tuple):
        return tuple(_form(part, numbers) for part in state)
    if isinstance(state, dict):
        return frozenset((key, _form(state[key], numbers)) for key in sorted(state, key=repr))
    if isinstance(state, int | float) and abs(state) < 2**53:
        numbers.append(state)
        return float
    return state


def _has_fraction(state: Label) -> bool:
    if isinstance(state, tuple | dict):
        return any(map(_has_fraction, state.values() if isinstance(state, dict) else state))
    return isinstance(state, float) and not state.is_integer()


class _Points:
    """The states of one form."""

    def __init__(self, rows: tuple[int, ...], numbers: tuple[list[float], ...]) -> None:
        from scipy import spatial

        self._rows, self._points = np.array(rows), np.array(numbers, float)
        fits_single = (self._points.astype(np.float32) == self._points).all(axis=0)
        single = fits_single & (self._points % 2**-12 != 0).any(axis=0)  # 0.25 shows no precision
        largest = np.abs(self._points).max(axis=0)
        shares = np.where(single, _SINGLE_TOLERANCE, _DOUBLE_TOLERANCE)
        self._tolerances: Floats = shares * np.where(largest > 1e-280, largest, 1.0)
        self._tree = spatial.KDTree(self._points / self._tolerances)

    def near(self, numbers: list[float]) -> list[int]:
        point = np.array(numbers, float)
        found = self._tree.query_ball_point(point / self._tolerances, 1.0, p=np.inf)
        others = self._points[found]
        other_count = (others != point) & (others % 1 == 0) & (point % 1 == 0)
        return sorted(self._rows[found][~other_count.any(axis=1)].tolist())


class NearStates:
    """Three steps of 0.1 lead to 0.30000000000000004, which a person asks about as 0.3."""

    def __init__(self, states: Labels) -> None:
        self._states = states

    def rows(self, state: Label) -> list[int]:
        state, numbers = plain(state, keys=True), list[float]()
        if self._states.as_range() is not None:  # it may be too long to go through
            whole = round(state, 9) if isinstance(state, float) else None
            return [self._states.index(whole)] if whole in self._states else []
        if not (_has_fraction(state) or self._hold_fractions):
            return []
        points = self._by_form.get(_form(state, numbers))
        return [] if points is None else points.near(numbers)

    @functools.cached_property
    def _hold_fractions(self) -> bool:
        return any(_has_fraction(plain(state)) for state in self._states)

    @functools.cached_property
    def _by_form(self) -> dict[Label, _Points]:
        groups = collections.defaultdict[Label, list[Any]](list)
        for row, state in enumerate(self._states):
            form = _form(plain(state, keys=True), numbers := list[float]())
            if numbers:
                groups[form].append((row, numbers))
        return {form: _Points(*zip(*group, strict=True)) for form, group in groups.items()}
