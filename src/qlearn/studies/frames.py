"""A study's tables as data frames and files."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from qlearn.errors import QlearnError
from qlearn.files import spreadsheet
from qlearn.files.atomic import PathLike, check_destination, replacing

if TYPE_CHECKING:
    import polars as pl

Block = Mapping[str, Any]
"""Rows as columns of equal length. A single value stands for a whole column."""


def stacked(blocks: Iterable[Block]) -> "pl.DataFrame":
    """A missing figure is null, which Polars' own means skip."""
    import polars as pl

    frame: pl.DataFrame = pl.concat(map(pl.DataFrame, blocks), how="vertical_relaxed")
    return frame.with_columns(pl.col(pl.Float64).fill_nan(None))


def check_table_path(path: PathLike) -> None:
    if Path(path).suffix.lower() not in (".csv", ".parquet"):
        raise QlearnError(f"Cannot write {path}: a study's table is saved as .csv or .parquet.")
    check_destination(path)


def write(frame: "pl.DataFrame", path: PathLike) -> None:
    with replacing(path) as file:
        if Path(path).suffix.lower() == ".csv":
            spreadsheet.write_csv(file, frame.columns, frame.iter_rows())
        else:
            frame.write_parquet(file)
