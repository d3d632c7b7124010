"""What the text in a column means: numbers in either convention, flags, times and labels."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Any

import polars as pl

FLAGS = {
    **dict.fromkeys(("true", "t", "yes", "y", "1", "wahr", "vrai", "verdadero", "sí"), True),
    **dict.fromkeys(("false", "f", "no", "n", "0", "falsch", "faux", "falso"), False),
}
_WHOLE = re.compile(r"(0|-?[1-9]\d*)([.,]0+)?")
_FRACTION = re.compile(r"-?(0|[1-9]\d*)([.,]\d+)?([eE][-+]?\d+)?")
_DAY_FIRST, _MONTH_FIRST = ("%d/%m/%Y", "%d.%m.%Y", "%d-%m-%Y"), ("%m/%d/%Y", "%m-%d-%Y")
_DATES = "%Y-%m-%d", "%Y/%m/%d", "%d %b %Y", "%d-%b-%Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y"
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
    failures = [reading.is_null() & given.is_not_null() for reading in readings]
    sound = [
        reading for reading, failed in zip(readings, failures, strict=True) if not failed.any()
    ]
    if not sound:
        row = _first(min(failures, key=lambda failed: failed.sum()))
        fits_other = not all(failed[row] for failed in failures)
        complaint = (
            "uses another decimal mark than the rest of the column"
            if fits_other
            else "is not a number"
        )
        raise CellError(row, f"{given[row]!r} {complaint}")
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
    readings = [_as_times(cells, dates) for dates in (_DATES + _DAY_FIRST, _DATES + _MONTH_FIRST)]
    failures = [reading.is_null() & cells.is_not_null() for reading in readings]
    sound = [
        reading for reading, failed in zip(readings, failures, strict=True) if not failed.any()
    ]
    if not sound:
        row = _first(min(failures, key=lambda failed: failed.sum()))
        raise CellError(row, f"{cells[row]!r} is not a number, or a time such as 2024-03-31 14:05")
    if len(sound) == 2 and not sound[0].rank("dense").equals(sound[1].rank("dense")):
        row = _first((sound[0] != sound[1]).fill_null(False))
        raise CellError(
            row, f"{cells[row]!r} could have the day or the month first. Write dates as 2024-03-31"
        )
    return sound[0]


def _as_times(cells: pl.Series, dates: Sequence[str]) -> pl.Series:
    """Tries each layout that fits the first cell still unread."""
    layouts = [date + clock for date in dates for clock in _CLOCKS]

    def read(some: pl.Series, layout: str) -> pl.Series:
        return some.str.to_datetime(layout, time_unit="us", strict=False).dt.epoch("us")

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
    whole = _WHOLE.fullmatch(cell)
    return FLAGS.get(whole[1] if whole else cell.casefold())


def labels(cells: Sequence[str]) -> list[Any]:
    """A column's distinct cells as numbers or flags if all are plainly that, and else as typed."""
    wholes = [_WHOLE.fullmatch(cell) for cell in cells]
    if all(wholes):
        return [int(whole[1]) for whole in wholes if whole]
    if all(cell.casefold() in ("true", "false") for cell in cells):
        return [cell.casefold() == "true" for cell in cells]
    if all(_FRACTION.fullmatch(cell) for cell in cells):
        values = [
            int(w[1]) if w else float(c.replace(",", "."))
            for c, w in zip(cells, wholes, strict=True)
        ]
        fractions = {
            cell: value
            for cell, value, whole in zip(cells, values, wholes, strict=True)
            if not whole
        }
        if len(set(fractions.values())) == len(
            fractions
        ):  # versions 1.1 and 1.10 are not one number
            return values
    present = set(cells)
    return [w[1] if w and w[1] in present else cell for cell, w in zip(cells, wholes, strict=True)]
