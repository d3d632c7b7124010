"""What the text in a column means: numbers in either convention, flags, times and labels."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Any

import polars as pl

EXCEL = "sheet"
"""In place of a separator, for cells from a spreadsheet."""

FLAGS = {
    **dict.fromkeys(("true", "t", "yes", "y", "1", "wahr", "vrai", "verdadero", "sí"), True),
    **dict.fromkeys(("false", "f", "no", "n", "0", "falsch", "faux", "falso"), False),
}
_WHOLE = re.compile(r"(0|-?[1-9]\d*)(\.0+)?")
_FRACTION = re.compile(r"-?(0|[1-9]\d*)(\.\d+([eE][-+]?\d+)?|[eE][-+]\d+)?")
_GROUPED = re.compile(r"-?[1-9]\d{0,2}[.,]\d{3}")
_PLAIN_DATES = "%Y-%m-%d", "%Y/%m/%d", "%d %b %Y", "%d-%b-%Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y"
_DATE_ORDERS = (
    ("%d/%m/%Y", "%d.%m.%Y", "%d-%m-%Y", "%d/%m/%y", "%d.%m.%y", "%d-%m-%y", "%d-%b-%y"),
    ("%m/%d/%Y", "%m-%d-%Y", "%m/%d/%y", "%m-%d-%y"),
    ("%y-%m-%d",),
)
_CLOCKS = "", " %H:%M:%S%.f", " %H:%M", " %I:%M:%S %p", " %I:%M %p", " %H:%M:%S%.f%#z", " %H:%M%#z"


class CellError(Exception):
    def __init__(self, row: int, complaint: str) -> None:
        self.row, self.complaint = row, complaint


def _first(mask: pl.Series) -> int:
    return int(mask.arg_true()[0])


def tidy(cell: str) -> str:
    """Without padding or the quotes that it hid from the parser, and with accents in one form."""
    cell = unicodedata.normalize("NFC", cell.strip())
    return (
        cell[1:-1].replace('""', '"').strip()
        if len(cell) > 1 and cell[0] == cell[-1] == '"'
        else cell
    )


def _tidied(cells: pl.Series) -> pl.Series:
    return cells.str.strip_chars().str.strip_chars('"').replace("", None)


def _complete(
    readings: list[pl.Series], cells: pl.Series, unreadable: str, unlike: str | None = None
) -> list[pl.Series]:
    """The readings that fit every cell. If none does, blame the best one's first failure."""
    failures = [reading.is_null() & cells.is_not_null() for reading in readings]
    if sound := [x for x, failed in zip(readings, failures, strict=True) if not failed.any()]:
        return sound
    row = _first(min(failures, key=lambda failed: failed.sum()))
    fits_another = unlike is not None and not all(failed[row] for failed in failures)
    raise CellError(row, f"{cells[row]!r} {unlike if fits_another else unreadable}")


def _as_numbers(cells: pl.Series, point: str, group: str) -> pl.Series:
    """Null wherever a cell is not a number in this convention."""
    grouped = rf"[1-9]\d{{0,2}}(?:[{group}\s'’]\d{{3}})+"
    valid = cells.str.contains(rf"^[+-]?(?:{grouped}|\d*)(?:[{point}]\d*)?(?:[eE][+-]?\d+)?$")
    plain = cells.str.replace_all(rf"[{group}\s'’]", "").str.replace(point, ".", literal=True)
    return plain.cast(pl.Float64, strict=False).set(~valid.fill_null(False), None)


def numbers(cells: pl.Series, decimal: str | None, separator: str | None) -> pl.Series:
    """Numbers with a decimal point or comma, whichever the whole column bears out. Blanks are
    null."""
    given = _tidied(cells)
    cells = given.str.replace("−", "-", literal=True).str.replace_all(r"\s*[$€£¥]\s*", "")
    cells = cells.str.replace(r"^\((.*)\)$", "-$1")
    scale = 1 + 99 * cells.str.ends_with("%").cast(pl.Float64)
    cells = cells.str.strip_suffix("%").str.strip_chars()
    conventions = {".": ",", ",": "."}
    readings = [
        _as_numbers(cells, point, group) / scale
        for point, group in conventions.items()
        if decimal in (None, point)
    ]
    if separator == EXCEL and len(readings) == 2:  # its numeric cells arrive with a decimal point
        readings[1] = readings[1].set(given.str.contains(r"^[^,]*\.[^,]*$").fill_null(False), None)
    sound = _complete(
        readings, given, "is not a number", "uses another decimal mark than the rest of the column"
    )
    if len(sound) == 2 and (differing := (sound[0] != sound[1]).fill_null(False)).any():
        row = _first(differing)
        if "," in given[row] or separator == ";":  # elsewhere 1.234 is what it seems
            raise CellError(
                row,
                f"{given[row]!r} could be {sound[0][row]:g} or {sound[1][row]:g}. Say which mark "
                "is "
                "the decimal one, with the option decimal",
            )
    return sound[0]


