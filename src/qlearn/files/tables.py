"""Opening a table of any kind, as people really save them: finding its header and its columns."""

import contextlib
import csv
import io
import json
import os
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from qlearn import checks
from qlearn.errors import QlearnError
from qlearn.files.cells import EXCEL
from qlearn.files.decoding import read_text
from qlearn.files.frames import as_frame, spread_lists
from qlearn.files.spreadsheet import restored, restored_cells
from qlearn.views import text

OVERFLOW = "\0overflow"
"""A text file's cell after the last column of the header. It should be empty."""

_SEPARATORS = ",;\t|"
_HEADER_WITHIN, _HEAD_BYTES = 100, 2**20
_REQUOTED_BYTES = 2**25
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
        self._alike: dict[str, list[str]] = {}
        for column, header in self.headers.items():
            self._alike.setdefault(folded(header), []).append(column)

    def find(self, *names: object) -> str | None:
        """The frame's column for the first of these headers that the table has."""
        for name in names:
            close = self._alike.get(folded(name), [])
            exact = [column for column in close if self.headers[column] == str(name)]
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

    @contextlib.contextmanager
    def reading(self) -> Iterator[None]:
        try:
            yield
        except (pl.exceptions.PolarsError, OSError) as error:
            raise _unreadable(self.name, error) from error

    def collect(self, query: pl.LazyFrame) -> pl.DataFrame:
        with self.reading():
            return query.collect(engine="streaming")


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
        return Table(name, spread_lists(as_frame(source)))
    except (pl.exceptions.PolarsError, OSError, csv.Error) as error:
        raise _unreadable(name, error) from error


def _open_file(path: Path, wanted: set[str]) -> Table:
    if not path.is_file():
        raise QlearnError(f"There is no file {path}.")
    with path.open("rb") as file:  # in Python, so that the command sees what it has read
        if not file.read(1):
            raise QlearnError(f"{path} is empty.")
    suffix = path.suffix.lower()
    if suffix in _SPREADSHEETS:
        return _open_spreadsheet(path, wanted)
    if suffix in (".parquet", ".pq"):
        return Table(path.name, spread_lists(pl.scan_parquet(path, glob=False)))
    if suffix in (".jsonl", ".ndjson", ".json"):
        return _open_json(path)
    return _open_delimited(path, wanted)


def _open_json(path: Path) -> Table:
    content = read_text(path).replace("\r\n", "\n").replace("\r", "\n")
    is_list = content.lstrip().startswith("[")
    read = pl.read_json if is_list else pl.read_ndjson
    try:
        frame = read(content.strip().encode(), infer_schema_length=None)
    except pl.exceptions.PolarsError:
        for number, document in enumerate([content] if is_list else content.split("\n"), 1):
            _require_json(document, path.name, number)  # Polars does not say where
        raise
    return Table(path.name, spread_lists(frame.lazy()))


def _require_json(document: str, name: str, first_line: int) -> None:
    def refuse(word: str) -> None:
        raise json.JSONDecodeError(f"{word} is not JSON; write null", document, document.find(word))

    try:
        json.loads(document.rstrip() or "{}", parse_constant=refuse)
    except json.JSONDecodeError as error:
        where = f"line {first_line + error.lineno - 1}, character {error.colno}"
        raise QlearnError(f"{name}, {where}: {error.msg}.") from None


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
    skipped = number + 1
    if len(content) <= _REQUOTED_BYTES and (content == ord('"')).any():
        whole = source if isinstance(source, bytes) else content.tobytes()
        header, source = _requoted(
            whole.decode().split("\n", number)[-1], separator, path.name, number
        )
        skipped = 0
    while header and not header[-1].strip():
        header.pop()
    headers = {f"column {n}": restored(name.strip()) for n, name in enumerate(header)}
    frame = pl.scan_csv(
        source,
        separator=separator,
        has_header=False,
        skip_lines=skipped,
        schema=dict.fromkeys([*headers, OVERFLOW], pl.String),
        missing_columns="insert",
        extra_columns="ignore",
        truncate_ragged_lines=True,
        raise_if_empty=False,
        glob=False,
    )
    raw: Any = source if isinstance(source, bytes) else content.base
    if raw.find(b"'") >= 0:  # most files are spared a look at each cell
        frame = frame.with_columns(restored_cells(pl.all()))
    return Table(path.name, frame, number + 2, False, separator, headers or {OVERFLOW: ""})


def _requoted(content: str, separator: str, name: str, skipped: int) -> tuple[list[str], bytes]:
    """The header, and the rows with regular quotes. Polars is strict, where spreadsheets and
    Python's slower parser take `12" pipe`, or a space before a quoted cell."""
    lines = io.StringIO(content.removesuffix("\n") + "\nend", newline="")
    *rows, last = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    if last != ["end"]:
        raise QlearnError(
            f"{name}, row {skipped + len(rows) + 1}: a quote is opened and never closed."
        )
    regular = io.StringIO()
    csv.writer(regular, delimiter=separator, lineterminator="\n").writerows(rows[1:])
    return rows[0], regular.getvalue().encode()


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
    return Table(path.name, frame.lazy(), number + 2, False, EXCEL, headers)
