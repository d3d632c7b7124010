"""A log of decisions as arrays, in the order that things happened."""

import numbers
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from qlearn import checks
from qlearn.engine.arrays import Bools, Floats, Ints
from qlearn.engine.randomness import scramble
from qlearn.errors import QlearnError
from qlearn.files.columns import BLANK, Coded, Columns, Kind
from qlearn.files.roles import Roles
from qlearn.files.tables import Table, folded
from qlearn.offline.sequence import Sequencing
from qlearn.policies.cases import column_bins
from qlearn.policies.coding import StateCoding, StateColumn
from qlearn.problems.labels import Labels
from qlearn.problems.state_columns import combine

MAX_BINS = 10_000
CUT_OFF = BLANK
"""In place of a next state: the episode went on, but the log does not say where."""

Bins = int | Mapping[str, int | Sequence[float]] | None
_KINDS = {"reward": Kind.NUMBER, "episode": Kind.KEY, "time": Kind.TIME}


@dataclass(frozen=True, eq=False)
class Log:
    name: str
    states: Labels
    actions: Labels
    coding: StateCoding
    state: Ints
    action: Ints
    reward: Floats
    next_state: Ints
    terminated: Bools
    first_rows: Ints | None
    """The row that begins each episode; None if the rows do not form episodes."""
    episode_keys: Ints | None
    """Tells the episodes apart, whatever order they were saved in."""

    def __len__(self) -> int:
        return len(self.state)

    @property
    def episodes(self) -> int | None:
        return None if self.first_rows is None else len(self.first_rows)

    @property
    def first_states(self) -> Ints:
        """Where the episodes begin; if the rows form none, every row's state."""
        return self.state if self.first_rows is None else self.state[self.first_rows]


class LogReader:
    """Opens the tables and finds their columns. `names` are the state's."""

    def __init__(self, source: Any, columns: Mapping[str, Any] | None) -> None:
        roles = Roles(("action", "reward", "terminated"), ("truncated", "episode", "time"), columns)
        sources = source if isinstance(source, list | tuple) else [source]
        if not sources:
            raise QlearnError("There is no log to read: the list is empty.")
        self._tables = tables = [roles.open(one) for one in sources]
        self.names = roles.state_names(tables[0])
        self._found = [roles.singles(table) | roles.states(table, self.names) for table in tables]
        _require_alike(tables, self._found)
        self._mapped = columns or ()

    def read(self, numeric_parts: Iterable[int], decimal: str | None) -> Columns:
        kinds = {key: _KINDS.get(key, Kind.LABEL) for key in self._found[0]}
        for part in numeric_parts:
            kinds |= {f"state {part}": Kind.NUMBER, f"next_state {part}": Kind.NUMBER}
        return Columns(list(zip(self._tables, self._found, strict=True)), kinds, decimal)

    def log(
        self, read: Columns, states: Labels, coding: StateCoding, codes: Sequence[Ints]
    ) -> tuple[Log, Sequencing]:
        """`codes` stand for each row's state and, if it has columns, its next state."""
        tables = self._tables
        terminated, truncated = (
            read.flags(key) if key in read else np.zeros(len(read), bool)
            for key in ("terminated", "truncated")
        )
        header = tables[0].headers[self._found[0]["terminated"]] if "terminated" in read else ""
        if "done" in folded(header) or "done" in self._mapped:
            terminated = terminated & ~truncated  # "done" is commonly true for both kinds of ending
        actions, (action,) = read.labels("action")
        read.require_filled("action", action == BLANK)
        following = codes[1] if len(codes) > 1 else None
        sequence = Sequencing(read, codes[0], following, terminated, truncated)
        log = Log(
            tables[0].name if len(tables) == 1 else f"{len(tables)} tables",
            states,
            Labels(actions, "action"),
            coding,
            sequence.state,
            sequence.sorted(action),
            sequence.sorted(read.numbers("reward")),
            sequence.next_state,
            sequence.terminated,
            sequence.first_rows,
            sequence.episode_keys,
        )
        return log, sequence


def read_log(
    source: Any, columns: Mapping[str, Any] | None, bins: Bins, decimal: str | None
) -> Log:
    reader = LogReader(source, columns)
    wanted_bins = _bins_by_part(bins, reader.names)
    read = reader.read(wanted_bins, decimal)
    common_bins = bins if isinstance(bins, numbers.Real) else None
    parts = [
        _state_part(read, n, name, wanted_bins.get(n), common_bins)
        for n, name in enumerate(reader.names)
    ]
    states, codes = combine([coded for _, coded in parts])
    coding = StateCoding(tuple(column for column, _ in parts))
    return reader.log(read, Labels(states), coding, codes)[0]


