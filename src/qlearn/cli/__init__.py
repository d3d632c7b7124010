"""The `qlearn` command: parse options, call one verb, print."""

import io
import os
import sys
import sysconfig
import traceback
import warnings
from pathlib import Path

from qlearn.errors import QlearnError

BAD_INPUT, INTERRUPTED = 2, 130


def _users_line(error: BaseException) -> traceback.FrameSummary | None:
    """The last line of the user's own code that the error passed through."""
    folders = (
        Path(__file__).parents[1],
        *(sysconfig.get_path(x) for x in ("stdlib", "purelib", "scripts")),
    )
    libraries = ("<", *map(str, folders))
    if isinstance(error, SyntaxError) and error.filename and error.lineno:
        return traceback.FrameSummary(error.filename, error.lineno, "<module>")
    frames = traceback.extract_tb(error.__traceback__)
    return next(
        (
            x
            for x in reversed(frames)
            if x.filename.endswith(".py") and not x.filename.startswith(libraries)
        ),
        None,
    )


def _say(message: object, *where: object) -> None:
    print(f"qlearn: {message}", file=sys.stderr)


def _drop_unwritable_output() -> None:
    """Python would try to write it again as it exits, and complain a second time."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def main(arguments: list[str] | None = None) -> None:
    from qlearn.cli import inputs
    from qlearn.cli.commands import app

    if isinstance(sys.stdout, io.TextIOWrapper):  # a console that lacks arrows gets escapes
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with warnings.catch_warnings(), inputs.watching():
            warnings.showwarning = _say  # type: ignore[assignment]
            try:
                app(arguments, prog_name="qlearn")
            finally:
                sys.stdout.flush()
    except QlearnError as error:
        _say(error)
        sys.exit(BAD_INPUT)
    except Exception as error:
        if (frame := _users_line(error)) is not None:
            notes = "".join(f"\n{note}" for note in getattr(error, "__notes__", ()))
            where = f"{frame.filename}, line {frame.lineno}"
            _say(f"{where}: {type(error).__name__}: {error}\n    {frame.line}{notes}")
        elif isinstance(error, OSError):  # such as a full disk behind standard output
            _say(error)
            _drop_unwritable_output()
        else:
            raise
        sys.exit(BAD_INPUT)
