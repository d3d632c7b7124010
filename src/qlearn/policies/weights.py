"""Weights by name."""

import functools
import reprlib
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from qlearn import checks
from qlearn.engine.arrays import Floats
from qlearn.errors import QlearnError
from qlearn.features.basis import Basis
from qlearn.views import text

_SHOWN_WEIGHTS = 12


class NamedWeights(Mapping[str, float]):
    """The names are only made when they are asked for: there may be millions."""

    def __init__(self, basis: Basis, weights: Floats) -> None:
        self.basis, self._weights = basis, weights

    @functools.cached_property
    def _cells(self) -> dict[str, int]:
        cells = {name: cell for cell, name in enumerate(self.basis.names())}
        if len(cells) < len(self):
            raise QlearnError("Two of the features have one name. Rename one of them.")
        return cells

    def __getitem__(self, name: str) -> float:
        return float(self._weights[self._cells[name]])

    def __iter__(self) -> Iterator[str]:
        return iter(self._cells)

    def __len__(self) -> int:
        return len(self._weights)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        return np.array(self._weights, dtype)

    def __repr__(self) -> str:
        """All of a few weights in order, or the largest of many."""
        cells: Any = range(len(self))
        if len(self) > 2 * _SHOWN_WEIGHTS:
            used = np.flatnonzero(self._weights)
            sizes = np.abs(self._weights[used])
            largest = (
                np.argpartition(-sizes, _SHOWN_WEIGHTS)[:_SHOWN_WEIGHTS]
                if len(used) > _SHOWN_WEIGHTS
                else np.arange(len(used))
            )
            cells = used[largest[np.argsort(-sizes[largest], kind="stable")]].tolist()
        lines = [(self.basis.name(cell), text.figure(float(self._weights[cell]))) for cell in cells]
        more = f"\n… and {len(self) - len(lines):,} smaller" if len(lines) < len(self) else ""
        return text.table([("feature", "weight"), *lines]) + more


def weights_from(given: Any, basis: Basis) -> Floats:
    """From a list in order, or a dict by name in which those left out are 0."""
    weights: Floats = np.zeros(basis.size, basis.dtype)
    if isinstance(given, Mapping):
        cells = {name: cell for cell, name in enumerate(basis.names())}
        for name, weight in given.items():
            if name not in cells:
                raise QlearnError(
                    f"There is no feature {name!r}.{checks.suggestion(str(name), cells)} The "
                    f"features are {reprlib.repr(list(cells))}."
                )
            weights[cells[name]] = checks.number(f"The weight of {name!r}", weight)
        return weights
    try:
        listed = np.asarray(given, float)
    except (TypeError, ValueError):
        listed = np.zeros(0)
    if listed.shape != weights.shape or not np.isfinite(listed).all():
        raise QlearnError(
            f"{basis.features!r} needs {basis.size:,} finite weights, unlike {reprlib.repr(given)}."
        )
    weights[:] = listed
    return weights
