"""Which of a table's columns is the state, the action, the reward and so on."""

from collections.abc import Mapping, Sequence
from typing import Any

from qlearn import checks
from qlearn.errors import QlearnError
from qlearn.files.tables import Table, folded, open_table

_OTHER_NAMES = {
    "terminated": ("done", "terminal"),
    "probability": ("prob",),
    "time": ("timestamp",),
    "episode": ("episode_id",),
}
_ADVICE = " If it has another name, map it with the option columns."


def _listed(names: Any) -> list[Any]:
    return list(names) if isinstance(names, list | tuple) else [names]


class Roles:
    """`given` maps a role to its header; for `state` and `next_state`, to one header or several.

    A role that is mapped to None is taken to have no column.
    """

    def __init__(
        self, required: Sequence[str], optional: Sequence[str], given: Mapping[str, Any] | None
    ) -> None:
        self._required, self._optional = required, optional
        if not isinstance(given, Mapping | None):
            raise QlearnError(
                "columns must be a dict, such as {'state': ['tier', 'age'], 'reward': 'profit'}."
            )
        self.given = {
            "terminated" if role == "done" else role: name for role, name in (given or {}).items()
        }
        roles = "state", "next_state", *required, *optional
        for role in self.given.keys() - roles:
            raise QlearnError(
                f"columns maps a role to its header, and {role!r} is not a role."
                f"{checks.suggestion(str(role), roles)} The roles are {', '.join(roles)}."
            )

    def open(self, source: Any) -> Table:
        mapped = [name for names in self.given.values() for name in _listed(names)]
        return open_table(
            source, ["state", "next_state", "done", *self._required, *self._optional, *mapped]
        )

    def singles(self, table: Table) -> dict[str, str]:
        found = {}
        for role in (*self._required, *self._optional):
            if role in self.given:
                column = None if self.given[role] is None else table.require(self.given[role])
            elif role in self._required:
                column = table.require(role, *_OTHER_NAMES.get(role, ()), advice=_ADVICE)
            else:
                column = table.find(role, *_OTHER_NAMES.get(role, ()))
            if column is not None:
                found[role] = column
            elif role in self._required and role != "terminated":
                raise QlearnError(f"A table needs a column for {role}.")
        return found

    def state_names(self, table: Table) -> list[str]:
        """As given; or `state`; or all of state_x, state_y …; or all that have a next_ twin."""
        if self.given.get("state"):
            return [str(name) for name in _listed(self.given["state"])]
        if table.find("state") is not None:
            return ["state"]
        headers = [header for header in table.headers.values() if header]
        names = [
            h
            for h in headers
            if folded(h).startswith("state")
            and not h[5:6].isalpha()
            and not folded(h).endswith("next")
        ]
        names = names or [
            h
            for h in headers
            if self._twin(table, h) and folded(h) not in (*self._required, *self._optional)
        ]
        return names or [table.require("state", advice=_ADVICE)]

    @staticmethod
    def _twin(table: Table, name: str) -> str | None:
        return table.find(f"next_{name}", f"{name}_next")

    def states(self, table: Table, names: Sequence[str]) -> dict[str, str]:
        """Keys `state 0`, `next_state 0` and so on. The next state's are left out if it has no
        columns."""
        found = {f"state {part}": table.require(name) for part, name in enumerate(names)}
        if "next_state" in self.given:
            given = self.given["next_state"]
            following = [] if given is None else [table.require(name) for name in _listed(given)]
        else:
            twins = [
                self._twin(table, name) or (table.find("next_state") if len(names) == 1 else None)
                for name in names
            ]
            following = [
                table.require(f"next_{n}") if t is None else t
                for n, t in zip(names, twins, strict=True)
                if any(twins)
            ]
        if following and len(following) != len(names):
            raise QlearnError(
                f"The state has {len(names)} columns, and the next state {len(following)}."
            )
        return found | {f"next_state {part}": column for part, column in enumerate(following)}
