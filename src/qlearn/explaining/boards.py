"""A problem as a page draws it."""

import numpy as np

from qlearn.catalog.pacman.game import Pacman
from qlearn.explaining.updates import Json
from qlearn.problems.labels import Label
from qlearn.problems.mdp import MDP
from qlearn.problems.problem import Problem
from qlearn.views.grid import Layout

MAX_DRAWN_CELLS = 900
_DIRECTIONS = {"↑": (-1, 0), "→": (0, 1), "↓": (1, 0), "←": (0, -1)}

Cell = tuple[int, int]


def describe(problem: Problem) -> Json:
    facts: Json = {
        "name": problem.name,
        "gamma": problem.gamma,
        "actions": list(map(str, problem.actions)),
        "takesTurns": problem.takes_turns,
        "isMaze": isinstance(problem, Pacman),
    }
    if isinstance(problem.rules, MDP):
        facts["terminal"] = np.flatnonzero(problem.rules.terminal).tolist()
    if isinstance(problem, MDP):
        facts["start"] = int(problem.start.argmax())
        if problem.layout is not None and problem.layout.acting_states.size <= MAX_DRAWN_CELLS:
            facts["grid"] = _grid(problem, problem.layout)
            if problem.actions.as_range() is not None:
                facts["actions"] = [f"{n} {way}" for n, way in enumerate(problem.layout.arrows)]
    return facts


def _grid(problem: MDP, layout: Layout) -> Json:
    height, width = layout.acting_states.shape
    places = [_place(problem, label, height, width) for label in problem.states]
    states = {place: state for state, place in enumerate(places)}
    directions = [_DIRECTIONS[arrow] for arrow in layout.arrows]
    cells = [
        [
            _cell(problem, layout, (row, column), states.get((row, column)))
            for column in range(width)
        ]
        for row in range(height)
    ]
    leads = [
        [_lead(problem, places, state, action, way) for action, way in enumerate(directions)]
        for state in range(len(places))
    ]
    moves = {"directions": directions, "leads": leads, "wind": list(layout.wind)}
    return {"cells": cells, "places": places, **moves}


def _place(problem: MDP, label: Label, height: int, width: int) -> Cell:
    """A layout places only the states where the agent moves; the others' names tell theirs."""
    if isinstance(label, int):
        return divmod(label, width)
    if isinstance(label, str):
        return height - int(label[1:]), ord(label[0]) - ord("A")
    if problem.state_columns == ("x", "y"):
        return height - label[1], label[0] - 1
    return label[0], label[1]


def _cell(problem: MDP, layout: Layout, place: Cell, state: int | None) -> Json:
    symbol = layout.symbols[place[0]][place[1]]
    if state is not None and layout.acting_states[place] >= 0:
        kind = "start" if problem.start[state] > 0 else "floor"
        return {"kind": kind, "state": state, "symbol": "" if symbol in ".SFG" else symbol}
    if state is not None and not problem.terminal[state] and not problem.legal[state, 0]:
        return {"kind": "exit", "state": state, "symbol": symbol}
    if symbol in layout.cliffs:
        return {"kind": "cliff", "symbol": symbol}
    if state is None:
        return {"kind": "wall", "symbol": "" if symbol in ".#" else symbol}
    return {"kind": "hole" if symbol == "H" else "goal", "symbol": symbol}


def _lead(problem: MDP, places: list[Cell], state: int, action: int, way: Cell) -> int | None:
    """The likeliest next state; of several, the one that the action points to."""
    rows, pair = problem.transitions, state * len(problem.actions) + action
    entries = slice(rows.starts[pair], rows.starts[pair + 1])
    chances = np.bincount(rows.next_states[entries], rows.probabilities[entries])
    if len(chances) == 0:
        return None
    intended = places[state][0] + way[0], places[state][1] + way[1]
    likeliest: list[int] = np.flatnonzero(chances > chances.max() - 1e-9).tolist()
    return max(likeliest, key=lambda other: (places[other] == intended, other != state))
