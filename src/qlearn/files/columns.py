"""Reading chosen columns of one or more tables into arrays. Logs and model tables both come this
way."""

import bisect
import enum
import itertools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, NoReturn

import numpy as np
import polars as pl
from numpy.typing import NDArray

from qlearn.engine.arrays import Bools, Floats, Ints
from qlearn.engine.grouping import compact, look_up, present_among
from qlearn.errors import QlearnError
from qlearn.files import cells
from qlearn.files.tables import OVERFLOW, Table

BLANK = -1
_SAMPLE_ROWS, _NOT_A_COUNT = 200, -1


class Kind(enum.Enum):
    LABEL = enum.auto()
    NUMBER = enum.auto()
    TIME = enum.auto()
    KEY = enum.auto()
    """Labels that are only compared, and are too many to list: episodes."""


class Coded(NamedTuple):
    """Columns of labels, as places in `labels`, or BLANK."""

    labels: list[Any]
    codes: list[Ints]


def _places_in_order(names: pl.Series) -> Ints:
    """Hashes find equal names quickly, but their own order changes with the version of Polars."""
    distinct, codes = compact((names.hash().to_numpy() >> 2).view(np.int64), 2**62)
    rows = np.empty(len(distinct), np.int64)
    rows[codes] = np.arange(len(names))
    return (names.gather(rows).rank("ordinal").cast(pl.Int64) - 1).to_numpy()[codes]


def _require_no_overflow(table: Table) -> None:
    filled = table.collect(table.frame.select(pl.col(OVERFLOW).str.strip_chars() != ""))
    for row in filled.to_series().arg_true()[:1]:
        raise QlearnError(
            f"{table.place(row)} has more cells than the header. A cell that holds "
            f"{table.separator!r} must be in quotes."
        )


def _as_counts(texts: pl.Expr) -> pl.Expr:
    """Whole numbers that are written in the one plain way: no sign, padding or leading 0."""
    plain = pl.when((texts >= "1") | (texts == "0")).then(texts).cast(pl.Int32, strict=False)
    return pl.when(texts.is_not_null()).then(plain.fill_null(_NOT_A_COUNT))


