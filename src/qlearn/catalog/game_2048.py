"""2048. A board is 16 numbers by rows: 0 for an empty cell, and n for the tile 2ⁿ."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from qlearn.engine.arrays import Ints
from qlearn.engine.caching import cached
from qlearn.errors import QlearnError
from qlearn.features.tuples import NTuples
from qlearn.problems.simulator import Simulator

UP, RIGHT, DOWN, LEFT = range(4)
TUPLES = (0, 1, 2, 3, 4, 5), (4, 5, 6, 7, 8, 9), (0, 1, 2, 4, 5, 6), (4, 5, 6, 8, 9, 10)
LARGEST = 15
"""Two tiles of 32,768 do not merge, so that a cell has 16 values."""

Board = tuple[int, ...]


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


# Inside, a board is one word of sixteen four-bit digits, with the first cell lowest.
_compiled: Any = cached(forceinline=True)


@_compiled
def _packed(board: Board) -> int:
    a, b, c, d, e, f, g, h, i, j, k, m, n, o, p, q = board
    if (a | b | c | d | e | f | g | h | i | j | k | m | n | o | p | q) & ~LARGEST:
        raise QlearnError("A cell of 2048 is 0 if empty, or n for the tile 2ⁿ, up to 15.")
    top = a | b << 4 | c << 8 | d << 12 | e << 16 | f << 20 | g << 24 | h << 28
    return top | (i | j << 4 | k << 8 | m << 12 | n << 16 | o << 20 | p << 24 | q << 28) << 32


@_compiled
def _row(word: int) -> Board:
    return word & 15, word >> 4 & 15, word >> 8 & 15, word >> 12 & 15


@_compiled
def _unpacked(word: int) -> Board:
    board: Board = _row(word) + _row(word >> 16) + _row(word >> 32) + _row(word >> 48)
    return board


@_compiled
def _swapped(word: int, mask: int, distance: int) -> int:
    """The masked bits change places with those so far above them."""
    difference = (word ^ word >> distance) & mask
    return word ^ difference ^ difference << distance


@_compiled
def _mirrored(word: int) -> Any:
    return _swapped(_swapped(word, 0x0F0F0F0F0F0F0F0F, 4), 0x00FF00FF00FF00FF, 8)


@_compiled
def _transposed(word: int) -> Any:
    return _swapped(_swapped(word, 0x0000F0F00000F0F0, 12), 0x00000000FF00FF00, 24)


@_compiled
def _slide(word: int, direction: int, slides: Ints) -> tuple[int, int]:
    """The new board, and the points scored."""
    vertical, backward = direction in (UP, DOWN), direction in (RIGHT, DOWN)
    word = _transposed(word) if vertical else word
    word = _mirrored(word) if backward else word
    new, points = 0, 0
    for shift in range(0, 64, 16):
        slid = int(np.int64(slides[np.uint64(word >> shift & 0xFFFF)]))
        new, points = new | (slid & 0xFFFF) << shift, points + (slid >> 16 << 2)
    new = _mirrored(new) if backward else new
    return _transposed(new) if vertical else new, points


@_compiled
def _empty_cells(word: int) -> int:
    """The lowest bit of each."""
    filled = word | word >> 2
    return ~(filled | filled >> 1) & 0x1111111111111111


@_compiled
def _with_new_tile(word: int, position: float, kind: float) -> int:
    empty = _empty_cells(word)
    count = 16 if word == 0 else empty * 0x1111111111111111 >> 60 & 15  # sums the digits
    for _ in range(int(position * count)):
        empty &= empty - 1
    return int(word | (empty & -empty) * (1 if kind < 0.9 else 2))


@_compiled
def _is_stuck(word: int, slides: Ints) -> bool:
    if _empty_cells(word):
        return False
    return bool(_slide(word, UP, slides)[0] == word == _slide(word, LEFT, slides)[0])


def _draw(board: Board) -> str:
    cells = [f"{2**tile if tile else '.':>6}" for tile in board]
    return "\n\n".join("".join(cells[row : row + 4]) for row in range(0, 16, 4))


def game_2048(tuples: Sequence[Sequence[int]] = TUPLES) -> Simulator:
    """Actions 0 to 3 slide up, right, down and left. The reward is the points scored. The
    features are the `tuples` of cells, each in the board's eight symmetries."""
    slides = _slides()

    def reset(rng: np.random.Generator) -> Any:
        word = _with_new_tile(0, rng.random(), rng.random())
        return _unpacked(_with_new_tile(word, rng.random(), rng.random()))

    def legal(board: Board, direction: int) -> bool:
        word = _packed(board)
        return bool(_slide(word, direction, slides)[0] != word)

    def after(board: Board, direction: int) -> tuple[Board, int]:
        word, points = _slide(_packed(board), direction, slides)
        return _unpacked(word), points

    def step(board: Board, direction: int, rng: np.random.Generator) -> tuple[Board, int, bool]:
        word, points = _slide(_packed(board), direction, slides)
        word = _with_new_tile(word, rng.random(), rng.random())
        return _unpacked(word), points, _is_stuck(word, slides)

    features = NTuples(tuples, LARGEST + 1, "square")
    return Simulator(
        reset, step, 4, gamma=1.0, legal=legal, after=after, features=features, draw=_draw
    )
