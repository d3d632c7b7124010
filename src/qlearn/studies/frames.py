"""A study's tables as data frames."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import polars as pl

Block = Mapping[str, Any]
"""Rows as columns of equal length. A single value stands for a whole column."""


def stacked(blocks: Iterable[Block]) -> "pl.DataFrame":
    """A missing figure is null, which Polars' own means skip."""
    import polars as pl

    frame: pl.DataFrame = pl.concat(map(pl.DataFrame, blocks), how="vertical_relaxed")
    return frame.with_columns(pl.col(pl.Float64).fill_nan(None))
