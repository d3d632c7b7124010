"""CSV that is safe to open in a spreadsheet."""

import csv
import io
import itertools
import re
from collections.abc import Iterable, Sequence
from typing import IO, TYPE_CHECKING, Any

if TYPE_CHECKING:
    import polars as pl

_FORMULA = re.compile(r"'*(?:[\t\r]|\s*[=+\-@])")
_SIGNED_NUMBER = re.compile(r"[+-]\d+(?:[.,]\d+)*(?:[eE][+-]?\d+)?")


def defused(cell: Any) -> Any:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    if isinstance(cell, str) and _FORMULA.match(cell) and not _SIGNED_NUMBER.fullmatch(cell):
        return "'" + cell
    return cell


def restored(cell: str) -> str:
    """The inverse of `defused`."""
    return cell[1:] if cell.startswith("'") and defused(cell[1:]) == cell else cell


def restored_cells(cells: "pl.Expr") -> "pl.Expr":
    """`restored` for whole columns."""
    import polars as pl

    text = cells.str.strip_chars_start(" ")
    formula = text.str.contains(f"^'{_FORMULA.pattern}")
    number = text.str.contains(f"^'{_SIGNED_NUMBER.pattern}$")
    return pl.when(formula & ~number).then(text.str.slice(1)).otherwise(cells).name.keep()


def write_csv(file: IO[bytes], header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    stream = io.TextIOWrapper(file, encoding="utf-8", newline="")
    try:
        csv.writer(stream).writerows(map(defused, row) for row in itertools.chain([header], rows))
    finally:
        stream.detach()  # flushes, and leaves the file open for its owner
