"""Sampling a `Simulator`: compiled while that gives Python's answers, and in Python otherwise."""

import functools
import reprlib
from typing import TYPE_CHECKING, Any

import numpy as np

from qlearn.errors import QlearnError
from qlearn.problems.comparison import Comparison
from qlearn.problems.generators import StepWatch
from qlearn.problems.labels import Label, plain
from qlearn.problems.packed_index import PackedIndex
from qlearn.problems.randomness import Randomness
from qlearn.problems.samplers import Sampler
from qlearn.problems.state_index import StateIndex
from qlearn.problems.steppers import Stepper, kept
from qlearn.usercode import restarts
from qlearn.usercode.adapter import Adapter, adapt
from qlearn.usercode.refusals import NotCompilableError

if TYPE_CHECKING:
    from qlearn.problems.simulator import Simulator

_SAMPLED_STEPS = 200


class SimulatorStepper(Stepper):
    def __init__(self, problem: "Simulator", seed: int) -> None:
        self._problem, self.randomness = problem, Randomness(seed)
        self._step, self._actions = problem.step, tuple(problem.actions)
        self._rng = self.randomness.rng
        problem.draws.watch(self, "_step")

    def reseed(self, seed: int) -> None:
        self.randomness.reseed(seed)

    def reset(self) -> Any:
        self.state = self._problem.draws.call(self._problem.reset, self._rng)
        return self.state

    def step(self, action: int) -> tuple[Any, float, bool, bool]:
        try:
            result = self._step(self.state, self._actions[action], self._rng)
        except Exception as error:
            error.add_note(f"In step({plain(self.state)!r}, {self._actions[action]!r}, rng).")
            raise
        try:
            self.state, reward, terminated = result
            if terminated:
                _require_flag(terminated)
            return self.state, float(reward + 0), bool(terminated), False
        except (TypeError, ValueError, OverflowError):
            raise _bad_result(result) from None

    def snapshot(self) -> list[int]:
        return self.randomness.snapshot()

    def restore(self, snapshot: list[int]) -> None:
        self.randomness.words[:] = snapshot


def _require_flag(terminated: Any) -> None:
    """Such a number is a reward in the wrong place."""
    if isinstance(terminated, float) and terminated != 1:
        raise ValueError


def _bad_result(result: Any) -> QlearnError:
    return QlearnError(
        f"step must return (next_state, reward, terminated), not {reprlib.repr(result)}."
    )


class PythonWorld:
    """It calls `step` itself, as a call through a stepper would slow a quick simulator down."""

    def __init__(self, problem: "Simulator", index: StateIndex, randomness: Randomness) -> None:
        self.problem, self.index, self.randomness = problem, index, randomness
        self._step, self._actions = problem.step, tuple(problem.actions)
        self._rows, self._rng = index.rows, randomness.rng
        self.current: Any = None
        problem.draws.watch(self, "_step")

    @classmethod
    def fresh(cls, problem: "Simulator", seed: int) -> "PythonWorld":
        index = StateIndex(None, len(problem.actions), max_states=problem.max_states)
        return cls(problem, index, Randomness(seed))

    def reseed(self, seed: int) -> None:
        self.randomness.reseed(seed)

    def reset(self) -> int:
        self.current = self.problem.draws.call(self.problem.reset, self._rng)
        return self._locate(self.current)

    def step(self, state: int, action: int) -> tuple[int, float, bool, bool]:
        try:
            result = self._step(self.current, self._actions[action], self._rng)
        except Exception as error:
            error.add_note(f"In step({self.index.label(state)!r}, {self._actions[action]!r}, rng).")
            raise
        try:
            self.current, reward, terminated = result
            reward = float(reward + 0)
            if terminated:
                _require_flag(terminated)
                return 0, reward, True, False
        except (TypeError, ValueError, OverflowError):
            raise _bad_result(result) from None
        try:
            return self._rows[self.current], reward, False, False
        except (KeyError, TypeError):
            return self._locate(self.current), reward, False, False

    def _locate(self, state: Any) -> int:
        if isinstance(state, dict) or state is None:
            raise QlearnError(
                f"A state must be a number, a tuple or an array, not {reprlib.repr(state)}."
            )
        label = tuple(state.tolist()) if type(state) is np.ndarray and state.ndim == 1 else state
        try:
            hash(label)
        except TypeError:
            label = self.problem.label_of(state)
        if label in self._rows:
            return self._rows[label]
        return self.index.add(label, self.problem.legal_in(state))

    def enter(self, state: int) -> bool:
        """Stand in a state known only by its label. False if it cannot be rebuilt from that."""
        self.current = self.problem.as_given(label := self.index.label(state))
        return self.problem.can_rebuild(label)

    def sample_walk(self) -> list[Any]:
        """A few steps, to compare. An error ends them: a real run will meet and report it."""
        chooser, seen, index = np.random.default_rng(0), list[Any](), self.index
        try:
            state = self.reset()
            for number in range(1, _SAMPLED_STEPS):
                legal = np.flatnonzero(index.legal[state])
                seen.append((plain(index.label(state)), legal.tolist()))
                state, reward, terminated, _ = self.step(state, legal[chooser.integers(len(legal))])
                seen.append((reward, terminated))
                if terminated or number % (self.problem.max_steps or _SAMPLED_STEPS) == 0:
                    state = self.reset()
        except Exception:
            return []
        return seen


def adapter_of(problem: "Simulator") -> Adapter | None:
    """None if it runs in Python. Raises NotCompilableError if that is against the user's wish."""
    if not problem.compile or restarts.was_restarted():
        return None
    adapter = adapt(problem.reset, problem.step, problem.legal, problem.actions)
    Comparison(problem, adapter).require_first_trial()
    return adapter


class SimulatorSampler(Sampler):
    index: PackedIndex

    def __init__(self, problem: "Simulator", seed: int) -> None:
        self._problem, self._randomness, adapter = problem, Randomness(seed), None
        try:
            adapter = adapter_of(problem)
        except NotCompilableError as reason:
            problem.explain_slowness(str(reason))
        self.index = PackedIndex(problem, adapter, self._randomness)
        self._python = PythonWorld(problem, self.index, self._randomness)

    @property
    def compiled(self) -> bool:
        return self.index.adapter is not None

    @property
    def world(self) -> Any:
        return self.index.world() if self.compiled else self._python

    def in_python(self) -> PythonWorld:
        if self.compiled:
            self.index.unpack()
        return self._python

    @functools.cached_property
    def _watch(self) -> StepWatch:
        return StepWatch(self._python, self._randomness.rng, self._problem.step)

    def steps_draw(self) -> bool:
        return self._watch.drew

    def comparison(self) -> Comparison | None:
        adapter = self.index.adapter
        return None if adapter is None else Comparison(self._problem, adapter, self.index.packed)

    def as_given(self, state: int) -> Label:
        if self.compiled:
            return self._problem.as_given(self.index.label(state))
        return kept(self._python.current)

    def snapshot(self) -> list[int]:
        return self._randomness.snapshot()

    def restore(self, snapshot: list[int], state: int | None) -> bool:
        self._randomness.words[:] = snapshot
        return self.compiled or state is None or self._python.enter(state)
