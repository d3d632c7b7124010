"""Printing a result as JSON."""

import json
import math
from typing import Any

_LONGEST_ARRAY, _MOST_WEIGHTS = 1_000_000, 10_000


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
    for state, choice in zip(table.states, table.choices.tolist(), strict=True):
        if choice >= 0:
            state = plain(state, keys=True)
            key = ",".join(map(str, state)) if isinstance(state, tuple) else str(state)
            found[repr(state) if key in found else key] = table.actions[choice]
    return found


def show_json(facts: dict[str, Any]) -> None:
    print(json.dumps(jsonable(facts)))


def attributes(result: Any, names: str) -> dict[str, Any]:
    return {name: getattr(result, name) for name in names.split()}


def weights_of(result: Any) -> dict[str, Any]:
    """For a result on features: its weights by name, or null if they are too many to print."""
    if not hasattr(result, "weights"):
        return {}
    return {"weights": dict(result.weights) if len(result.weights) <= _MOST_WEIGHTS else None}
