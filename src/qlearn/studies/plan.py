"""What every run of a study has in common, and the pieces that the work is cut into."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from qlearn.engine.arrays import Ints
from qlearn.engine.ledger import ACCOUNT, SUMMARY, Ledger
from qlearn.learning.agents import Agent
from qlearn.problems.problem import Problem

CURVES, SUMMARIES = "curves", "summaries"

Figures = dict[str, NDArray[Any]]
"""What a piece yields: each run's `summaries` and checkpoint `values`, and either their curves of
`returns` and `lengths` or the `moments` of those."""

_POINTS_BY_STEP, _MOST_SUMMARISED_POINTS = 100, 1000
_GUESSED_EPISODE_LENGTH = 50


class Piece(NamedTuple):
    """Some seeds of one agent. `row` and `first` are their place in the study's arrays."""

    row: int
    first: int
    agent: Agent
    seeds: Ints


@dataclass(frozen=True, eq=False)
class Plan:
    problem: Problem
    steps: int | None
    episodes: int | None
    keep: str
    checkpoints: int
    stable: int | None = None
    """For a game."""

    @property
    def value_count(self) -> int:
        """How many figures each run gives beside its summary."""
        return self.checkpoints

    @property
    def unit(self) -> str:
        """What time is counted in."""
        return "episode" if self.episodes else "step"

    @property
    def span(self) -> int:
        return self.episodes or self.steps or 0

    @property
    def width(self) -> int:
        """The time between a curve's points."""
        if self.episodes and self.keep == CURVES:
            return 1
        return -(-self.span // (_MOST_SUMMARISED_POINTS if self.episodes else _POINTS_BY_STEP))

    @property
    def points(self) -> int:
        return -(-self.span // self.width)

    def point_times(self) -> Ints:
        return np.minimum(np.arange(1, self.points + 1) * self.width, self.span)

    def checkpoint_times(self) -> list[int]:
        return [self.span * (n + 1) // self.checkpoints for n in range(self.checkpoints)]

    def updates_in_a_run(self, agent: Agent) -> int:
        """A guess, by which to size the pieces."""
        guesses = self.steps, self.episodes and self.episodes * _GUESSED_EPISODE_LENGTH
        return min(filter(None, guesses)) * updates_in_a_step(agent)

    def ledger(self, runs: int) -> Ledger:
        returns, lengths = np.empty((2, runs, self.points))
        return Ledger(
            np.zeros(1, ACCOUNT),
            np.zeros(runs, SUMMARY),
            returns,
            lengths,
            self.episodes is not None,
            self.width,
            self.span * 9 // 10,
        )


def updates_in_a_step(agent: Agent) -> int:
    return 1 + (agent.memory.updates if agent.memory else 0)
