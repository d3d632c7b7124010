"""The rules of Tetris as it is studied: one piece at a time, dropped straight down."""

from typing import NamedTuple

import numpy as np

from qlearn import checks
from qlearn.catalog.tetris.board import (
    NAMES,
    PIECES,
    WIDTH,
    Board,
    drop,
    fits_anywhere,
    landing_row,
    measure,
)
from qlearn.features.own import Features
from qlearn.problems.simulator import Simulator

BCTS_WEIGHTS = dict(
    zip(NAMES, (-12.63, 6.60, -9.22, -19.77, -13.08, -10.49, -1.61, -24.04), strict=False)
)
"""Thiery and Scherrer's."""

_KINDS = len(PIECES)
_EMPTY: Board = (0,) * WIDTH
_LONGEST_GAME = 100_000_000

Move = tuple[int, int]


class State(NamedTuple):
    board: Board
    piece: int


class Afterstate(NamedTuple):
    board: Board
    landing_height: float
    eroded_cells: int


def tetris(height: int = 10) -> Simulator:
    """A move is (quarter turns, leftmost column), and pays the lines that it clears. A piece may
    not stick out over the top, and the game ends when one fits nowhere."""
    height = checks.whole("height", height, 4, 60)

    def reset(rng: np.random.Generator) -> State:
        return State(_EMPTY, int(rng.random() * _KINDS))

    def legal(state: State, move: Move) -> bool:
        return bool(landing_row(state.board, state.piece, move[0], move[1], height) >= 0)

    def after(state: State, move: Move) -> tuple[Afterstate, int]:
        board, landing, lines, own = drop(state.board, state.piece, move[0], move[1], height)
        return Afterstate(board, landing, lines * own), lines

    def step(state: State, move: Move, rng: np.random.Generator) -> tuple[State, int, bool]:
        (board, _, _), lines = after(state, move)
        piece = int(rng.random() * _KINDS)
        return State(board, piece), lines, not fits_anywhere(board, piece, height)

    def tetris_features(seen: Afterstate) -> tuple[float, ...]:
        return (seen.landing_height, seen.eroded_cells, *measure(seen.board, height))

    def draw(state: State) -> str:
        rows = (
            "".join("[]" if x >> row & 1 else " ." for x in state.board) for row in range(height)
        )
        piece = [
            row.replace("#", "[]").replace(".", "  ") for row in list(PIECES.values())[state.piece]
        ]
        return "\n".join(
            [
                *(" " * 7 + row for row in ["", *piece][-2:]),
                "",
                *(f"|{row}|" for row in reversed(list(rows))),
            ]
        )

    moves = [(turn, left) for turn in range(4) for left in range(WIDTH)]
    features = Features(tetris_features, NAMES)
    return Simulator(
        reset,
        step,
        moves,
        gamma=1.0,
        max_steps=_LONGEST_GAME,
        legal=legal,
        after=after,
        features=features,
        draw=draw,
    )
