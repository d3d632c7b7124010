"""A progress bar on standard error that appears only on a terminal, and only if the wait is
long."""

import sys
import time
from typing import TYPE_CHECKING, Self

from qlearn import checks

if TYPE_CHECKING:
    from rich.progress import Progress

_PATIENCE_SECONDS = 0.7


class ProgressBar:
    def __init__(self, title: str, enabled: bool = True) -> None:
        self._title = title
        self._enabled = (
            checks.flag("progress", enabled) and sys.stderr is not None and sys.stderr.isatty()
        )
        self._started = time.monotonic()
        self._display: Progress | None = None

    def update(self, share: float | None, note: str) -> None:
        """`share` is None when the end is not known."""
        if not self._enabled or time.monotonic() - self._started < _PATIENCE_SECONDS:
            return
        if self._display is None:
            self._display = self._open()
        total = None if share is None else 1.0
        self._display.update(self._display.task_ids[0], total=total, completed=share, note=note)

    def _open(self) -> "Progress":
        from rich import progress
        from rich.console import Console

        display = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.TextColumn("{task.fields[note]}", markup=False),
            progress.TimeRemainingColumn(),
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=False,
        )
        display.add_task(self._title, total=None, note="")
        display.start()
        return display

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._display is not None:
            self._display.stop()
