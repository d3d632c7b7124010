"""Writing a data frame as CSV or Parquet."""

import io
from pathlib import Path
from typing import IO, TYPE_CHECKING

from qlearn.errors import QlearnError
from qlearn.files.atomic import PathLike, check_destination, replacing
from qlearn.files.spreadsheet import defused, write_csv

if TYPE_CHECKING:
    import polars as pl


def check_table_path(path: PathLike, what: str) -> None:
    check_destination(path)
    if Path(path).suffix.lower() not in (".csv", ".parquet"):
        raise QlearnError(f"Cannot write {path}: {what} is saved as .csv or .parquet.")


def write_table(frame: "pl.DataFrame", path: PathLike) -> None:
    with replacing(path) as file:
        if Path(path).suffix.lower() == ".csv":
            write_frame_as_csv(file, frame)
        else:
            # Polars would report a full disk as a fault in the format.
            frame.write_parquet(encoded := io.BytesIO())
            file.write(encoded.getbuffer())


def write_frame_as_csv(
    file: IO[bytes], frame: "pl.DataFrame", header: list[str] | None = None
) -> None:
    import polars as pl

    def safe(column: pl.Series) -> pl.Series:
        if column.dtype not in (pl.String, pl.Categorical, pl.Enum):
            return column
        column = column.cast(pl.String)
        changes = {cell: new for cell in column.unique() if (new := defused(cell)) != cell}
        return column.replace(changes) if changes else column

    write_csv(file, header or frame.columns, ())
    file.flush()  # Polars writes past Python's buffer
    pl.DataFrame(map(safe, frame)).write_csv(file, include_header=False, line_terminator="\r\n")
