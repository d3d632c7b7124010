"""The files that a command has read, so that it writes over none of them.

Python reports each file that it opens. So no verb has a list of inputs to keep up, and what the
user's own code reads counts too.
"""

import contextlib
import functools
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from qlearn.errors import QlearnError

_watches: list[set[str]] = []


@functools.cache
def _install_hook() -> None:
    def note_opening(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and not arguments[2] & (os.O_WRONLY | os.O_TRUNC):
            note(arguments[0])

    sys.addaudithook(note_opening)  # it cannot be removed


@contextlib.contextmanager
def watching() -> Iterator[None]:
    _install_hook()
    _watches.append(set())
    try:
        yield
    finally:
        _watches.pop()


def note(*paths: Any) -> None:
    """For files that will be read later, or perhaps by compiled code. Other things are ignored."""
    for read in _watches:
        for path in paths:
            with contextlib.suppress(TypeError, OSError):
                read.add(os.path.abspath(os.fsdecode(path)))  # noqa: PTH100


def is_same_file(one: Path, other: Path | str | None) -> bool:
    try:
        return other is not None and one.samefile(other)
    except (OSError, ValueError):
        return False


def require_unread(out: Path) -> None:
    if not os.path.exists(out):  # noqa: PTH110  (Path.exists raises on a name that is too long)
        return
    # An import may open only the cached bytecode.
    note(*(getattr(module, "__dict__", {}).get("__file__") for module in [*sys.modules.values()]))
    if any(is_same_file(out, path) for read in _watches for path in [*read]):
        raise QlearnError(
            f"Writing {out} would overwrite a file that this command reads. Give another name."
        )
