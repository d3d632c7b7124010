"""A policy as a plain look-up table, for programs that do not have this library."""

import json
import math
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from qlearn import checks
from qlearn.errors import QlearnError
from qlearn.files.atomic import PathLike, replacing
from qlearn.files.spreadsheet import write_csv
from qlearn.policies.value_table import UNKNOWN, ValueTable
from qlearn.policies.weighted import WeightedValues, softmax
from qlearn.problems.labels import Label, flattened, plain

_OWN_COLUMNS = "steps_left", "action", "value", "visits"
_STOCHASTIC_COLUMNS = "action", "probability"


def handles(path: PathLike) -> bool:
    suffix = checks.path(path).suffix.lower()
    if suffix in (".tsv", ".xlsx", ".xls", ".parquet", ".jsonl"):
        raise QlearnError(f"{path}: a policy's file is .npz, and its look-up table .csv or .json.")
    return suffix in (".csv", ".json")


def write(backing: ValueTable | WeightedValues, path: PathLike) -> None:
    """Where the states cannot be listed, the weights are written in their place."""
    rows: Iterable[Sequence[Any]]
    stochastic = isinstance(backing, WeightedValues) and backing.stochastic
    if isinstance(backing, WeightedValues) and not backing.has_table:
        header = ["feature", "softmax_weight" if stochastic else "weight"]
        rows = backing.named.items()
    else:
        table = backing if isinstance(backing, ValueTable) else backing.table
        header, rows = _header(table, stochastic), _rows(table, stochastic)
    with replacing(path) as file:
        if Path(path).suffix.lower() == ".csv":
            write_csv(file, header, rows)
        else:
            lines = (
                json.dumps(dict(zip(header, map(_for_json, row), strict=True))) for row in rows
            )
            file.write(("[\n" + ",\n".join(lines) + "\n]\n").encode())


def _for_json(cell: Any) -> Any:
    """JSON has no infinity."""
    if isinstance(cell, tuple):
        return list(map(_for_json, cell))
    if isinstance(cell, dict):
        return {str(key): _for_json(part) for key, part in cell.items()}
    return str(cell) if isinstance(cell, float) and not math.isfinite(cell) else cell


def _binned(table: ValueTable) -> dict[int, dict[str, tuple[float, float]]]:
    columns = () if table.coding is None else table.coding.columns
    return {part: column.bins() for part, column in enumerate(columns) if column.edges is not None}


def _header(table: ValueTable, stochastic: bool) -> list[str]:
    own = _STOCHASTIC_COLUMNS if stochastic else _OWN_COLUMNS[table.stage_choices is None :]
    names = list(table.column_names())
    for part in range(len(names)):
        while names[part] in (*_OWN_COLUMNS, *own, *names[:part]):
            names[part] = f"state_{names[part]}"
    bounds = [f"{names[part]}_{end}" for part in _binned(table) for end in ("from", "below")]
    return [*names, *bounds, *own]


def _state_cells(state: Label, names: tuple[str, ...]) -> list[Any]:
    """The names are those of the state's parts or, if it is nested, of their parts."""
    if len(names) == 1:
        return [state]
    parts = state if isinstance(state, tuple) and len(state) == len(names) else flattened(state)
    if len(parts) != len(names):
        raise QlearnError(f"The state {state!r} does not fit the columns {names!r}.")
    return list(parts)


def _rows(table: ValueTable, stochastic: bool) -> Iterator[list[Any]]:
    """A stochastic policy has a row for each legal action. Its preferences are not values."""
    names, binned = table.column_names(), _binned(table)
    actions = [plain(action) for action in table.actions]
    for row in np.flatnonzero(table.choices != UNKNOWN).tolist():
        cells = _state_cells(plain(table.states[row], keys=len(names) == 1), names)
        for part, bins in binned.items():
            cells += [bound if math.isfinite(bound) else None for bound in bins[cells[part]]]
        if stochastic:
            shares = softmax(table.q[row])
            for column in np.flatnonzero(table.q[row] > -np.inf).tolist():
                yield [*cells, actions[column], float(shares[column])]
        elif table.stage_choices is None or table.stage_values is None:
            choice = table.choices[row]
            visits = None if table.visits is None else int(table.visits[row, choice])
            yield [*cells, actions[choice], float(table.q[row, choice]), visits]
        else:
            stages = zip(table.stage_choices[:, row], table.stage_values[:, row], strict=True)
            for steps_left, (choice, value) in enumerate(stages, 1):
                yield [*cells, steps_left, actions[choice], float(value), None]
