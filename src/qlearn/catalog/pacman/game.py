"""The rules of Pacman."""

import os
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from qlearn.catalog.pacman.features import features_of
from qlearn.catalog.pacman.maze import ACTIONS, Maze, load_maze, way_of
from qlearn.engine.arrays import Bools, Ints
from qlearn.problems.simulator import Simulator

MOVE, FOOD, WIN, CAUGHT, GHOST = -1, 10, 500, -500, 200
SCARED_MOVES = 40
STILL = ACTIONS.index("stay")


class State(NamedTuple):
    """Places are cells of the `Maze`."""

    pacman: int
    ghosts: Ints
    headings: Ints
    """Each ghost's last move, as a place in ACTIONS."""
    scared: Ints
    """How many more moves each ghost stays scared."""
    food: Bools
    capsules: Bools


class Pacman(Simulator):
    maze: Maze


def pacman(
    maze: str | os.PathLike[str] = "classic", features: str | Sequence[str] = "all"
) -> Pacman:
    """`maze` is a built-in name, a file or its text. `features` is "all", "usual" or a list."""
    layout = load_maze(maze)
    moves, homes, start = layout.moves, layout.ghosts, layout.pacman
    all_food, all_capsules = layout.food, layout.capsules

    def reset(rng: np.random.Generator) -> State:
        calm = np.zeros(len(homes), np.int64)
        return State(start, homes.copy(), calm + STILL, calm, all_food.copy(), all_capsules.copy())

    def legal(state: State, action: str) -> bool:
        return action == "stay" or bool(moves[state.pacman, way_of(action)] != state.pacman)

    def wander(cell: int, heading: int, rng: np.random.Generator) -> int:
        back = STILL if heading == STILL else (heading + 2) % 4
        options = [way for way in range(4) if way != back and moves[cell, way] != cell]
        return options[int(rng.random() * len(options))] if len(options) else back

    def meet(state: State, ghost: int) -> int:
        """The reward if this ghost is where Pacman is. One that is eaten goes home."""
        if state.ghosts[ghost] != state.pacman:
            return 0
        if state.scared[ghost] == 0:
            return CAUGHT
        state.ghosts[ghost], state.headings[ghost], state.scared[ghost] = homes[ghost], STILL, 0
        return GHOST

    def step(state: State, action: str, rng: np.random.Generator) -> tuple[State, int, bool]:
        cell, reward = int(moves[state.pacman, way_of(action)]), MOVE
        ghosts, headings, scared = state.ghosts.copy(), state.headings.copy(), state.scared.copy()
        new = State(cell, ghosts, headings, scared, state.food.copy(), state.capsules.copy())
        if new.capsules[cell]:
            new.capsules[cell], scared[:] = False, SCARED_MOVES
        if new.food[cell]:
            new.food[cell], reward = False, reward + FOOD
            if not new.food.any():
                return new, reward + WIN, True
        for ghost in range(len(ghosts)):
            outcome = meet(new, ghost)
            if outcome == 0:
                headings[ghost] = wander(ghosts[ghost], headings[ghost], rng)
                ghosts[ghost] = moves[ghosts[ghost], headings[ghost]]
                outcome = meet(new, ghost)
                scared[ghost] = max(scared[ghost] - 1, 0)
            reward += outcome
            if outcome == CAUGHT:
                return new, reward, True
        return new, reward, False

    game = Pacman(
        reset,
        step,
        ACTIONS,
        gamma=0.8,
        max_steps=20 * len(moves),
        legal=legal,
        features=features_of(layout, features),
        draw=lambda state: _draw(layout, state),
    )
    game.maze = layout
    return game


def _draw(maze: Maze, state: State) -> str:
    marks = np.select([maze.walls, state.food, state.capsules], ["%", ".", "o"], " ")
    marks[state.pacman] = "P"
    marks[state.ghosts] = np.where(state.scared > 0, "g", "G")
    return "\n".join(" ".join(row) for row in marks.reshape(maze.height, maze.width))
