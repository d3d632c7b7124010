"""Saving a command's results: never over an input, and never losing them to a failed write."""

import contextlib
import itertools
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

import typer

from qlearn.cli import BAD_INPUT, INTERRUPTED, inputs
from qlearn.errors import QlearnError
from qlearn.files.atomic import check_destination


def check_policy_path(out: Path) -> None:
    from qlearn.policies import export

    check_destination(out)
    export.handles(out)  # refuses a format that it does not write


def unused_path(stem: str, suffix: str, parts: Callable[[Path], list[Path]] | None = None) -> Path:
    paths = (
        Path(f"{stem}{f'-{number}' if number else ''}{suffix}") for number in itertools.count()
    )
    return next(x for x in paths if not any(map(Path.exists, parts(x) if parts else [x])))


class Saver:
    """Make it when the inputs are read and before the work, with the paths that will be written.

    `resumed` is the one input that may be replaced. `parts` gives the files that a path stands for.
    """

    def __init__(
        self,
        *paths: Path | None,
        check: Callable[[Path], None] = check_policy_path,
        resumed: Path | None = None,
        parts: Callable[[Path], list[Path]] | None = None,
    ) -> None:
        self._resumed, self._parts = resumed, parts or (lambda path: [path])
        self._failed = False
        for path in filter(None, paths):
            check(path)
            self._require_unread(path)

    def _require_unread(self, path: Path) -> None:
        for part in self._parts(path):
            if not inputs.is_same_file(part, self._resumed):
                inputs.require_unread(part)

    def save(self, write: Callable[[Path], object], path: Path | None) -> Path | None:
        """Returns where it went: `path`, or failing that the current or a temporary folder."""
        if path is None:
            return None
        try:
            self._require_unread(path)  # the work may have read more
            write(path)
        except QlearnError as error:
            self._failed, rescued = True, self._rescue(write, path.suffix)
            outcome = f"Saved to {rescued} instead." if rescued else "Nothing was saved."
            print(f"qlearn: {error} {outcome}", file=sys.stderr)
            return rescued
        return path

    def _rescue(self, write: Callable[[Path], object], suffix: str) -> Path | None:
        with contextlib.suppress(QlearnError, OSError):
            write(path := unused_path("rescued", suffix, self._parts))
            return path
        with contextlib.suppress(OSError):
            folder = Path(tempfile.mkdtemp(prefix="qlearn-"))
            with contextlib.suppress(QlearnError):
                write(path := folder / f"rescued{suffix}")
                return path
            folder.rmdir()
        return None

    def save_result(self, result: Any, path: Path | None, quietly: bool) -> Path | None:
        if (saved := self.save(result.save, path)) and not quietly:
            print(f"Saved to {saved}\n")
        return saved

    def finish(self, interrupted: bool = False) -> NoReturn:
        """After the report: end the command with its exit status."""
        raise typer.Exit(INTERRUPTED if interrupted else BAD_INPUT if self._failed else 0)
