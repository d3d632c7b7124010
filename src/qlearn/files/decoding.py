"""A text file's bytes as text."""

from pathlib import Path

import charset_normalizer

from qlearn.errors import QlearnError
from qlearn.files.atomic import PathLike

_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]


def read_text(path: PathLike) -> str:
    """UTF-8, UTF-16 or Windows text, with any byte-order mark removed."""
    try:
        raw = Path(path).read_bytes()
    except OSError as error:
        raise QlearnError(f"Cannot read {path}: {error.strerror}.") from error
    match = charset_normalizer.from_bytes(raw, cp_isolation=_ENCODINGS, threshold=1.0).best()
    if match is None:
        raise QlearnError(f"{path} is not text that can be read. Save it as UTF-8.")
    return str(match)
