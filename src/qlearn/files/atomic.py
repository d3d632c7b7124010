"""Writing a file so that it is either the old one or the new one, whole."""

import contextlib
import os
import secrets
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from qlearn import checks
from qlearn.errors import QlearnError

PathLike = str | os.PathLike[str]


@contextlib.contextmanager
def _blaming(path: PathLike) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise QlearnError(f"Cannot write {path}: {error.strerror or error}.") from error


def check_destination(path: PathLike) -> None:
    """Refuse a path that cannot be written, before work is spent on what should go there."""
    target = checks.path(path)
    with _blaming(path):
        if target.exists() and not target.is_file():
            raise OSError("it is a folder or a device. Give a file's name")
        if not target.parent.is_dir():
            raise OSError(f"there is no folder {target.parent}")
        if not os.access(target.parent, os.W_OK):
            raise OSError(f"the folder {target.parent} is read-only")
        if target.exists() and not os.access(target, os.W_OK):  # renaming would not ask
            raise OSError("it is read-only")


@contextlib.contextmanager
def replacing(path: PathLike) -> Iterator[BinaryIO]:
    """A file to write, which takes `path`'s place only if the block finishes."""
    check_destination(path)
    target = Path(path).resolve()
    draft = target.with_name(f".{secrets.token_hex(8)}.part")
    with _blaming(path):
        try:
            with draft.open("xb") as file:
                if target.exists():
                    shutil.copymode(target, draft)
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
