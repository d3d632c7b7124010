"""Stepping a problem from Python in the user's own states, with no table of those met."""

import abc
import collections
import functools
import itertools
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from qlearn.engine.arrays import Bools
from qlearn.errors import QlearnError
from qlearn.problems.labels import PLAIN_PARTS

if TYPE_CHECKING:
    from qlearn.problems.problem import Problem
    from qlearn.problems.samplers import TableSampler


_UNCHANGING = PLAIN_PARTS | {np.int64, np.float64}
_CONTAINERS = np.ndarray, list, tuple, dict


class Stepper(abc.ABC):
    state: Any = None
    mask: Bools | None = None
    """The legal actions in `state`, where only stepping can tell."""

    @abc.abstractmethod
    def reseed(self, seed: int) -> None: ...

    @abc.abstractmethod
    def reset(self) -> Any: ...

    @abc.abstractmethod
    def step(self, action: int) -> tuple[Any, float, bool, bool]:
        """The next state, the reward, and whether the episode terminated or was truncated."""

    @abc.abstractmethod
    def snapshot(self) -> Any:
        """The state of its randomness, as JSON."""

    @abc.abstractmethod
    def restore(self, snapshot: Any) -> None: ...


class ModelStepper(Stepper):
    def __init__(self, sampler: "TableSampler") -> None:
        self._sampler, self._world, self._row = sampler, sampler.in_python(), 0

    def reseed(self, seed: int) -> None:
        self._world.reseed(seed)

    def reset(self) -> Any:
        self._row = self._world.reset()
        self.state = self._sampler.index.label(self._row)
        return self.state

    def step(self, action: int) -> tuple[Any, float, bool, bool]:
        self._row, *outcome = self._world.step(self._row, action)
        self.state = self._sampler.index.label(self._row)
        return self.state, *outcome

    def snapshot(self) -> int:
        return self._sampler.snapshot()

    def restore(self, snapshot: int) -> None:
        self._sampler.restore(snapshot, None)


class Step(NamedTuple):
    episode: int
    state: Any
    legal: Bools
    action: int
    reward: float
    next_state: Any
    terminated: bool
    truncated: bool


Choose = Callable[[Any, Bools], int]
"""From a state and its legal actions to an action's number."""


def kept(state: Any) -> Any:
    """Safe from a function that changes its arrays in place."""
    if type(state) is tuple and _UNCHANGING.issuperset(map(type, state)):
        return state
    if isinstance(state, (np.ndarray, list)):
        return state.copy()
    if type(state) in (dict, collections.OrderedDict):
        return type(state)((key, kept(part)) for key, part in state.items())
    if isinstance(state, tuple) and any(isinstance(x, _CONTAINERS) for x in state):
        return getattr(state, "_make", tuple)(map(kept, state))
    return state


def at_random(rng: np.random.Generator) -> Choose:
    def choose(state: Any, legal: Bools) -> int:
        options = legal.nonzero()[0]
        return int(options[int(rng.random() * len(options))])

    return choose


@functools.cache
def _all_legal(actions: int) -> Bools:
    return np.broadcast_to(True, actions)


def legal_now(problem: "Problem", stepper: Stepper) -> Bools:
    legal = problem.legal_in(stepper.state) if stepper.mask is None else stepper.mask
    if legal is None:
        return _all_legal(len(problem.actions))
    if not legal.any():
        raise no_legal_action(stepper.state)
    return legal


def walk(problem: "Problem", choose: Choose, seed: int) -> Iterator[Step]:
    """Episode after episode, without end."""
    stepper = problem.stepper(seed)
    for episode in itertools.count():
        state = kept(stepper.reset())
        for length in itertools.count(1):
            legal = legal_now(problem, stepper)
            action = choose(state, legal)
            following, reward, terminated, truncated = stepper.step(action)
            following = kept(following)
            truncated = not terminated and (truncated or length == problem.max_steps)
            yield Step(episode, state, legal, action, reward, following, terminated, truncated)
            if terminated or truncated:
                break
            state = following


def no_legal_action(state: Any) -> QlearnError:
    return QlearnError(f"State {state!r} has no legal action, yet the episode goes on.")
