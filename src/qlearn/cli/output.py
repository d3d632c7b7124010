"""Printing a result, as its report or as JSON, and saving it."""

import json
import math
import sys
from pathlib import Path
from typing import Any

from qlearn.errors import QlearnError
from qlearn.files.atomic import check_destination

INTERRUPTED = 130

_LONGEST_ARRAY, _MOST_WEIGHTS = 1_000_000, 10_000


def check_out(out: Path | None, *inputs: Path | str) -> None:
    """Before any work is done: the result can be written, and not over what it is made from."""
    if out is not None:
        from qlearn.policies import export

        check_destination(out)
        export.handles(out)  # refuses a format that it does not write
        require_not_input(out, *inputs)


def require_not_input(out: Path, *inputs: Path | str) -> None:
    for given in inputs:
        if out.exists() and Path(given).exists() and out.samefile(given):
            raise QlearnError(f"--out would overwrite {given}, which is this command's input.")


def unused_path(stem: str) -> Path:
    names = (Path(f"{stem}{f'-{number}' if number else ''}.npz") for number in range(sys.maxsize))
    return next(path for path in names if not path.exists())


def jsonable(value: Any) -> Any:
    """JSON has no infinity or NaN: they become null, and so does an array of over a million
    entries."""
    import numpy as np

    from qlearn.problems.labels import plain

    if hasattr(value, "tolist"):
        if value.size > _LONGEST_ARRAY:
            return None
        if value.dtype.kind in "iuf":
            cells = np.array(value, object)
            cells[~np.isfinite(value)] = None
            return cells.tolist()
        return jsonable(value.tolist())
    if isinstance(value, dict):
        return {key: jsonable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [jsonable(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else plain(value)


def policy_as_json(policy: Any) -> dict[str, Any]:
    """State → action. The parts of a state are joined by commas, as `qlearn act` takes them."""
    from qlearn.problems.labels import plain

    table, found = policy.table, {}
    for state, choice in zip(map(plain, table.states), table.choices.tolist(), strict=True):
        if choice >= 0:
            key = ",".join(map(str, state)) if isinstance(state, tuple) else str(state)
            found[repr(state) if key in found else key] = table.actions[choice]
    return found


def show_json(facts: dict[str, Any]) -> None:
    print(json.dumps(jsonable(facts)))


def attributes(result: Any, names: str) -> dict[str, Any]:
    return {name: getattr(result, name) for name in names.split()}


def save(result: Any, out: Path | None, quietly: bool) -> None:
    if out is not None:
        result.save(out)
        if not quietly:
            print(f"Saved to {out}\n")


def weights_of(result: Any) -> dict[str, Any]:
    """For a result on features: its weights by name, or null if they are too many to print."""
    if not hasattr(result, "weights"):
        return {}
    return {"weights": dict(result.weights) if len(result.weights) <= _MOST_WEIGHTS else None}
