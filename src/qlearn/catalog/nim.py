"""Nim: take any number of sticks from one pile. Whoever takes the last stick wins."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

from qlearn import checks
from qlearn.catalog.sizes import require_searchable
from qlearn.problems.mdp import MDP
from qlearn.problems.problem import Problem
from qlearn.problems.turns import TurnBased

Piles = tuple[int, ...]
Move = tuple[int, int]


def _moves(piles: Piles) -> list[Move]:
    return [(pile, taken) for pile, sticks in enumerate(piles) for taken in range(1, sticks + 1)]


def _after(piles: Piles, move: Move) -> tuple[Piles, float]:
    left = tuple(sticks - move[1] * (pile == move[0]) for pile, sticks in enumerate(piles))
    return left, float(not any(left))


def _outcomes(piles: Piles, move: Move) -> Iterator[tuple[float, Piles, float, bool]]:
    left, reward = _after(piles, move)
    yield 1.0, left, reward, not any(left)


def _draw(piles: Piles) -> str:
    return "\n".join(f"pile {pile}: {'| ' * sticks}".rstrip() for pile, sticks in enumerate(piles))


def nim(piles: Sequence[int] = (3, 4, 5), opponent: Any = None, first: bool = True) -> Problem:
    """A move is (pile, sticks taken), with piles counted from 0. With no `opponent` it is a game
    for self-play."""
    listed = piles if isinstance(piles, Sequence) else [piles]
    start = tuple(checks.whole("A pile", sticks, 0) for sticks in listed)
    require_searchable(math.prod(sticks + 1 for sticks in start) * sum(start) // 2)
    rules = MDP.from_function(start, _moves, _outcomes, gamma=1.0, after=_after)
    rules.draw = _draw
    return TurnBased(rules) if opponent is None else TurnBased(rules).against(opponent, first=first)