class _Part:
    """One table's share. Text is converted while it streams past, so that it is never all held."""

    def __init__(
        self,
        table: Table,
        columns: Mapping[str, str],
        kinds: Mapping[str, Kind],
        categories: pl.Categories,
        decimal: str | None,
    ) -> None:
        self.table, self.columns, self._decimal = table, columns, decimal
        sample = table.collect(table.frame.select(*set(columns.values())).head(_SAMPLE_ROWS))
        wanted = [
            self._quickly(sample[column], kinds[key], categories).alias(key)
            for key, column in columns.items()
        ]
        if OVERFLOW in table.schema:
            wanted.append(pl.col(OVERFLOW).is_not_null())
        frame = table.collect(table.frame.select(wanted))
        if OVERFLOW in table.schema and frame[OVERFLOW].any():
            _require_no_overflow(table)
        self.series = {
            key: self._as_categories(frame[key], column, categories)
            if kinds[key] == Kind.LABEL
            else self._carefully(frame[key], kinds[key], column)
            for key, column in columns.items()
        }
        self.rows: Ints | None = None
        """The rows that were kept, if any were empty."""
        if table.first_row > 1 or len(table.schema) > 1:  # in a frame of one column, a gap is a gap
            self._drop_empty_rows(categories)

    def _quickly(self, sample: pl.Series, kind: Kind, categories: pl.Categories) -> pl.Expr:
        """The conversion that suits clean cells. It gives null for others, which are then read
        again."""
        column = pl.col(sample.name)
        if sample.dtype.is_float():
            column = column.fill_nan(None)
        if kind == Kind.LABEL:
            counts = _as_counts(column.cast(pl.String))
            many = sample.n_unique() > _SAMPLE_ROWS / 2 and not sample.dtype.is_float()
            if many and sample.to_frame().select(counts.min()).item() != _NOT_A_COUNT:
                return counts  # three times as fast as looking so many texts up
            return column.cast(pl.String).cast(pl.Categorical(categories))
        if sample.dtype.is_temporal() and kind != Kind.NUMBER:
            return (
                column.dt.epoch("us")
                if sample.dtype in (pl.Date, pl.Datetime)
                else column.to_physical()
            )
        target = pl.Float64 if kind == Kind.NUMBER or sample.dtype.is_float() else pl.Int64
        if sample.dtype.is_numeric() or sample.dtype == pl.Boolean:
            return (
                column.cast(target, strict=False)
                if kind != Kind.KEY or target == pl.Int64
                else column.cast(pl.String)
            )
        clean = (
            sample.cast(pl.String).cast(target, strict=False).null_count() == sample.null_count()
        )
        in_doubt = kind == Kind.NUMBER and (self._decimal == "," or self.table.separator == ";")
        column = column.cast(pl.String)
        if not clean or in_doubt:
            return column
        if kind == Kind.KEY:  # 007 is not 7
            column = pl.when(~column.str.starts_with("0") | (column == "0")).then(column)
        return column.cast(target, strict=False)

    def _as_categories(
        self, series: pl.Series, column: str, categories: pl.Categories
    ) -> pl.Series:
        if series.dtype != pl.Int32:
            return series
        if series.min() == _NOT_A_COUNT:
            again = pl.col(column).cast(pl.String).cast(pl.Categorical(categories))
            return self.table.collect(self.table.frame.select(again)).to_series()
        distinct, places = compact((series.cast(pl.Int64) + 1).fill_null(0).to_numpy())
        counts = pl.Series(distinct - 1).replace(-1, None)
        return counts.cast(pl.String).cast(pl.Categorical(categories)).gather(places)

    def _carefully(self, series: pl.Series, kind: Kind, column: str) -> pl.Series:
        if series.dtype != pl.String:
            if series.null_count() == 0:
                return series
            raw = pl.col(column).cast(pl.String)
            if (
                series.null_count()
                == self.table.collect(self.table.frame.select(raw.null_count())).item()
            ):
                return series
            series = self.table.collect(self.table.frame.select(raw)).to_series()
        if kind == Kind.KEY:
            names = series.str.strip_chars().str.strip_chars('"').replace("", None)
            whole = names.str.strip_suffix(".0").str.strip_suffix(",0").cast(pl.Int64, strict=False)
            whole = whole.set(names.str.contains(r"^0\d").fill_null(False), None)
            all_whole = whole.null_count() == names.null_count()
            return whole if all_whole else whole.cast(pl.String).fill_null(names)
        try:
            parse = cells.numbers if kind == Kind.NUMBER else cells.times
            return parse(series, self._decimal, self.table.separator)
        except cells.CellError as error:
            raise QlearnError(
                f"{self.table.place(error.row, column)}: {error.complaint}."
            ) from None

    def _drop_empty_rows(self, categories: pl.Categories) -> None:
        blanks = [name for name in categories.to_series().drop_nulls() if not cells.tidy(name)]
        if not blanks and any(series.null_count() == 0 for series in self.series.values()):
            return
        texts = [
            pl.col(name).cast(pl.String).str.strip_chars().fill_null("")
            for name in self.table.schema
        ]
        filled = pl.any_horizontal(~text.is_in(["", "NaN"]) for text in texts)
        kept = self.table.collect(self.table.frame.select(filled)).to_series()
        self.rows = kept.arg_true().to_numpy()
        self.series = {key: series.filter(kept) for key, series in self.series.items()}

    def __len__(self) -> int:
        return len(next(iter(self.series.values())))


