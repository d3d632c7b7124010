"""Tic-tac-toe. A board is nine marks by rows, such as "X.O.X....", and X moves first."""

from collections.abc import Iterator
from typing import Any

from qlearn.problems.mdp import MDP
from qlearn.problems.problem import Problem
from qlearn.problems.turns import TurnBased

_LINES = (0, 1, 2), (3, 4, 5), (6, 7, 8), (0, 3, 6), (1, 4, 7), (2, 5, 8), (0, 4, 8), (2, 4, 6)


def _free(board: str) -> list[int]:
    return [cell for cell, mark in enumerate(board) if mark == "."]


def _after(board: str, cell: int) -> tuple[str, float]:
    mark = "X" if board.count(".") % 2 == 1 else "O"
    board = board[:cell] + mark + board[cell + 1 :]
    return board, float(any(board[a] == board[b] == board[c] == mark for a, b, c in _LINES))


def _outcomes(board: str, cell: int) -> Iterator[tuple[float, str, float, bool]]:
    board, reward = _after(board, cell)
    yield 1.0, board, reward, reward > 0 or "." not in board


def _draw(board: str) -> str:
    marks = [str(cell) if mark == "." else mark for cell, mark in enumerate(board)]
    return "\n---+---+---\n".join(" " + " | ".join(marks[row : row + 3]) for row in (0, 3, 6))


def tic_tac_toe(opponent: Any = None, first: bool = True) -> Problem:
    """A move is a cell from 0 to 8. With no `opponent` it is a game for self-play."""
    rules = MDP.from_function("." * 9, _free, _outcomes, gamma=1.0, after=_after)
    rules.draw = _draw
    return TurnBased(rules) if opponent is None else TurnBased(rules).against(opponent, first=first)
