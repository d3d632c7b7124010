"""How the cells of a table's state columns become a state."""

import bisect
import itertools
import math
import re
import unicodedata
from dataclasses import dataclass
from typing import Any

from qlearn.errors import QlearnError
from qlearn.problems.labels import Label, flattened, plain

_DECIMAL_COMMA = re.compile(r"^(-?\d+),(\d\d?)$")


def _edge(value: float) -> str:
    return repr(value).removesuffix(".0")


@dataclass(frozen=True)
class StateColumn:
    name: str
    is_text: bool
    edges: tuple[float, ...] | None = None
    """For a binned column. A bin includes its lower edge, and the outer bins have no end."""

    def bins(self) -> dict[str, tuple[float, float]]:
        """Each bin's label and bounds."""
        bounds = itertools.pairwise((-math.inf, *(self.edges or ()), math.inf))
        return {f"[{_edge(low)}, {_edge(high)})": (low, high) for low, high in bounds}

    def encode(self, value: Label) -> Label:
        """A cell as the log's own cells were read: "3", 3 and 3.0 are one state."""
        value = plain(value)
        if self.is_text:
            return (
                unicodedata.normalize("NFC", value.strip())
                if isinstance(value, str)
                else _edge(value)
            )
        if isinstance(value, str):
            word = value.strip().lower()
            if word in ("true", "false"):
                return word == "true"
            try:
                value = (
                    int(word)
                    if word.lstrip("-").isdecimal()
                    else float(_DECIMAL_COMMA.sub(r"\1.\2", word))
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
        parts = flattened(state)
        if len(parts) != len(self.columns):
            names = ", ".join(column.name for column in self.columns)
            raise QlearnError(f"A state has {len(self.columns)} parts ({names}), unlike {state!r}.")
        return tuple(column.encode(part) for column, part in zip(self.columns, parts, strict=True))

    def to_json(self) -> Any:
        return [[column.name, column.is_text, column.edges] for column in self.columns]

    @classmethod
    def from_json(cls, stored: Any) -> "StateCoding":
        return cls(
            tuple(
                StateColumn(name, is_text, None if edges is None else tuple(map(float, edges)))
                for name, is_text, edges in stored
            )
        )