class Columns:
    """`sources` gives each table with its own column for each key. Only empty rows are left out."""

    def __init__(
        self,
        sources: Sequence[tuple[Table, Mapping[str, str]]],
        kinds: Mapping[str, Kind],
        decimal: str | None = None,
    ) -> None:
        if decimal not in (None, ".", ","):
            raise QlearnError(f"decimal must be '.' or ',', not {decimal!r}.")
        self._categories, self._decimal = pl.Categories.random(), decimal
        self._parts = []
        for table, columns in sources:
            with table.reading():
                self._parts.append(_Part(table, columns, kinds, self._categories, decimal))
        self.bounds = list(itertools.accumulate(map(len, self._parts), initial=0))
        """Where each table's rows begin, and last how many there are."""
        if len(self) == 0:
            raise QlearnError(f"{sources[0][0].name} has a header, but no rows.")
        self._texts = [cells.tidy(name or "") for name in self._categories.to_series()]

    def __len__(self) -> int:
        return self.bounds[-1]

    def __contains__(self, key: str) -> bool:
        return key in self._parts[0].columns

    def place(self, row: int | np.integer[Any], key: str | None = None) -> str:
        number = bisect.bisect_right(self.bounds, row) - 1
        part, own_row = self._parts[number], int(row) - self.bounds[number]
        own_row = own_row if part.rows is None else int(part.rows[own_row])
        return part.table.place(own_row, key and part.columns[key])

    def refuse(self, row: int | np.integer[Any], key: str | None, complaint: str) -> NoReturn:
        raise QlearnError(f"{self.place(row, key)}: {complaint}.")

    def kept_rows(self, frame: pl.DataFrame) -> pl.DataFrame:
        """The first table's own cells, without its empty rows."""
        rows = self._parts[0].rows
        return frame if rows is None else frame[rows]

    def require_filled(self, key: str, blank: Bools) -> None:
        if blank.any():
            self.refuse(blank.argmax(), key, "the cell is empty")

    def _take(self, key: str) -> pl.Series:
        """Each column can be taken once, which frees its memory."""
        return pl.concat(
            [part.series.pop(key).to_frame(key) for part in self._parts], how="vertical_relaxed"
        )[key]

    def numbers(self, key: str, *, blanks: bool = False) -> Floats:
        """NaN for a blank, where `blanks` are allowed."""
        series = self._take(key)
        values: Floats = series.to_numpy()
        if not np.isfinite(values).all():
            if (odd := ~series.is_finite().fill_null(True).to_numpy()).any():
                self.refuse(odd.argmax(), key, f"{values[odd.argmax()]} is not a finite number")
            if not blanks:
                self.require_filled(key, np.isnan(values))
        return values

    def order_keys(self, key: str) -> NDArray[Any]:
        series = self._take(key)
        if series.null_count():
            self.require_filled(key, series.is_null().to_numpy())
        return _places_in_order(series) if series.dtype == pl.String else series.to_numpy()

    def _codes(self, key: str) -> tuple[Ints, list[int]]:
        """Places in the texts, with one past them for null; and the places of the filled cells."""
        codes = self._take(key).to_physical().fill_null(len(self._texts)).to_numpy()
        present = present_among(codes, len(self._texts) + 1)
        return codes, [code for code in np.flatnonzero(present[:-1]).tolist() if self._texts[code]]

    def flags(self, key: str) -> Bools:
        codes, used = self._codes(key)
        meanings = np.full(len(self._texts) + 1, BLANK, np.int8)
        for code in used:
            meaning = cells.flag(self._texts[code])
            meanings[code] = BLANK if meaning is None else meaning
        values: NDArray[np.int8] = look_up(meanings, codes)
        if values.min() == BLANK:
            row = values.argmin()
            cell = [*self._texts, ""][codes[row]]
            self.refuse(
                row,
                key,
                f"{cell!r} is not true or false (or yes, no, 1, 0)"
                if cell
                else "the cell is empty",
            )
        return values.view(bool)

    def labels(self, *keys: str, as_text: bool = False) -> Coded:
        """Columns that share one set of labels, such as a state and a next state. Labels are
        sorted."""
        columns = [self._codes(key) for key in keys]
        used = sorted({code for _, codes in columns for code in codes})
        values: list[Any] = [self._texts[code] for code in used]
        kinds = (part.table.schema[part.columns[key]] for part in self._parts for key in keys)
        declared_text = all(part.table.typed for part in self._parts) and all(
            kind in (pl.String, pl.Categorical, pl.Enum) for kind in kinds
        )
        values = (
            values
            if declared_text or as_text
            else cells.labels(values, self._decimal, self._parts[0].table.separator)
        )
        labels = sorted(set(values))
        places = {label: place for place, label in enumerate(labels)}
        recode = np.full(len(self._texts) + 1, BLANK, np.int32)
        recode[used] = [places[value] for value in values]
        return Coded(labels, [look_up(recode, codes) for codes, _ in columns])