def times(cells: pl.Series, decimal: str | None, separator: str | None) -> pl.Series:
    """Numbers or dates, as numbers in the same order."""
    cells = _tidied(cells)
    known = cells.drop_nulls()
    if known.is_empty() or (
        re.fullmatch(r"[-+]?[\d\s']*[.,]?[\d,]*\.?\d*([eE][-+]?\d+)?", known[0])
        and known[0].count(".") < 2
    ):
        return numbers(cells, decimal, separator)
    cells = cells.str.replace(r"(\d)T(\d)", "$1 $2").str.replace(r"\s*(Z|UTC)$", "+00:00")
    cells = cells.str.replace(r"^(\d{4})[-/](\d\d?)$", "$1-$2-01")  # a month alone
    cells = cells.str.replace(r"^(\d\d?:)", "2000-01-01 $1")  # a time of day alone
    readings = [_as_times(cells, _PLAIN_DATES)]
    if readings[0].null_count() > cells.null_count():
        readings = [readings[0].fill_null(_as_times(cells, dates)) for dates in _DATE_ORDERS]
    first, *others = _complete(
        readings, cells, "is not a number, or a time such as 2024-03-31 14:05"
    )
    for other in others:
        if not first.rank("dense").equals(other.rank("dense")):
            row = _first((first != other).fill_null(False))
            raise CellError(
                row,
                f"{cells[row]!r} could have the day or the month first, or the year. Write dates "
                "as 2024-03-31",
            )
    return first


def _as_times(cells: pl.Series, dates: Sequence[str]) -> pl.Series:
    """Tries each layout that fits the first cell still unread."""
    layouts = [date + clock for date in dates for clock in _CLOCKS]

    def read(some: pl.Series, layout: str) -> pl.Series:
        moments = some.str.to_datetime(layout, time_unit="us", strict=False)
        too_early = (moments.dt.year() < 1000).fill_null(False)  # %Y would take 28 for a year
        return moments.dt.epoch("us").set(too_early, None)

    found = pl.Series(cells.name, [None], pl.Int64).new_from_index(0, len(cells))
    while (unread := found.is_null() & cells.is_not_null()).any():
        first = cells.slice(_first(unread), 1)
        if (
            layout := next((x for x in layouts if read(first, x).is_not_null().all()), None)
        ) is None:
            break
        found = found.fill_null(read(cells, layout))
    return found


def flag(cell: str) -> bool | None:
    whole = _WHOLE.fullmatch(cell.replace(",", "."))
    return FLAGS.get(whole[1] if whole else cell.casefold())


def labels(cells: Sequence[str], decimal: str | None, separator: str | None) -> list[Any]:
    """A column's distinct cells as numbers or flags if all are plainly that, and else as typed."""
    if all(cell.casefold() in ("true", "false") for cell in cells):
        return [cell.casefold() == "true" for cell in cells]
    commas = decimal == "," or (decimal is None and separator in (";", "\t"))
    pointed = [cell.replace(",", ".") for cell in cells] if commas else list(cells)
    wholes = [_WHOLE.fullmatch(cell) for cell in pointed]
    # 1,000 may be a thousand or one, and is then best left alone.
    doubtful = (
        cell
        for cell in cells
        if ("." if decimal == "," else ",") in cell or (separator == ";" and not decimal)
    )
    if all(map(_FRACTION.fullmatch, pointed)) and not any(map(_GROUPED.fullmatch, doubtful)):
        values = [
            int(whole[1]) if whole else float(cell)
            for cell, whole in zip(pointed, wholes, strict=True)
        ]
        fractions = {
            cell: value
            for cell, value in zip(pointed, values, strict=True)
            if isinstance(value, float)
        }
        if len(set(fractions.values())) == len(
            fractions
        ):  # versions 1.1 and 1.10 are not one number
            return values
    present = set(cells)  # among text, 3.0 only becomes 3 if that is there too
    return [
        w[1] if w and w[1] in present and not _GROUPED.fullmatch(c) else c
        for c, w in zip(cells, wholes, strict=True)
    ]
