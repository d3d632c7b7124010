"""2048. A board is 16 numbers by rows: 0 for an empty cell, and n for the tile 2ⁿ."""

import functools
from collections.abc import Sequence

import numba
import numpy as np
from numba.cpython.unsafe.tuple import tuple_setitem

from qlearn.engine.arrays import Ints
from qlearn.errors import QlearnError
from qlearn.features.tuples import NTuples
from qlearn.problems.simulator import Simulator

UP, RIGHT, DOWN, LEFT = range(4)
TUPLES = (0, 1, 2, 3, 4, 5), (4, 5, 6, 7, 8, 9), (0, 1, 2, 4, 5, 6), (4, 5, 6, 8, 9, 10)
LARGEST = 15
"""Two tiles of 32,768 do not merge, so that a cell has 16 values."""

Board = tuple[int, ...]
_EMPTY: Board = (0,) * 16


@functools.cache
def _slides() -> Ints:
    """For each line of four cells, as four-bit digits: the line after sliding toward its first
    cell, plus 65,536 times a quarter of the points scored."""
    lines: Ints = np.arange(2**16)[:, None] >> np.arange(0, 16, 4) & 15
    points = np.zeros(len(lines), np.int64)

    def closed_up(cells: Ints) -> Ints:
        return np.take_along_axis(cells, np.argsort(cells == 0, axis=1, kind="stable"), axis=1)

    lines = closed_up(lines)
    for cell in range(3):
        merges = (
            (lines[:, cell] == lines[:, cell + 1])
            & (lines[:, cell] > 0)
            & (lines[:, cell] < LARGEST)
        )
        lines[merges, cell] += 1
        lines[merges, cell + 1] = 0
        points += merges << lines[:, cell]
    table: Ints = ((closed_up(lines) << np.arange(0, 16, 4)).sum(axis=1) + (points << 14)).astype(
        np.int32
    )
    return table


@numba.njit(cache=True, forceinline=True)  # type: ignore[untyped-decorator]
def _slide(board: Board, direction: int, slides: Ints) -> tuple[Board, int, bool]:
    """The new board, the points scored, and whether anything moved."""
    new, points, moved, bits = board, 0, False, 0
    for tile in board:
        bits |= tile
    if bits & ~LARGEST:
        raise QlearnError("A cell of 2048 is 0 if empty, or n for the tile 2ⁿ, up to 15.")
    for line in range(4):
        first = (line, 4 * line + 3, 12 + line, 4 * line)[direction]
        stride = (4, -1, -4, 1)[direction]
        digits = 0
        for place in range(4):
            digits |= board[first + place * stride] << 4 * place
        slid = int(np.int64(slides[np.uint64(digits)]))
        for place in range(4):
            new = tuple_setitem(new, first + place * stride, slid >> 4 * place & 15)
        points += slid >> 16 << 2
        moved |= slid & 0xFFFF != digits
    return new, points, moved


@numba.njit(cache=True)  # type: ignore[untyped-decorator]
def _with_new_tile(board: Board, position: float, kind: float) -> tuple[Board, bool]:
    """Also whether the game is then over."""
    empty = 0
    for tile in board:
        empty += tile == 0
    remaining, chosen = int(position * empty), 0
    for tile in board:
        remaining -= tile == 0
        chosen += remaining >= 0
    board = tuple_setitem(board, min(chosen, 15), 1 if kind < 0.9 else 2)
    if empty > 1:
        return board, False
    for cell in range(16):
        beside = cell % 4 < 3 and board[cell] == board[cell + 1]
        if board[cell] < LARGEST and (beside or (cell < 12 and board[cell] == board[cell + 4])):
            return board, False
    return board, True


def _draw(board: Board) -> str:
    cells = [f"{2**tile if tile else '.':>6}" for tile in board]
    return "\n\n".join("".join(cells[row : row + 4]) for row in range(0, 16, 4))


def game_2048(tuples: Sequence[Sequence[int]] = TUPLES) -> Simulator:
    """Actions 0 to 3 slide up, right, down and left. The reward is the points scored. The
    features are the `tuples` of cells, each in the board's eight symmetries."""
    slides = _slides()

    def reset(rng: np.random.Generator) -> Board:
        board, _ = _with_new_tile(_EMPTY, rng.random(), rng.random())
        board, _ = _with_new_tile(board, rng.random(), rng.random())
        return board  # type: ignore[no-any-return]

    def legal(board: Board, direction: int) -> bool:
        return bool(_slide(board, direction, slides)[2])

    def after(board: Board, direction: int) -> tuple[Board, int]:
        new, points, _ = _slide(board, direction, slides)
        return new, points

    def step(board: Board, direction: int, rng: np.random.Generator) -> tuple[Board, int, bool]:
        new, points = after(board, direction)
        new, over = _with_new_tile(new, rng.random(), rng.random())
        return new, points, over

    features = NTuples(tuples, LARGEST + 1, "square")
    return Simulator(
        reset, step, 4, gamma=1.0, legal=legal, after=after, features=features, draw=_draw
    )
