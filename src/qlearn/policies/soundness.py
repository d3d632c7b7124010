"""Whether the parts of a table that came from a file fit together."""

from typing import TYPE_CHECKING

import numpy as np

from qlearn.files.archive import require

if TYPE_CHECKING:
    from qlearn.policies.value_table import ValueTable


def require_sound(table: "ValueTable") -> None:
    _require_arrays_fit(table)
    _require_states_fit(table)


def _require_arrays_fit(table: "ValueTable") -> None:
    pairs = states, actions = len(table.states), len(table.actions)
    stages = 0 if table.stage_choices is None else len(table.stage_choices), states
    for array, kind, shape in (
        (table.q, "f", pairs),
        (table.choices, "i", (states,)),
        (table.visits, "i", pairs),
        (table.untried, "b", pairs),
        (table.stage_choices, "i", stages),
        (table.stage_values, "f", stages),
    ):
        fits = array is None or (array.dtype.kind, array.shape) == (kind, shape)
        require(fits, "its arrays do not fit its labels")
    for choices in (table.choices, table.stage_choices):
        in_range = choices is None or np.all((choices >= -1) & (choices < actions))
        require(in_range and actions > 0, "it chooses actions that it does not have")


def _require_states_fit(table: "ValueTable") -> None:
    names = table.column_names()
    require(len(set(names)) > 0, "its states have no columns")
    if table.coding is None:
        return
    states = table.states if names[1:] else [(state,) for state in table.states]
    for column, used in zip(table.coding.columns, zip(*states, strict=True), strict=True):
        in_bins = column.edges is None or column.bins().keys() >= set(used)
        require(in_bins, "its states do not fit its bins")
    require(len(table.coding.columns) == len(names), "its states do not fit its columns")
