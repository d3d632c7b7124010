"""A model from a table with a row for each outcome."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from qlearn import checks
from qlearn.engine.arrays import Floats, Ints, any_in_row
from qlearn.files.columns import BLANK, Coded, Columns, Kind
from qlearn.files.roles import Roles
from qlearn.problems.labels import Labels
from qlearn.problems.mdp import MDP
from qlearn.problems.problem import DEFAULT_GAMMA
from qlearn.problems.state_columns import combine
from qlearn.problems.transitions import Transitions


def _in_order_of_appearance(coded: Coded, noun: str) -> tuple[Labels, list[Ints]]:
    codes, first = np.unique(np.concatenate(coded.codes), return_index=True)
    order = codes[np.argsort(first)]
    order = order[order != BLANK]
    places = np.zeros(len(coded.labels), np.int64)
    places[order] = np.arange(len(order))
    return Labels((coded.labels[code] for code in order), noun), [places[c] for c in coded.codes]


def model_from_table(
    source: Any,
    start: Any = None,
    terminal: Any = None,
    columns: Mapping[str, Any] | None = None,
    decimal: str | None = None,
) -> MDP:
    """`start` is a state or {state: probability}; by default every state that has rows.

    `terminal` is a state, or a list of states, whose entry ends the episode.
    """
    roles = Roles(("action", "probability", "reward"), ("terminated",), columns)
    table = roles.open(source)
    names = roles.state_names(table)
    found = roles.singles(table) | roles.states(table, names)
    if "next_state 0" not in found:
        table.require("next_state")
    kinds = {key: Kind.NUMBER if key in ("probability", "reward") else Kind.LABEL for key in found}
    read = Columns([(table, found)], kinds, decimal)

    terminated = read.flags("terminated") if "terminated" in read else np.zeros(len(read), bool)
    parts = [read.labels(f"state {n}", f"next_state {n}") for n in range(len(names))]
    for n, part in enumerate(parts):
        read.require_filled(f"state {n}", part.codes[0] == BLANK)
        read.require_filled(f"next_state {n}", (part.codes[1] == BLANK) & ~terminated)
    coded = combine(parts)
    coded.codes[1] = np.where(coded.codes[1] == BLANK, coded.codes[0], coded.codes[1])
    states, (state, next_state) = _in_order_of_appearance(coded, "state")
    chosen = read.labels("action")
    read.require_filled("action", chosen.codes[0] == BLANK)
    actions, (action,) = _in_order_of_appearance(chosen, "action")
    chances = read.numbers("probability").astype(float)
    for row in np.flatnonzero((chances < 0) | (chances > 1.0005))[:1]:
        read.refuse(row, "probability", f"{chances[row]:g} is not between 0 and 1")

    checks.fits_in_memory("The model's table", 32 * len(states) * len(actions))
    legal = np.zeros((len(states), len(actions)), bool)
    legal[state, action] = True
    for label in (
        terminal if isinstance(terminal, list | set) else [terminal] * (terminal is not None)
    ):
        ending = _place(label, states)
        terminated, legal[ending] = terminated | (next_state == ending), False
    final = ~any_in_row(legal)
    for row in np.flatnonzero(final[next_state] & ~terminated & (chances > 0))[:1]:
        read.refuse(
            row,
            "next_state 0",
            f"{states[next_state[row]]!r} has no rows. If that is no slip, and episodes end there, "
            "say so in a terminated column or with the option terminal",
        )
    rows = Transitions.from_entries(
        legal.size,
        state * len(actions) + action,
        next_state,
        chances,
        read.numbers("reward"),
        terminated,
    )
    model = MDP(
        states,
        actions,
        rows,
        gamma=DEFAULT_GAMMA,
        terminal=final,
        legal=legal,
        start=_start(start, states),
    )
    model.state_columns = tuple(names)
    return model


def _place(state: Any, states: Labels) -> int:
    return states.index(state if state in states else states.parse(str(state)))


def _start(given: Any, states: Labels) -> Floats | None:
    if given is None:
        return None
    start = np.zeros(len(states))
    for state, chance in given.items() if isinstance(given, Mapping) else [(given, 1.0)]:
        start[_place(state, states)] = checks.number("A start's probability", chance, 0, 1)
    return start
