"""A run that can be stopped at any step, and taped over any stretch."""

from typing import NamedTuple

import numpy as np

from qlearn.engine import tape
from qlearn.engine.arrays import Floats, Ints, Records
from qlearn.engine.episodes import FAILED, Life
from qlearn.engine.outlook import NO_ACTION
from qlearn.engine.remote import Remote, RemoteWorld
from qlearn.engine.watching import watched
from qlearn.errors import QlearnError
from qlearn.learning import trainer, training
from qlearn.learning.agents import Agent
from qlearn.learning.linear_workspace import LinearWorkspace
from qlearn.problems.problem import Problem

_TAPE_LENGTH = 4096


class Weight(NamedTuple):
    cell: int
    amount: float
    """Of its feature in the pair; 0 if only a trace moves it."""
    old: float
    new: float


class Reel(NamedTuple):
    """What was taped. The next taping overwrites it."""

    entries: Records
    rows: Floats
    weights: Records

    def weights_of(self, move: int) -> list[Weight]:
        """The pair's own come first."""
        entry = self.entries[move]
        noted = self.weights[entry["first_weight"] : entry["stop_weight"]]
        return list(map(Weight._make, noted.tolist()))


class Watcher(trainer.Trainer):
    """Learns exactly as `train` does."""

    def __init__(self, problem: Problem, agent: Agent, seed: int) -> None:
        plain = training.start(problem, agent, seed, self_stopping=False)
        super().__init__(problem, plain.sampler, plain.workspace, plain.milestones, plain.pilot)
        self.load_tape(0)

    def load_tape(self, most_writes: int) -> None:
        """Before the first step. No step may move more than so many values or weights."""
        self._taped_steps = max(1, _TAPE_LENGTH // (most_writes + 1))
        linear, actions = isinstance(self.workspace, LinearWorkspace), len(self.problem.actions)
        memory = self.workspace.agent.memory
        aims = 1 + (memory.updates if memory else 0)
        entries = self._taped_steps * (aims + (aims if linear else most_writes))
        weights = self._taped_steps * most_writes if linear else None
        self._tape = tape.blank_tape(entries if most_writes else 0, actions, weights)
        self._status = self._tape.status[0]

    def _watched_life(self) -> Life:
        """The workspace assembles a new life whenever it grows."""
        self.workspace.life = watched(self.workspace.life, self._tape)
        return self.workspace.life

    def _live(self, steps: int) -> None:
        self._watched_life()
        super()._live(steps)

    def go_to(self, steps: int | None, episodes: int | None = None, progress: bool = False) -> None:
        if steps == self.workspace.steps:
            return
        stopped = self.run(steps, episodes, progress)
        if stopped == trainer.INTERRUPTED:
            raise KeyboardInterrupt
        if stopped == trainer.ENDLESS:
            raise QlearnError(
                f"An episode of {self.problem.name} would not end. Give steps, or set max_steps on "
                "the problem."
            )

    def stand(self) -> int:
        """The state that the next step leaves from. Between episodes, this begins the next."""
        if self.workspace.position["action"] == NO_ACTION:
            world = self.sampler.world
            state = (RemoteWorld(world) if self.sampler.compiled else world).reset()
            self.sampler.note_compiled(0, state != FAILED)
            Remote(self._watched_life()).begin(state)
        return int(self.workspace.position["state"])

    def tape_toward(self, steps: int) -> Reel:
        """Go on to that step, or as far as the tape lasts."""
        status, (noted, count) = self._status, self._tape.weights
        status["running"], status["size"], count[0] = True, 0, 0
        self.go_to(min(steps, self.workspace.steps + self._taped_steps))
        status["running"], size = False, status["size"]
        return Reel(self._tape.entries[:size], self._tape.rows[:size], noted[: count[0]])

    @property
    def moves(self) -> int:
        """How often a value or a traced weight was moved, taped or not."""
        return int(self._status["moves"])

    def lengths(self) -> Ints:
        """Of every episode, the unfinished one too."""
        finished = self.workspace.life.lengths[: self.workspace.episodes]
        unfinished = self.workspace.position["length"]
        return np.append(finished, unfinished) if unfinished else finished.copy()
