"""The `qlearn` command: parse options, call one verb, print."""

import sys
import sysconfig
import traceback
import warnings
from pathlib import Path

from qlearn.errors import QlearnError

BAD_INPUT = 2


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


def main(arguments: list[str] | None = None) -> None:
    from qlearn.cli import explaining
    from qlearn.cli.commands import app

    explaining.register(app)

    try:
        with warnings.catch_warnings():
            warnings.showwarning = _say  # type: ignore[assignment]
            app(arguments, prog_name="qlearn")
    except QlearnError as error:
        _say(error)
        sys.exit(BAD_INPUT)
    except Exception as error:
        if (frame := _users_line(error)) is None:
            raise
        notes = "".join(f"\n{note}" for note in getattr(error, "__notes__", ()))
        _say(
            f"{frame.filename}, line {frame.lineno}: {type(error).__name__}: {error}\n    "
            f"{frame.line}{notes}"
        )
        sys.exit(BAD_INPUT)
