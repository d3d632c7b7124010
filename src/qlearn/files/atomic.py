"""Writing a file so that it is either the old one or the new one, whole."""

import contextlib
import os
import secrets
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from qlearn.errors import QlearnError

PathLike = str | os.PathLike[str]


def check_destination(path: PathLike) -> None:
    """Refuse a path that cannot be written, before work is spent on what should go there."""
    target = Path(path)
    if target.exists() and not target.is_file():
        raise QlearnError(f"Cannot write {path}: it is a folder or a device. Give a file's name.")
    if not target.parent.is_dir():
        raise QlearnError(f"Cannot write {path}: there is no folder {target.parent}.")
    if not os.access(target.parent, os.W_OK):
        raise QlearnError(f"Cannot write {path}: the folder {target.parent} is read-only.")


@contextlib.contextmanager
def replacing(path: PathLike) -> Iterator[BinaryIO]:
    """A file to write, which takes `path`'s place only if the block finishes."""
    check_destination(path)
    target = Path(path).resolve()
    draft = target.with_name(f".{secrets.token_hex(8)}.part")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise QlearnError(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        draft.unlink(missing_ok=True)
