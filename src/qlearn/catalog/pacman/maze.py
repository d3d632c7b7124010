"""A maze, from its text."""

import os
from dataclasses import dataclass
from importlib import resources
from pathlib import Path

import numpy as np

from qlearn import checks
from qlearn.engine.arrays import Bools, Ints
from qlearn.errors import QlearnError

ACTIONS = "up", "right", "down", "left", "stay"
MAX_CELLS, MAX_GHOSTS = 2500, 16
_MARKS = "% .oPG"
_LARGEST_FILE = 1_000_000


def way_of(action: str) -> int:
    """The action's place in ACTIONS. Unlike `ACTIONS.index`, this compiles."""
    return (
        (action == "right")
        + 2 * (action == "down")
        + 3 * (action == "left")
        + 4 * (action == "stay")
    )


@dataclass(frozen=True, eq=False)
class Maze:
    """Cells are numbered by rows from the top left: row · width + column."""

    width: int
    height: int
    walls: Bools
    food: Bools
    capsules: Bools
    pacman: int
    ghosts: Ints
    moves: Ints
    """Cells × actions: where each leads, which is the same cell if a wall is in the way."""
    distances: Ints
    """Cells × cells, in moves; the number of cells where there is no way."""


def load_maze(source: str | os.PathLike[str]) -> Maze:
    """From a built-in name, a file, or the maze's own text."""
    if not isinstance(source, str | os.PathLike):
        raise QlearnError(f"A maze is a built-in name, a file or its text, not {source!r}.")
    built_in = {
        x.name.removesuffix(".maze"): x for x in (resources.files(__package__) / "mazes").iterdir()
    }
    if (name := os.fspath(source)) in built_in:
        return _parse(built_in[name].read_text(encoding="utf-8"), name)
    if "\n" in name:
        return _parse(name, "The maze")
    if not os.path.isfile(name):  # noqa: PTH113  (Path.is_file raises on a name that is too long)
        raise QlearnError(
            f"There is no maze or file {name!r}.{checks.suggestion(name, built_in)} The built-in "
            f"mazes are {', '.join(sorted(built_in))}."
        )
    if (size := Path(name).stat().st_size) > _LARGEST_FILE:
        raise QlearnError(f"{name} has {size:,} bytes, and a maze has at most {MAX_CELLS:,} cells.")
    from qlearn.files.decoding import read_text

    return _parse(read_text(name), name)


def _grid(text: str, name: str) -> np.ndarray:
    lines = text.replace("\xa0", " ").splitlines()
    rows = {number: line.strip() for number, line in enumerate(lines, 1) if line.strip()}
    if not rows:
        raise QlearnError(f"{name} is empty.")
    width = len(next(iter(rows.values())))
    if width * len(rows) > MAX_CELLS:
        raise QlearnError(f"{name} has {width * len(rows):,} cells. The limit is {MAX_CELLS:,}.")
    for number, row in rows.items():
        if odd := [mark for mark in row if mark not in _MARKS]:
            raise QlearnError(
                f"{name}, line {number}: {odd[0]!r} is none of % (wall), . (food), o (capsule), P, "
                "G or a space."
            )
        if len(row) != width:
            raise QlearnError(
                f"{name}, line {number}: it has {len(row)} cells, and the first has {width}."
            )
        if set(row if number in (min(rows), max(rows)) else row[0] + row[-1]) != {"%"}:
            raise QlearnError(f"{name}, line {number}: the maze needs walls (%) all round.")
    return np.array([list(row) for row in rows.values()])


def _parse(text: str, name: str) -> Maze:
    from scipy import sparse
    from scipy.sparse import csgraph

    grid = _grid(text, name)
    (height, width), marks = grid.shape, grid.ravel()
    walls, food, cells = marks == "%", marks == ".", np.arange(marks.size)
    pacmen, ghosts = np.flatnonzero(marks == "P"), np.flatnonzero(marks == "G")
    if len(pacmen) != 1 or not food.any() or len(ghosts) > MAX_GHOSTS:
        raise QlearnError(
            f"{name} needs one P, some food and at most {MAX_GHOSTS} G. It has {len(pacmen)}, "
            f"{food.sum()} and {len(ghosts)}."
        )
    ahead = (cells[:, None] + [-width, 1, width, -1, 0]).clip(0, marks.size - 1)
    moves = np.where(walls[ahead] | walls[:, None], cells[:, None], ahead)
    links = np.ones(moves.size), (cells.repeat(len(ACTIONS)), moves.ravel())
    steps = csgraph.shortest_path(sparse.csr_matrix(links), unweighted=True)
    for cell in np.flatnonzero(food & np.isinf(steps[pacmen[0]]))[:1]:
        row, column = divmod(cell, width)
        raise QlearnError(
            f"{name}: Pacman cannot reach the food in row {row + 1}, column {column + 1}."
        )
    distances = np.minimum(steps, marks.size).astype(np.int64)
    return Maze(width, height, walls, food, marks == "o", int(pacmen[0]), ghosts, moves, distances)
