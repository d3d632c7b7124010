"""Opening a table of any kind, as people really save them: finding its header and its columns."""

import csv
import io
import itertools
import os
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from qlearn import checks
from qlearn.errors import QlearnError
from qlearn.files.decoding import read_text
from qlearn.views import text

OVERFLOW = "\0overflow"
"""A text file's cell after the last column of the header. It should be empty."""

_SEPARATORS = ",;\t|"
_HEADER_WITHIN, _HEAD_BYTES = 100, 2**20
_SPREADSHEETS = ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"


def folded(name: object) -> str:
    """A header without its case, spaces and punctuation: "Next State" is next_state."""
    return re.sub(r"[\W_]+", "", str(name)).casefold() or str(name).strip()


@dataclass
class Table:
    name: str
    frame: pl.LazyFrame
    first_row: int = 1
    """The number that a person would give the first row of data."""
    typed: bool = True
    """Whether a column of text is known to be text, and not numbers that were saved as text."""
    separator: str | None = None
    headers: dict[str, str] = field(default_factory=dict)
    """The header of each of the frame's columns, where the two differ."""

    def __post_init__(self) -> None:
        self.schema = self.frame.collect_schema()
        self.headers = self.headers or {name: name for name in self.schema}

    def find(self, *names: object) -> str | None:
        """The frame's column for the first of these headers that the table has."""
        for name in names:
            exact = [column for column, header in self.headers.items() if header == str(name)]
            close = [
                column for column, header in self.headers.items() if folded(header) == folded(name)
            ]
            if len(exact or close) > 1:
                raise QlearnError(f"{self.name} has more than one column called {name!r}.")
            if exact or close:
                return (exact or close)[0]
        return None

    def require(self, *names: object, advice: str = "") -> str:
        if (column := self.find(*names)) is None:
            headers = [header for header in self.headers.values() if header]
            hint = checks.suggestion(str(names[0]), headers) if len(str(names[0])) > 3 else ""
            shown = ", ".join(text.label(header)[:40] for header in headers[:30]) or "none"
            raise QlearnError(
                f"{self.name} has no column {names[0]!r}.{hint} Its columns are: {shown}.{advice}"
            )
        return column

    def place(self, row: int, column: str | None = None) -> str:
        where = f"{self.name}, row {row + self.first_row}"
        return where if column is None else f"{where}, column {self.headers[column]!r}"

    def collect(self, query: pl.LazyFrame) -> pl.DataFrame:
        try:
            return query.collect(engine="streaming")
        except (pl.exceptions.PolarsError, OSError) as error:
            raise _unreadable(self.name, error) from error


def _unreadable(name: str, error: BaseException) -> QlearnError:
    cause = " ".join(str(error).strip().splitlines()[:1])[:200]
    return QlearnError(f"{name} cannot be read as a table: {text.label(cause)}")


def open_table(source: Any, expected: Collection[object]) -> Table:
    """A file, a data frame or a dict of columns. The header is the row most like `expected`."""
    wanted = {folded(name) for name in expected}
    name = Path(source).name if isinstance(source, str | os.PathLike) else "The table"
    try:
        if isinstance(source, str | os.PathLike):
            return _open_file(Path(source), wanted)
        return Table(name, _spread_lists(_as_frame(source)))
    except (pl.exceptions.PolarsError, OSError, csv.Error) as error:
        raise _unreadable(name, error) from error


def _as_frame(source: Any) -> pl.LazyFrame:
    if isinstance(source, pl.DataFrame | pl.LazyFrame):
        return source.lazy()
    if not (isinstance(source, Mapping) or hasattr(source, "columns")):
        raise QlearnError(
            "Expected a file's path, a data frame or a dict of columns, not "
            f"{type(source).__name__}."
        )
    columns = [_as_series(str(name), values) for name, values in source.items()]
    if len({len(column) for column in columns}) > 1:
        lengths = ", ".join(f"{column.name} has {len(column):,}" for column in columns)
        raise QlearnError(f"The columns differ in length: {lengths}.")
    return pl.LazyFrame(columns)


def _as_series(name: str, values: Any) -> pl.Series:
    if isinstance(values, pl.Series):
        return values.alias(name)
    if isinstance(values, str) or not hasattr(values, "__iter__"):
        raise QlearnError(f"Column {name!r} must be a list or an array, not {values!r}.")
    if hasattr(values, "to_numpy"):  # pandas, whose own conversion needs Arrow
        plain = isinstance(values.dtype, np.dtype) and values.dtype != object
        values = values.to_numpy() if plain else values.to_numpy(object, na_value=None)
    if isinstance(values, np.ndarray) and values.dtype != object:
        return pl.Series(name, values)
    cells = [
        cell.tolist() if isinstance(cell, np.ndarray | np.generic) else cell for cell in values
    ]
    if cells and isinstance(cells[0], tuple | list):
        parts = itertools.zip_longest(
            *(cell if isinstance(cell, tuple | list) else () for cell in cells)
        )
        return pl.DataFrame([_as_series(str(n), part) for n, part in enumerate(parts)]).to_struct(
            name
        )
    return pl.Series(name, cells, strict=False)


