"""Sources of episodes. Each gives the engine a world over numbered states, and keeps the labels."""

import abc
import functools
from typing import TYPE_CHECKING, Any

import numpy as np

from qlearn.engine.arrays import Bools, Ints
from qlearn.engine.randomness import WORLD, stream
from qlearn.engine.remote import RemoteWorld
from qlearn.engine.sampling import SLOT, Outcomes, Rows, TableWorld, fill_rows
from qlearn.engine.threads import in_slices
from qlearn.problems.labels import Label
from qlearn.problems.state_index import StateIndex
from qlearn.problems.steppers import kept, legal_now

if TYPE_CHECKING:
    from qlearn.problems.comparison import Comparison
    from qlearn.problems.mdp import MDP
    from qlearn.problems.problem import Problem


class Sampler(abc.ABC):
    """`world` is an engine part if `compiled`, else a Python object with the same methods."""

    index: StateIndex

    @property
    @abc.abstractmethod
    def compiled(self) -> bool: ...

    @property
    @abc.abstractmethod
    def world(self) -> Any: ...

    def in_python(self) -> Any:
        """A world for Python to step from now on. No episode may be under way."""
        return self

    @abc.abstractmethod
    def snapshot(self) -> Any:
        """The state of its randomness, as JSON."""

    @abc.abstractmethod
    def restore(self, snapshot: Any, state: int | None) -> bool:
        """Go on from a snapshot, in `state` if an episode was under way. False if it cannot."""

    def as_given(self, state: int) -> Label:
        """The current state, in the form that the user's functions take."""
        return self.index.label(state)

    def steps_draw(self) -> bool:
        """Whether Python's steps were seen to use random numbers, since this was first asked."""
        return False

    def comparison(self) -> "Comparison | None":
        """Of the user's compiled functions with their Python; None if there are none."""
        return None

    def note_compiled(self, steps: int, intact: bool) -> None:
        """After the compiled world took so many steps. Raises RestartInPython if it then failed,
        or proves to differ from Python."""
        if (comparison := self.comparison()) is not None:
            if not intact:
                comparison.give_up()
            comparison.note_steps(steps)


class AliasTables:
    """A model's rows, laid out for sampling."""

    def __init__(self, model: "MDP") -> None:
        rows = model.transitions
        by_row = rows.rewards is None
        rewards = model.rewards.ravel() if rows.rewards is None else rows.rewards
        outcomes = Outcomes(rows.probabilities, rows.next_states, rewards, model.ends(), by_row)
        self.rows = _aliased(rows.starts, outcomes)

        states = np.flatnonzero(model.start).astype(np.uint32)
        starts = Outcomes(
            model.start[states], states, np.zeros(1), np.zeros(len(states), bool), True
        )
        self.beginnings = _aliased(np.array([0, len(states)], np.uint32), starts)


def _aliased(starts: Ints, outcomes: Outcomes) -> Rows:
    rows = Rows(starts, np.zeros(len(outcomes.next_states), SLOT))

    def fill(first: int, stop: int) -> None:
        widest = int(np.diff(starts[first : stop + 1]).max())
        fill_rows(first, stop, rows, outcomes, np.empty(widest), np.empty(widest, np.int64))

    in_slices(fill, len(starts) - 1, len(rows.slots))
    return rows


class TableSampler(Sampler):
    compiled = True

    def __init__(self, model: "MDP", tables: AliasTables, seed: int) -> None:
        self.index = StateIndex(model.states, len(model.actions), model.legal)
        noise = np.zeros(0) if model.reward_noise is None else model.reward_noise.ravel()
        rng = stream(seed, WORLD)
        self._world = TableWorld(tables.rows, tables.beginnings, len(model.actions), noise, rng)

    @property
    def world(self) -> TableWorld:
        return self._world

    @functools.cached_property
    def _remote(self) -> RemoteWorld:
        return RemoteWorld(self._world)

    def in_python(self) -> RemoteWorld:
        return self._remote

    def snapshot(self) -> int:
        return int(self._world.rng.word[0])

    def restore(self, snapshot: int, state: int | None) -> bool:
        self._world.rng.word[0] = snapshot
        return True


class UnlistedSampler(Sampler):
    """Remembers no state but the current one, whose number is always 0."""

    compiled = False

    def __init__(self, problem: "Problem") -> None:
        self._problem, self._stepper = problem, problem.stepper(0)

    @property
    def world(self) -> "UnlistedSampler":
        return self

    def reseed(self, seed: int) -> None:
        self._stepper.reseed(seed)

    def reset(self) -> int:
        self._stepper.reset()
        return 0

    def step(self, state: int, action: int) -> tuple[int, float, bool, bool]:
        return 0, *self._stepper.step(action)[1:]

    def as_given(self, state: int) -> Label:
        return kept(self._stepper.state)

    def legal(self) -> Bools:
        return legal_now(self._problem, self._stepper)

    def snapshot(self) -> Any:
        return self._stepper.snapshot()

    def restore(self, snapshot: Any, state: int | None) -> bool:
        self._stepper.restore(snapshot)
        return state is None
