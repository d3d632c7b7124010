"""The policy that every result carries."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from qlearn.errors import QlearnError, UnknownStateError
from qlearn.files import archive
from qlearn.files.atomic import PathLike
from qlearn.policies import export
from qlearn.policies.value_table import ValueTable
from qlearn.problems.labels import Label, Labels
from qlearn.problems.problem import Problem
from qlearn.views import text

RAISE: Any = object()


def _is_table(given: object) -> bool:
    if isinstance(given, Mapping):
        parts = str, tuple, Mapping
        return all(hasattr(x, "__len__") and not isinstance(x, parts) for x in given.values())
    return isinstance(given, os.PathLike) or hasattr(given, "columns")


class Policy:
    """What to do in each state. `table` holds the arrays behind it."""

    def __init__(self, table: ValueTable) -> None:
        self.table = table

    @property
    def actions(self) -> Labels:
        return self.table.actions

    def act(self, state: Label, *, default: Label = RAISE, steps_left: int | None = None) -> Label:
        """The action to take. A state that the policy does not know raises, or gives `default`.

        A state with named parts may be a dict. Given a table of cases (a data frame, a dict of
        columns or a `Path`), returns a list with an action for each row. `steps_left` is for a
        policy solved with a horizon.
        """
        if (
            type(state) not in (int, str, tuple)
            and _is_table(state)
            and not self._is_observation(state)
        ):
            from qlearn.policies.cases import Cases

            return Cases(self, state).actions(default, steps_left)
        try:
            return self.table.actions[self.table.choose(state, steps_left)]
        except UnknownStateError:
            if default is RAISE:
                raise
            return default

    __call__ = act

    def _is_observation(self, given: object) -> bool:
        """A Gymnasium `Dict` of arrays looks like a dict of columns."""
        return isinstance(given, Mapping) and self.table.coding is None and self.table.knows(given)

    def values(self, state: Label) -> dict[Label, float]:
        """The value of each legal action."""
        return self.table.values(state)

    def save(self, path: PathLike) -> None:
        """Write the policy; to a .csv or .json path, as a plain look-up table."""
        if export.handles(path):
            export.write(self.table, path)
        else:
            archive.write(path, {"policy": self.table.to_section()})

    @classmethod
    def load(cls, path: PathLike, *, problem: Problem | None = None) -> "Policy":
        """Read a saved policy or run. `problem` brings back labels that are objects, such as
        enums."""
        if export.handles(path):
            raise QlearnError(
                f"{path}: a {Path(path).suffix} table is an export for other programs. "
                "Save the policy as .npz to load it again."
            )
        with archive.blaming(path):
            table = ValueTable.from_section(archive.read(path, ["policy"])["policy"])
        return cls(table if problem is None else table.relabelled(problem))

    def __repr__(self) -> str:
        return text.report(self.table.summary(), [], self.table.picture())
