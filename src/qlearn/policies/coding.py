"""How the cells of a table's state columns become a state."""

import bisect
import itertools
import math
from dataclasses import dataclass
from typing import Any

from qlearn.errors import QlearnError
from qlearn.problems.labels import Label, plain


def _edge(value: float) -> str:
    return repr(value).removesuffix(".0")


@dataclass(frozen=True)
class StateColumn:
    name: str
    kind: str
    """"number", "text" or "flag": what the log held."""
    edges: tuple[float, ...] | None = None
    """For a binned column. A bin includes its lower edge, and the outer bins have no end."""

    def bins(self) -> dict[str, tuple[float, float]]:
        """Each bin's label and bounds."""
        bounds = itertools.pairwise((-math.inf, *(self.edges or ()), math.inf))
        return {f"[{_edge(low)}, {_edge(high)})": (low, high) for low, high in bounds}

    def encode(self, value: Label) -> Label:
        """A cell as the log's own cells were read: "3", 3 and 3.0 are one state."""
        value = plain(value)
        if self.kind == "text":
            return value.strip() if isinstance(value, str) else _edge(value)
        if isinstance(value, str):
            try:
                value = {"true": True, "false": False}.get(value.strip().lower()) or (
                    False if value.strip().lower() == "false" else float(value)
                )
            except ValueError:
                return value  # a bin's own label, or unknown
        if self.edges is None or not isinstance(value, int | float) or math.isnan(value):
            return value
        return list(self.bins())[bisect.bisect_right(self.edges, value)]


@dataclass(frozen=True)
class StateCoding:
    columns: tuple[StateColumn, ...]

    def encode(self, state: Label) -> Label:
        if len(self.columns) == 1:
            return self.columns[0].encode(state)
        parts = plain(state)
        if not isinstance(parts, tuple) or len(parts) != len(self.columns):
            names = ", ".join(column.name for column in self.columns)
            raise QlearnError(f"A state has {len(self.columns)} parts ({names}), unlike {state!r}.")
        return tuple(column.encode(part) for column, part in zip(self.columns, parts, strict=True))

    def to_json(self) -> Any:
        return [[column.name, column.kind, column.edges] for column in self.columns]

    @classmethod
    def from_json(cls, stored: Any) -> "StateCoding":
        return cls(tuple(StateColumn(name, kind, plain(edges)) for name, kind, edges in stored))