def _spread_lists(frame: pl.LazyFrame) -> pl.LazyFrame:
    """A column of tuples becomes a column for each part: state_0, state_1 and so on."""
    for name, kind in frame.collect_schema().items():
        column = pl.col(name)
        if isinstance(kind, pl.Struct):
            parts = {part.name: column.struct.field(part.name) for part in kind.fields}
        elif isinstance(kind, pl.List | pl.Array):
            column = column.arr.to_list() if isinstance(kind, pl.Array) else column
            width = frame.select(column.list.len().max()).collect().item() or 0
            parts = {str(n): column.list.get(n, null_on_oob=True) for n in range(width)}
        else:
            continue
        frame = frame.with_columns(part.alias(f"{name}_{key}") for key, part in parts.items()).drop(
            name
        )
    return frame


def _open_file(path: Path, wanted: set[str]) -> Table:
    if not path.is_file():
        raise QlearnError(f"There is no file {path}.")
    if path.stat().st_size == 0:
        raise QlearnError(f"{path} is empty.")
    suffix = path.suffix.lower()
    if suffix in _SPREADSHEETS:
        return _open_spreadsheet(path, wanted)
    if suffix in (".parquet", ".pq"):
        return Table(path.name, _spread_lists(pl.scan_parquet(path, glob=False)))
    if suffix in (".jsonl", ".ndjson", ".json"):
        content = read_text(path).strip().replace("\r", "\n").encode()
        read = pl.read_json if content.startswith(b"[") else pl.read_ndjson
        return Table(path.name, _spread_lists(read(content, infer_schema_length=None).lazy()))
    return _open_delimited(path, wanted)


def _likeness(cells: Sequence[object], wanted: set[str]) -> tuple[int, int]:
    names = {folded(cell) for cell in cells if cell is not None and str(cell).strip()}
    return len(wanted & names), len(names)


def _open_delimited(path: Path, wanted: set[str]) -> Table:
    content = np.memmap(path, np.uint8, "r")
    source: Path | bytes = path
    head = content[:_HEAD_BYTES].tobytes()
    if content.max() > 127 or re.search(rb"\r(?!\n|$)", head):  # else Polars reads it where it lies
        source = read_text(path).replace("\r\n", "\n").replace("\r", "\n").encode()
        head = source[:_HEAD_BYTES]
    lines = head.decode(errors="ignore").split("\n")[:_HEADER_WITHIN]
    if "\0" in lines[0]:
        raise QlearnError(
            f"{path} is not a table in text. Save it as CSV, Excel, Parquet or JSON Lines."
        )
    candidates = (
        (
            number,
            separator,
            next(
                csv.reader(io.StringIO(line[:100_000]), delimiter=separator, skipinitialspace=True),
                [],
            ),
        )
        for number, line in enumerate(lines)
        for separator in _SEPARATORS
    )
    number, separator, header = max(candidates, key=lambda found: _likeness(found[2], wanted))
    while header and not header[-1].strip():
        header.pop()
    headers = {f"column {n}": name.strip() for n, name in enumerate(header)}
    frame = pl.scan_csv(
        source,
        separator=separator,
        has_header=False,
        skip_lines=number + 1,
        schema=dict.fromkeys([*headers, OVERFLOW], pl.String),
        missing_columns="insert",
        truncate_ragged_lines=True,
        raise_if_empty=False,
        glob=False,
    )
    return Table(path.name, frame, number + 2, False, separator, headers or {OVERFLOW: ""})


def _open_spreadsheet(path: Path, wanted: set[str]) -> Table:
    import fastexcel

    try:
        book, found = fastexcel.read_excel(path), {}
        for sheet in book.sheet_names:
            head = book.load_sheet(
                sheet, header_row=None, skip_rows=0, n_rows=_HEADER_WITHIN, dtypes="string"
            )
            if rows := list(enumerate(pl.DataFrame(head).rows())):
                found[sheet] = max(rows, key=lambda row: _likeness(row[1], wanted))
        if not found:
            raise QlearnError(f"{path} is empty.")
        matches = {sheet: _likeness(header, wanted)[0] for sheet, (_, header) in found.items()}
        sheet, *rivals = [name for name, count in matches.items() if count == max(matches.values())]
        if rivals and matches[sheet] > 0:
            raise QlearnError(
                f"{path} has such a table on both {sheet!r} and {rivals[0]!r}. Save each as its "
                "own file."
            )
        number, header = found[sheet]
        frame = pl.DataFrame(book.load_sheet(sheet, header_row=number, schema_sample_rows=None))
    except fastexcel.FastExcelError as error:
        raise _unreadable(path.name, error) from error
    headers = {
        column: (name or "").strip() for column, name in zip(frame.columns, header, strict=False)
    }
    return Table(path.name, frame.lazy(), number + 2, False, None, headers)
