"""Data frames and dicts of columns as Polars frames with one plain value in each cell."""

import datetime
import itertools
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from qlearn.errors import QlearnError


def as_frame(source: Any) -> pl.LazyFrame:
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


def _as_cell(value: Any) -> Any:
    """What Polars has no type for, such as a pandas period or interval, becomes text."""
    value = value.tolist() if isinstance(value, np.ndarray | np.generic) else value
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return None
    return (
        value if isinstance(value, str | int | float | tuple | list | datetime.date) else str(value)
    )


def _as_series(name: str, values: Any) -> pl.Series:
    if isinstance(values, pl.Series):
        return values.alias(name)
    if isinstance(values, str) or not hasattr(values, "__iter__"):
        raise QlearnError(f"Column {name!r} must be a list or an array, not {values!r}.")
    if hasattr(values, "to_numpy"):  # pandas, whose own conversion needs Arrow
        plain = isinstance(values.dtype, np.dtype) and values.dtype != object
        values = values.to_numpy() if plain else values.to_numpy(object, na_value=None)
    if isinstance(values, np.ndarray) and values.dtype != object:
        kind = values.dtype.kind
        return pl.Series(name, values.astype(f"{kind}8[us]") if kind in "Mm" else values)
    cells = list(map(_as_cell, values.values() if isinstance(values, Mapping) else values))
    if cells and isinstance(cells[0], tuple | list):
        parts = itertools.zip_longest(
            *(cell if isinstance(cell, tuple | list) else () for cell in cells)
        )
        return pl.DataFrame([_as_series(str(n), part) for n, part in enumerate(parts)]).to_struct(
            name
        )
    return pl.Series(name, cells, strict=False)


def spread_lists(frame: pl.LazyFrame) -> pl.LazyFrame:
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
        spread = (part.alias(f"{name}_{key}") for key, part in parts.items())
        return spread_lists(frame.with_columns(spread).drop(name))  # a part may have parts
    return frame
