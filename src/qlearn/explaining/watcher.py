"""A run that can be stopped at any step, and taped over any stretch."""

from collections.abc import Iterator

import numpy as np

from qlearn.engine import watching
from qlearn.engine.arrays import Floats, Ints, Records
from qlearn.errors import QlearnError
from qlearn.learning import trainer, training
from qlearn.learning.agents import Agent
from qlearn.problems.problem import Problem

_TAPE_ENTRIES = 4096


class Watcher(trainer.Trainer):
    """Learns exactly as `train` does. `most_moves` bounds the values that one step can move."""

    def __init__(self, problem: Problem, agent: Agent, seed: int, most_moves: int = 0) -> None:
        plain = training.start(problem, agent, seed, self_stopping=False)
        super().__init__(problem, plain.sampler, plain.workspace, plain.milestones, plain.pilot)
        entries_per_step = 2 * (most_moves + 1)
        self._taped_steps = max(1, _TAPE_ENTRIES // entries_per_step)
        entries = self._taped_steps * entries_per_step if most_moves else 0
        self.tape = watching.blank_tape(entries, len(problem.actions))
        self._status = self.tape.status[0]

    def _live(self, steps: int) -> None:
        # The workspace assembles a new life whenever it grows.
        self.workspace.life = watching.watched(self.workspace.life, self.tape)
        super()._live(steps)

    def go_to(self, steps: int | None, episodes: int | None = None) -> None:
        if steps == self.workspace.steps:
            return
        stopped = self.run(steps, episodes, progress=False)
        if stopped == trainer.INTERRUPTED:
            raise KeyboardInterrupt
        if stopped == trainer.ENDLESS:
            raise QlearnError(
                f"An episode of {self.problem.name} would not end. Give steps, or set max_steps on "
                "the problem."
            )

    def tape_to(self, steps: int) -> Iterator[tuple[Records, Floats]]:
        """The entries and their rows, a tapeful at a time. Each is overwritten by the next."""
        self._status["running"] = True
        while self.workspace.steps < steps:
            self._status["size"] = 0
            self.go_to(min(steps, self.workspace.steps + self._taped_steps))
            yield self.tape.entries[: self._status["size"]], self.tape.rows[: self._status["size"]]
        self._status["running"] = False

    @property
    def moves(self) -> int:
        """How often a value was moved, taped or not."""
        return int(self._status["moves"])

    def lengths(self) -> Ints:
        """Of every episode, the unfinished one too."""
        finished = self.workspace.life.lengths[: self.workspace.episodes]
        unfinished = self.workspace.position["length"]
        return np.append(finished, unfinished) if unfinished else finished.copy()
