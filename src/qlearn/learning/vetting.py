"""Checks on a saved run's arrays. Compiled code trusts them: it follows their indices and lists,
and takes any action that has a value. Each check raises ValueError, which the reader reports."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from qlearn.engine import counted_model, credit
from qlearn.engine.arrays import Bools, Floats, Ints
from qlearn.engine.outlook import ILLEGAL, NO_ACTION
from qlearn.files.archive import require
from qlearn.learning.feature_workspace import FeatureWorkspace
from qlearn.learning.linear_workspace import LinearWorkspace
from qlearn.learning.shared_workspace import SharedWorkspace
from qlearn.learning.workspace import Workspace
from qlearn.policies.value_table import UNKNOWN

Arrays = dict[str, NDArray[Any]]


def vet_counted_model(arrays: Arrays, states: int, actions: int) -> None:
    """Before assembling, which already reads it. Its lists must be what its outcomes imply."""
    if not any(name in arrays for name in ("outcomes", "model_size", "first_of_pair")):
        return
    (size,), outcomes = arrays["model_size"], arrays["outcomes"]
    require(outcomes.dtype == counted_model.OUTCOME, "outcomes is of the wrong type")
    require(0 <= size["outcomes"] < len(outcomes), "model_size is out of range")
    seen, unused = np.split(outcomes[1:], [size["outcomes"]])
    for field, limit in (("state", states), ("next_state", states), ("action", actions)):
        _require_below("outcomes", seen[field], limit)
    pairs = seen["state"].astype(np.int64) * actions + seen["action"]
    numbers, going_on = np.arange(1, len(seen) + 1), ~seen["terminated"]
    counts = np.zeros(len(arrays["pair_counts"]), np.int64)
    np.add.at(counts, pairs, seen["count"])
    require(
        (seen["count"] > 0).all()
        and not (unused["count"].any() or unused["converging"].any())
        and np.array_equal(counts, arrays["pair_counts"])
        and np.array_equal(np.sort(arrays["tried_pairs"][: size["pairs"]]), counts.nonzero()[0])
        and _are_lists(pairs, numbers, seen["sibling"], arrays["first_of_pair"])
        and _are_lists(
            seen["next_state"][going_on],
            numbers[going_on],
            seen["converging"][going_on],
            arrays["first_into_state"],
        ),
        "its counts of outcomes disagree",
    )


def _are_lists(keys: Ints, numbers: Ints, links: Ints, heads: Ints) -> bool:
    """Whether each key's head is its last number, and each number links to the one before it."""
    order = np.argsort(keys, kind="stable")
    keys, numbers = keys[order], numbers[order]
    earlier, last = np.zeros_like(numbers), np.zeros(len(heads), np.int64)
    earlier[1:] = np.where(keys[1:] == keys[:-1], numbers[:-1], counted_model.END_OF_LIST)
    np.maximum.at(last, keys, numbers)
    return np.array_equal(links[order], earlier) and np.array_equal(heads, last)


def vet(workspace: Workspace) -> None:
    _vet_indices(workspace)
    _vet_values(workspace)
    _vet_traces(workspace)
    arrays = workspace.arrays
    if "queue_size" in arrays:
        queued, places = (
            arrays["queued_pairs"][1:][: arrays["queue_size"][0]],
            arrays["queue_places"],
        )
        require(
            np.array_equal(places[queued], np.arange(np.count_nonzero(places)) + 1),
            "its queue is out of order",
        )


def _require_below(name: str, indices: Ints, limit: int, low: int = 0) -> None:
    require(
        len(indices) == 0 or (low <= indices.min() and indices.max() < limit),
        f"{name} is out of range",
    )


def _vet_indices(workspace: Workspace) -> None:
    arrays, (states, actions) = workspace.arrays, workspace.index.legal.shape
    pairs = states * actions
    by_field = {"state": states, "next_state": states, "action": actions}
    by_field |= {"episodes": len(arrays["returns"]) + 1, "steps": 2**62}
    by_name = dict.fromkeys(("live", "queue_places", "queue_size"), pairs + 1)
    by_name |= {"queued_pairs": pairs, "batched": len(arrays.get("batch", ()))}
    by_name |= dict.fromkeys(("visits", "state_visits", "beginnings", "stored"), 2**62)
    by_name |= workspace.index_limits()
    by_field["cell"] = by_name.get("cell", 0)
    for name, array in arrays.items():
        if name in by_name:
            _require_below(name, array, by_name[name])
        elif "choices" in name:
            _require_below(name, array, actions, UNKNOWN)
        for field in by_field.keys() & set(array.dtype.names or ()):
            may_be_none = field == "action" and name in ("position", "scouting")
            _require_below(name, array[field], by_field[field], NO_ACTION if may_be_none else 0)


def _vet_values(workspace: Workspace) -> None:
    arrays, legal, now = workspace.arrays, workspace.index.legal, workspace.position
    met = arrays["met"][: len(legal)]
    for values in workspace.estimates() + workspace.novelty():
        for side in values.cells.reshape(len(legal), -1, values.actions).swapaxes(0, 1):
            _require_only_legal(side, legal, met)
        require(len(values.cells) == len(values.rankings) * values.actions, "values are missing")
    if isinstance(workspace, LinearWorkspace):
        require(
            all(len(arrays[f"weights_{n}"]) == workspace.size for n in workspace.sides)
            and np.isfinite(workspace.weights()).all(),
            "its weights do not fit its features",
        )
    if isinstance(workspace, FeatureWorkspace):
        require(arrays["largest_initial"].item() >= 0, "largest_initial is out of range")
    if isinstance(workspace, SharedWorkspace):
        _require_only_legal(arrays["known"].reshape(legal.shape), legal, arrays["linked"])
    if now["action"] != NO_ACTION:
        is_legal = met[now["state"]] and legal[now["state"], now["action"]]
        require(is_legal, "its next action is illegal")
        if isinstance(workspace, FeatureWorkspace):
            known = workspace.rows.known.reshape(-1, len(workspace.actions))
            require(np.isfinite(known[now["state"], now["action"]]), "its next action is illegal")


def _require_only_legal(values: Floats, legal: Bools, restricted: Bools) -> None:
    """A legal action has a value in each state, and no other has in those `restricted` so far."""
    valued = values > ILLEGAL
    require(
        (values < np.inf).all()
        and not (valued & ~legal)[restricted].any()
        and ((valued & legal).any(axis=1) | ~(legal.any(axis=1) | restricted)).all(),
        "its values do not fit the legal actions",
    )


def _vet_traces(workspace: Workspace) -> None:
    """Their arrays are only long enough for entries that are distinct, and that fade in time."""
    arrays = workspace.arrays
    if "trace" in arrays:
        live = arrays["trace"][: arrays["live"][0]][["state", "action"]]
        require(len(np.unique(live)) == len(live), "its traces repeat")
    if "feature_trace" in arrays and isinstance(workspace, LinearWorkspace):
        entries, fade = arrays["feature_trace"], workspace.gamma * workspace.agent.trace
        if len(entries) < workspace.size:
            strengths = np.sort(np.abs(entries["eligibility"][: arrays["traced"][0]]))[::-1]
            lifetimes = np.log(np.maximum(strengths / credit.FAINTEST_TRACE, 1)) / -np.log(fade)
            needed = np.arange(len(strengths)) + workspace.width * lifetimes
            require((needed < len(entries)).all(), "its traces are too strong")
