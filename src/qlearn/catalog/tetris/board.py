"""Pieces, and dropping them. A board is ten columns, each a number whose bit n is row n from the
floor. The helpers are compiled here so that the bit counting is cached, and runs unchecked."""

import numpy as np
from numba.cpython.unsafe.numbers import leading_zeros
from numba.cpython.unsafe.tuple import tuple_setitem

from qlearn.engine.arrays import Ints
from qlearn.engine.caching import cached

WIDTH = 10
PIECES = {"I": ["####"], "O": ["##", "##"], "T": ["###", ".#."], "S": [".##", "##."]}
PIECES |= {"Z": ["##.", ".##"], "J": ["#..", "###"], "L": ["..#", "###"]}

Board = tuple[int, ...]


def _shapes() -> Ints:
    """Pieces × turns: width, height and four columns. A turn that repeats another has no width."""
    shapes = np.zeros((len(PIECES), 4, 6), np.int64)
    for piece, picture in enumerate(PIECES.values()):
        cells, seen = np.array([list(row) for row in picture]) == "#", []
        for turn in range(4):
            turned = np.rot90(cells, -turn)[::-1]
            columns = (turned.T << np.arange(len(turned))).sum(axis=1).tolist()
            if columns not in seen:
                shapes[piece, turn, : 2 + len(columns)] = len(columns), len(turned), *columns
            seen.append(columns)
    return shapes


SHAPES = _shapes()
_HOLLOWS = np.log2(np.maximum(SHAPES[..., 2:] & -SHAPES[..., 2:], 1)).astype(np.int64)
"""How far above the piece's lowest row each of its columns begins."""


@cached(forceinline=True)
def height_of(column: int) -> int:
    return int(64 - leading_zeros(column))


@cached(forceinline=True)
def ones(bits: int) -> int:
    count = 0
    while bits:  # the compiler makes one instruction of this loop
        bits &= bits - 1
        count += 1
    return count


@cached(forceinline=True)
def landing_row(board: Board, piece: int, turn: int, left: int, height: int) -> int:
    """Where the piece's lowest row comes to rest; −1 if it does not fit there."""
    if not (0 <= piece < len(SHAPES) and 0 <= turn < 4 and 0 <= left < WIDTH):
        return -1
    width, row = SHAPES[piece, turn, 0], 0
    if width == 0 or left + width > WIDTH:
        return -1
    for offset in range(width):
        row = max(row, height_of(board[left + offset]) - _HOLLOWS[piece, turn, offset])
    return row if row + SHAPES[piece, turn, 1] <= height else -1


@cached(forceinline=True)
def drop(
    board: Board, piece: int, turn: int, left: int, height: int
) -> tuple[Board, float, int, int]:
    """The new board, the piece's landing height, the lines cleared, and its own cells in them."""
    row = landing_row(board, piece, turn, left, height)
    if row < 0:
        raise ValueError("The piece does not fit there.")
    width, full, own = SHAPES[piece, turn, 0], -1, 0
    for offset in range(width):
        cells = SHAPES[piece, turn, 2 + offset] << row
        board = tuple_setitem(board, left + offset, board[left + offset] | cells)
    for column in board:
        full &= column
    lines = ones(full)
    for offset in range(width if full else 0):
        own += ones(SHAPES[piece, turn, 2 + offset] << row & full)
    while full:
        below = (1 << height_of(full) - 1) - 1
        for place in range(WIDTH):
            board = tuple_setitem(board, place, board[place] & below | board[place] >> 1 & ~below)
        full &= below
    return board, row + (SHAPES[piece, turn, 1] - 1) / 2, lines, own


@cached()
def fits_anywhere(board: Board, piece: int, height: int) -> bool:
    for place in range(4 * WIDTH):
        if landing_row(board, piece, place // WIDTH, place % WIDTH, height) >= 0:
            return True
    return False


NAMES = (
    "landing height",
    "eroded cells",
    "row transitions",
    "column transitions",
    "holes",
    "cumulative wells",
    "hole depth",
    "rows with holes",
    "diversity",
)


@cached(forceinline=True)
def measure(board: Board, height: int) -> tuple[int, int, int, int, int, int, int]:
    """The features of NAMES that the board alone decides. Walls and floor count as filled."""
    wall = (1 << height) - 1
    across, down, holes, wells, depth, holed_rows, steps = ones(board[-1] ^ wall), 0, 0, 0, 0, 0, 0
    for place in range(WIDTH):
        column, top = board[place], height_of(board[place])
        left = board[place - 1] if place > 0 else wall
        right = board[place + 1] if place < WIDTH - 1 else wall
        across += ones(column ^ left)
        down += ones(column ^ (column << 1 | 1))
        gaps = ~column & (1 << top) - 1
        holes += ones(gaps)
        holed_rows |= gaps
        depth += ones(column & -(gaps & -gaps))  # the cells above its lowest hole
        shaft = ~column & left & right
        while shaft:  # each cell of a well counts itself and the empty ones below it
            wells += ones(shaft)
            shaft = shaft >> 1 & ~column
        rise = top - height_of(left)
        if place > 0 and -2 <= rise <= 2:
            steps |= 1 << rise + 2
    return across, down, holes, wells, depth, ones(holed_rows), ones(steps)