def read_points(
    source: Any, columns: Mapping[str, Any] | None, decimal: str | None
) -> tuple[Log, Floats]:
    """A log whose state columns are all numbers. Its states are rows of the array."""
    reader = LogReader(source, columns)
    read, parts = reader.read(range(len(reader.names)), decimal), range(len(reader.names))
    roles = [role for role in ("state", "next_state") if f"{role} 0" in read]
    tables = [
        np.column_stack([read.numbers(f"{role} {n}", blanks=role != "state") for n in parts])
        for role in roles
    ]
    coding = StateCoding(tuple(StateColumn(name, False) for name in reader.names))
    log, sequence = reader.log(read, Labels(()), coding, list(map(_hashes, tables)))
    order, rows = sequence.sorted(np.arange(len(log))), np.arange(len(log))
    ends = (log.next_state == CUT_OFF) | log.terminated
    apart = np.flatnonzero(~ends & (log.next_state != np.roll(log.state, -1)))
    next_state = np.where(ends, CUT_OFF, (rows + 1) % len(log))
    next_state[apart] = len(log) + np.arange(len(apart))
    points = np.concatenate([tables[0][order], tables[-1][order[apart]]])
    states = Labels(range(len(points)))
    return replace(log, states=states, state=rows, next_state=next_state), points


def _hashes(points: Floats) -> Ints:
    """Equal for equal rows, and BLANK for one with a gap."""
    hashes = np.zeros(len(points), np.uint64)
    for column in points.T:
        hashes = scramble(hashes + (column + 0.0).view(np.uint64) + np.uint64(1))
    return np.where(np.isnan(points.sum(axis=1)), BLANK, (hashes >> np.uint64(1)).view(np.int64))


def _require_alike(tables: list[Table], found: list[dict[str, str]]) -> None:
    for table, columns in zip(tables, found, strict=True):
        for key in sorted(columns.keys() ^ found[0].keys())[:1]:
            raise QlearnError(
                f"Only one of {tables[0].name} and {table.name} has a column for {key.split()[0]}."
            )
    if "next_state 0" not in found[0] and "episode" not in found[0]:
        tables[0].require(
            "next_state", advice=" A log needs the next state, or an episode column to find it by."
        )


def _bins_by_part(bins: Bins, names: list[str]) -> dict[int, Any]:
    if not isinstance(bins, Mapping):
        if bins is not None:
            checks.whole("bins", bins, 2, MAX_BINS)
        return {}
    parts = {folded(name): part for part, name in enumerate(names)}
    for name in bins:
        if folded(name) not in parts:
            raise QlearnError(
                f"bins names {name!r}, which is not one of the state's columns: {', '.join(names)}."
            )
    return {parts[folded(name)]: wanted for name, wanted in bins.items() if wanted is not None}


def _state_part(
    read: Columns, part: int, name: str, wanted: Any, common: Any
) -> tuple[StateColumn, Coded]:
    """`common` is a number of bins for any numeric column that has more values than that."""
    keys = [key for key in (f"state {part}", f"next_state {part}") if key in read]
    if wanted is None:
        coded = read.labels(*keys)
        read.require_filled(keys[0], coded.codes[0] == BLANK)
        is_text = isinstance(coded.labels[0], str)
        if is_text or common is None or len(coded.labels) <= common:
            return StateColumn(name, is_text), coded
        values, wanted = [np.append(coded.labels, np.nan)[codes] for codes in coded.codes], common
    else:
        values = [read.numbers(key, blanks=key != keys[0]) for key in keys]
    column = StateColumn(name, False, _edges(name, values[0], wanted))
    return column, column_bins(values, column)


def _edges(name: str, values: Floats, wanted: Any) -> tuple[float, ...]:
    if isinstance(wanted, numbers.Real):
        count = checks.whole(f"The bins for {name}", wanted, 2, MAX_BINS)
        edges = np.unique(np.quantile(values, np.arange(1, count) / count, method="higher"))
        above_least = values[values > values.min()]
        if edges[0] == values.min():  # a value as common as 0 may be: give it a bin of its own
            edges = np.unique([*edges[1:], *([above_least.min()] if len(above_least) else [])])
        return tuple(edges.astype(float).tolist())
    given = [checks.number(f"An edge for {name}", edge) for edge in np.ravel(wanted).tolist()]
    if not given or given != sorted(set(given)):
        raise QlearnError(f"The edges for {name} must rise, unlike {given}.")
    return tuple(given)
