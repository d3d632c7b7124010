"""Acting on a whole table of current cases."""

import io
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from qlearn.engine.arrays import Floats, Ints
from qlearn.engine.grouping import compact, present_among
from qlearn.errors import UnknownStateError
from qlearn.files.atomic import replacing
from qlearn.files.columns import BLANK, Coded, Columns, Kind
from qlearn.files.outputs import write_frame_as_csv
from qlearn.files.tables import open_table
from qlearn.policies.coding import StateColumn
from qlearn.policies.value_table import UNKNOWN
from qlearn.policies.weighted import WeightedValues
from qlearn.problems.labels import Label, Labels, plain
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


def _kind_of(column: StateColumn, dtype: Any) -> Kind:
    """A frame's whole numbers need no reading as text."""
    if column.edges is not None:
        return Kind.NUMBER
    return Kind.KEY if dtype in (pl.Int32, pl.Int64) and not column.is_text else Kind.LABEL


def _coded(read: Columns, column: StateColumn, kind: Kind) -> Coded:
    if kind == Kind.KEY:
        distinct, codes = compact(read.order_keys(column.name))
        return Coded(distinct.tolist(), [codes])
    if kind == Kind.NUMBER:
        coded = column_bins([read.numbers(column.name)], column)
    else:
        coded = read.labels(column.name, as_text=column.is_text)
    read.require_filled(column.name, coded.codes[0] == BLANK)
    return coded


class Cases:
    """A table that has the policy's state columns, among any others."""

    def __init__(self, policy: "Policy", source: Any, decimal: str | None = None) -> None:
        self._policy, columns = policy, _state_columns(policy)
        self._table = open_table(source, [column.name for column in columns])
        found = {column.name: self._table.require(column.name) for column in columns}
        numeric = isinstance(policy.backing, WeightedValues) and policy.backing.reads_numbers
        kinds = {
            x.name: Kind.NUMBER if numeric else _kind_of(x, self._table.schema[found[x.name]])
            for x in columns
        }
        self._read = read = Columns([(self._table, found)], kinds, decimal)
        self._points = np.column_stack(list(map(read.numbers, found))) if numeric else None
        if not numeric:
            parts = [_coded(read, column, kinds[column.name]) for column in columns]
            self._states, (self._codes,) = combine(parts)

    def actions(self, default: Any, steps_left: int | None) -> list[Label]:
        answers, places = self._answers(default, steps_left)
        actions: list[Label] = np.fromiter(answers, object, len(answers))[places].tolist()
        return actions

    def _answers(self, default: Any, steps_left: int | None) -> tuple[list[Label], Ints]:
        """Some actions, and each case's place among them."""
        backing = self._policy.backing
        answers = list(backing.actions)
        if isinstance(backing, WeightedValues):
            if self._points is not None:
                return answers, backing.choose_at(self._points)
            places = np.full(len(self._states), UNKNOWN)
        else:
            rows = backing.rows_of(Labels(self._states))
            places = np.append(backing.choices_for(steps_left), UNKNOWN)[rows]  # MISSING is last
        asked = present_among(self._codes, len(self._states))
        for code in np.flatnonzero(asked & (places == UNKNOWN)).tolist():
            places[code] = len(answers)
            answers.append(self._ask(code, default, steps_left))
        return answers, places[self._codes]

    def _ask(self, code: int, default: Any, steps_left: int | None) -> Label:
        state, backing = self._states[code], self._policy.backing
        if isinstance(state, str) and not backing.knows(state):
            state = backing.parse([state])  # a number or a tuple among text
        try:
            return self._policy.act(state, default=default, steps_left=steps_left)
        except UnknownStateError as error:
            place = self._read.place((self._codes == code).argmax())
            raise UnknownStateError(f"{place}: {error}") from None

    def write(self, actions: list[Label], path: Path | None) -> None:
        """The cases as they were given, with a column for the action; to standard output if no
        path."""
        table = self._table
        name = "action" if table.find("action") is None else "recommended_action"
        header = [*table.headers.values(), name]
        cells = self._read.kept_rows(table.collect(table.frame.select(list(table.headers))))
        written = {action: str(plain(action)) for action in set(actions) - {None}}
        cells.insert_column(
            cells.width, pl.Series("\0", list(map(written.get, actions)), pl.String)
        )
        if path is not None:
            with replacing(path) as file:
                write_frame_as_csv(file, cells, header)
            return
        write_frame_as_csv(buffer := io.BytesIO(), cells, header)
        lines = buffer.getvalue().decode().removesuffix("\r\n").split("\r\n")
        if sys.stdout.isatty():
            print("\n".join(map(text.label, lines)))
        else:  # as in a file, whatever the locale
            sys.stdout.buffer.write("\n".join([*lines, ""]).encode())
