"""A text file's bytes as text."""

from pathlib import Path

from bs4.dammit import UnicodeDammit

from qlearn.errors import QlearnError
from qlearn.files.atomic import PathLike


def read_text(path: PathLike) -> str:
    """By its byte-order mark if it has one, else as UTF-8 or, failing that, as Windows text."""
    try:
        raw = Path(path).read_bytes()
    except OSError as error:
        raise QlearnError(f"Cannot read {path}: {error.strerror}.") from error
    return UnicodeDammit(raw, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""
