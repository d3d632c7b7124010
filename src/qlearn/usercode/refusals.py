"""Why a user's function runs in Python, and at which of its lines."""

import linecache
from typing import NamedTuple

GENERATED = "<qlearn>"
"""The file name of generated code, whose lines mean nothing to a user."""


class NotCompilableError(Exception):
    """The message says why, to follow "because"."""

    has_line = False


class Line(NamedTuple):
    file: str
    number: int

    def __str__(self) -> str:
        place = f"{self.file}, line {self.number}"
        source = linecache.getline(self.file, self.number).strip()
        return f"`{source}` ({place})" if source else place

    def refusal(self, reason: str) -> NotCompilableError:
        error = NotCompilableError(f"{reason}, in {self}")
        error.has_line = True
        return error
