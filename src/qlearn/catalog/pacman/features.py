"""Pacman's named features. Each describes where an action leads, and all are divided by 10."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from qlearn import checks
from qlearn.catalog.pacman.maze import Maze, way_of
from qlearn.engine.arrays import Floats
from qlearn.errors import QlearnError
from qlearn.features.own import Features

if TYPE_CHECKING:
    from qlearn.catalog.pacman.game import State

USUAL = "bias", "ghosts one step away", "eats food safely", "distance to food"
NAMES = (*USUAL, "distance to ghost", "ghosts", "next to a wall", "cornered")

_SAFE_ROOM = 8
"""So many moves ahead of every ghost count as a way out."""


def _chosen(wanted: str | Sequence[str]) -> Sequence[str]:
    names = (
        {"all": NAMES, "usual": USUAL}.get(wanted, wanted.split(","))
        if isinstance(wanted, str)
        else wanted
    )
    if not isinstance(names, Sequence):
        raise QlearnError(
            f'Pacman\'s features are "all", "usual" or a list of names, not {wanted!r}.'
        )
    for name in names:
        if name not in NAMES:
            hint = checks.suggestion(str(name), (*NAMES, "all", "usual"))
            raise QlearnError(f"Pacman has no feature {name!r}.{hint} It has: {', '.join(NAMES)}.")
    return names


def features_of(maze: Maze, wanted: str | Sequence[str]) -> Features:
    names = _chosen(wanted)
    places = np.array([NAMES.index(name) for name in names], np.int64)
    moves, distances, area = maze.moves, maze.distances, maze.width * maze.height

    def pacman_features(state: "State", action: str) -> Floats:
        cell = moves[state.pacman, way_of(action)]
        # How many moves the nearest ghost that is a danger needs to reach each cell.
        threat, dangers, near = np.full(area, area), 0, 0
        for ghost in range(len(state.ghosts)):
            if state.scared[ghost] <= 1:
                threat = np.minimum(threat, distances[state.ghosts[ghost]])
                dangers += 1
                near += int(distances[state.ghosts[ghost], cell] <= 1)
        to_food, room = area, 0
        for other in range(area):
            way = distances[cell, other]
            if state.food[other]:
                to_food = min(to_food, way)
            if way < area and (way + 1 < threat[other] or dangers == 0):
                room = max(room, way)
        amounts = (
            1.0,
            float(near),
            float(near == 0 and state.food[cell]),
            to_food / area,
            threat[cell] / area if dangers else 0.0,
            float(dangers),
            float((moves[cell, :4] == cell).any()),
            float(dangers > 0 and room < _SAFE_ROOM),
        )
        chosen: Floats = np.array(amounts)[places] / 10
        return chosen

    return Features(pacman_features, names)
