"""Acting on a whole table of current cases."""

import io
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from qlearn.engine.arrays import Floats
from qlearn.errors import UnknownStateError
from qlearn.files.atomic import replacing
from qlearn.files.columns import BLANK, Coded, Columns, Kind
from qlearn.files.spreadsheet import write_csv
from qlearn.files.tables import open_table
from qlearn.policies.coding import StateColumn
from qlearn.policies.weighted import WeightedValues
from qlearn.problems.labels import Label, plain
from qlearn.problems.state_columns import combine
from qlearn.views import text

if TYPE_CHECKING:
    from qlearn.policies.policy import Policy


def column_bins(values: list[Floats], column: StateColumn) -> Coded:
    edges = np.array(column.edges or (), dtype=float)
    codes = [np.where(np.isnan(x), BLANK, np.searchsorted(edges, x, side="right")) for x in values]
    return Coded(list(column.bins()), [code.astype(np.int32) for code in codes])


def _state_columns(policy: "Policy") -> list[StateColumn]:
    table = policy.backing
    if isinstance(table, WeightedValues):
        return [StateColumn(name, False) for name in table.column_names()]
    if table.coding is not None:
        return list(table.coding.columns)
    names = table.column_names()
    examples = [state if names[1:] else (state,) for state in map(plain, table.states[:100])]
    return [
        StateColumn(name, all(isinstance(x[n], str) for x in examples))
        for n, name in enumerate(names)
    ]


class Cases:
    """A table that has the policy's state columns, among any others."""

    def __init__(self, policy: "Policy", source: Any, decimal: str | None = None) -> None:
        self._policy, columns = policy, _state_columns(policy)
        self._table = open_table(source, [column.name for column in columns])
        found = {column.name: self._table.require(column.name) for column in columns}
        numeric = isinstance(policy.backing, WeightedValues) and policy.backing.reads_numbers
        kinds = {
            column.name: Kind.NUMBER if numeric or column.edges is not None else Kind.LABEL
            for column in columns
        }
        self._read = read = Columns([(self._table, found)], kinds, decimal)
        self._points = np.column_stack(list(map(read.numbers, found))) if numeric else None
        if numeric:
            return
        parts = []
        for column in columns:
            if column.edges is None:
                parts.append(read.labels(column.name, as_text=column.is_text))
            else:
                parts.append(column_bins([read.numbers(column.name)], column))
            read.require_filled(column.name, parts[-1].codes[0] == BLANK)
        self._states, (self._codes,) = combine(parts)

    def actions(self, default: Any, steps_left: int | None) -> list[Label]:
        backing, chosen = self._policy.backing, {}
        if isinstance(backing, WeightedValues) and self._points is not None:
            return [backing.actions[choice] for choice in backing.choose_at(self._points).tolist()]
        for code in np.unique(self._codes).tolist():
            state = self._states[code]
            if isinstance(state, str) and not backing.knows(state):
                state = backing.parse([state])  # a number or a tuple among text
            try:
                chosen[code] = self._policy.act(state, default=default, steps_left=steps_left)
            except UnknownStateError as error:
                raise UnknownStateError(
                    f"{self._read.place((self._codes == code).argmax())}: {error}"
                ) from None
        return [chosen[code] for code in self._codes.tolist()]

    def write(self, actions: list[Label], path: Path | None) -> None:
        """The cases as they were given, with a column for the action; to standard output if no
        path."""
        table = self._table
        name = "action" if table.find("action") is None else "recommended_action"
        header = [*table.headers.values(), name]
        cells = self._read.kept_rows(table.collect(table.frame.select(list(table.headers))))
        rows = (
            [*row, plain(action)] for row, action in zip(cells.iter_rows(), actions, strict=True)
        )
        if path is not None:
            with replacing(path) as file:
                write_csv(file, header, rows)
            return
        write_csv(buffer := io.BytesIO(), header, rows)
        lines = buffer.getvalue().decode().removesuffix("\r\n").split("\r\n")
        print("\n".join(map(text.label, lines) if sys.stdout.isatty() else lines))
