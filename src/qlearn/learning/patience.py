"""How long a run that has no budget goes on."""

from typing import NamedTuple


class Patience(NamedTuple):
    first_turn: int
    fewest_steps: int
    most_steps: int
    growth: float
    """By what factor the run grows from one judgement to the next."""
