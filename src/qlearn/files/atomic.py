"""Writing a file so that it is either the old one or the new one, whole."""

import contextlib
import functools
import os
import secrets
import shutil
import time
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from qlearn import checks
from qlearn.errors import QlearnError

PathLike = str | os.PathLike[str]

_DRAFTS = f".{'[0-9a-f]' * 16}.part"
_ABANDONED_SECONDS = 3600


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


@functools.cache
def _remove_abandoned_drafts(folder: Path) -> None:
    """Those of killed processes. Once is enough, and a study's folder is long to list."""
    for draft in folder.glob(_DRAFTS):
        with contextlib.suppress(OSError):
            if time.time() - draft.stat().st_mtime > _ABANDONED_SECONDS:
                draft.unlink()


def _nameless_file(folder: Path) -> BinaryIO | None:
    """It vanishes with its process, however that ends. Only Linux has them."""
    if hasattr(os, "O_TMPFILE") and Path("/proc/self/fd").is_dir():
        with contextlib.suppress(OSError):  # not every file system does
            return os.fdopen(os.open(folder, os.O_TMPFILE | os.O_WRONLY, 0o666), "wb")
    return None


@contextlib.contextmanager
def replacing(path: PathLike) -> Iterator[BinaryIO]:
    """A file to write, which takes `path`'s place only if the block finishes."""
    check_destination(path)
    target = Path(path).resolve()
    draft = target.with_name(f".{secrets.token_hex(8)}.part")
    with _blaming(path):
        _remove_abandoned_drafts(target.parent)
        nameless = _nameless_file(target.parent)
        try:
            with nameless or draft.open("xb") as file:
                written = f"/proc/self/fd/{file.fileno()}" if nameless else draft
                if target.exists():
                    shutil.copymode(target, written)
                yield file
                file.flush()
                os.fsync(file.fileno())
                if nameless:  # without a src_dir_fd, Python would link the symbolic link itself
                    os.link(written, draft, src_dir_fd=file.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
