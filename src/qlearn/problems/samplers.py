"""Sources of episodes. Each gives the engine a world over numbered states, and keeps the labels."""

import abc
import functools
import reprlib
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from qlearn import checks
from qlearn.engine.arrays import Bools, Ints
from qlearn.engine.randomness import WORLD, stream
from qlearn.engine.remote import RemoteWorld
from qlearn.engine.sampling import SLOT, Outcomes, Rows, TableWorld, fill_rows
from qlearn.engine.threads import in_slices
from qlearn.errors import QlearnError
from qlearn.problems.labels import MISSING, Label, Labels, plain
from qlearn.problems.steppers import kept, legal_now, no_legal_action

if TYPE_CHECKING:
    from qlearn.problems.mdp import MDP
    from qlearn.problems.problem import Problem

MAX_MET_STATES = 2_000_000
_FIRST_CAPACITY = 256


def legal_from_mask(mask: Any, actions: int) -> Bools:
    legal: Bools = np.asarray(mask) != 0
    if legal.shape != (actions,):
        raise QlearnError(f"An action mask needs {actions} entries, unlike {reprlib.repr(mask)}.")
    return legal


class StateIndex:
    """Numbers the states: in the problem's order if it lists them, else in the order they are met.

    `legal` has a row for each state that there is room for.
    """

    def __init__(
        self,
        listed: Labels | None,
        actions: int,
        legal: Bools | None = None,
        max_states: int = MAX_MET_STATES,
    ) -> None:
        self.listed, self.max_states = listed, max_states
        self.rows: dict[Label, int] = {}
        """The states that Python has met, for the fastest look-up."""
        self._met: list[Label] = []
        self._admitted = Labels(())
        capacity = _FIRST_CAPACITY if listed is None else len(listed)
        self.legal = np.ones((capacity, actions), bool) if legal is None else legal

    @property
    def grows(self) -> bool:
        return self.listed is None

    def __len__(self) -> int:
        return len(self._met if self.listed is None else self.listed)

    def labels(self) -> Labels:
        return Labels(self._met) if self.listed is None else self.listed

    def label(self, row: int) -> Label:
        return (self._met if self.listed is None else self.listed)[row]

    def admit(self, labels: Iterable[Label]) -> None:
        """Give the first rows to states known from an earlier run."""
        self._admitted = Labels(labels)
        self._met = list(self._admitted)
        self.reserve(len(self._met))

    def add(self, label: Label, legal: Bools | None) -> int:
        """The row of a state that is not yet in `rows`."""
        row = (self._admitted if self.listed is None else self.listed).find(label)
        if row == MISSING:
            if self.listed is not None:
                raise QlearnError(self.listed.describe_missing(label))
            if label != label or (isinstance(label, tuple) and any(x != x for x in label)):
                raise QlearnError(f"The state {label!r} holds a NaN.")
            row = len(self._met)
            self._met.append(plain(label) if isinstance(label, np.generic) else label)
            self.reserve(row + 1)
        if legal is not None:
            if not legal.any():
                raise no_legal_action(label)
            self.legal[row] = legal
        self.rows[label] = row
        return row

    def reserve(self, states: int) -> None:
        """Make room for so many states."""
        if len(self) > self.max_states:
            examples = ", ".join(reprlib.repr(self.label(len(self) - n)) for n in (2, 1))
            raise QlearnError(
                f"Met more than {self.max_states:,} states, and still new ones such as {examples}. "
                "A table needs states that recur: round or cap them, or use features. If there "
                "really are this "
                "many, raise max_states."
            )
        capacity, actions = self.legal.shape
        if states > capacity:
            capacity = 1 << (states - 1).bit_length()
            checks.fits_in_memory(f"A table of {capacity:,} states", 16 * capacity * actions)
            added = np.ones((capacity - len(self.legal), actions), bool)
            self.legal = np.concatenate([self.legal, added])


class Sampler(abc.ABC):
    """`world` is an engine part if `compiled`, else a Python object with the same methods."""

    index: StateIndex

    @property
    @abc.abstractmethod
    def compiled(self) -> bool: ...

    @property
    @abc.abstractmethod
    def world(self) -> Any: ...

    def in_python(self, state: int | None) -> Any:
        """A world for Python to step from now on, standing in `state` if an episode is under
        way."""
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

    def recover(self, state: int | None) -> None:
        """After the compiled world failed: rewind the step, and go on in Python."""
        raise AssertionError("only users' functions can fail")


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

    def in_python(self, state: int | None) -> RemoteWorld:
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
