"""Sources of episodes. Each gives the engine a world over numbered states, and keeps the labels."""

import abc
import reprlib
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from qlearn import checks
from qlearn.engine.arrays import Bools, Floats, Ints
from qlearn.engine.randomness import WORLD, stream
from qlearn.engine.sampling import SLOT, Rows, TableWorld, link_aliases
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
        rewards = rows.per_entry(model.rewards.ravel()) if rows.rewards is None else rows.rewards
        self.rows = _aliased(
            rows.starts, rows.probabilities, rows.next_states, rewards, model.ends()
        )
        states = np.flatnonzero(model.start)
        bounds = np.array([0, len(states)], np.uint32)
        self.beginnings = _aliased(bounds, model.start[states], states, 0.0, False)


def _aliased(starts: Ints, chances: Floats, states: Ints, rewards: Any, ends: Any) -> Rows:
    rows = Rows(starts, np.zeros(len(states), SLOT))
    rows.slots["next_state"], rows.slots["reward"], rows.slots["terminated"] = states, rewards, ends
    if (widest := int(np.diff(starts).max())) > 1:
        link_aliases(rows, chances, np.empty(widest), np.empty(widest, np.int64))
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

    def reseed(self, seed: int) -> None:
        self._world.reseed(seed)

    # The parts are plain Python too. NumPy warns of the wrap-around that their generator relies on.
    @np.errstate(over="ignore")
    def reset(self) -> int:
        return self._world.reset()

    @np.errstate(over="ignore")
    def step(self, state: int, action: int) -> tuple[int, float, bool, bool]:
        next_state, reward, terminated, truncated = self._world.step(state, action)
        return next_state, float(reward), bool(terminated), truncated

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
