"""Checking a compiled simulator against its Python, which should find nothing: only what is known
to mean the same is compiled.

Each step starts from the same state and random numbers in both, so rounding cannot build up. The
checks have a generator of their own, and never change a run.
"""

import functools
import math
import reprlib
import weakref
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from qlearn.engine.arrays import Ints
from qlearn.engine.simulation import LEGAL, NO, RAISED, RESET, STEP, YES
from qlearn.problems.labels import flattened
from qlearn.problems.randomness import Randomness
from qlearn.problems.steppers import Choose, at_random
from qlearn.usercode.adapter import Adapter
from qlearn.usercode.compiling import distrust
from qlearn.usercode.pipeline import failed_line
from qlearn.usercode.refusals import NotCompilableError
from qlearn.usercode.restarts import RestartInPython

if TYPE_CHECKING:
    from qlearn.problems.simulator import Simulator

_ROUNDING = 1e-9
_FIRST_GAP, _LONGEST_GAP = 2**8, 2**20
_STEPS_PER_CHECK, _FEWEST_CHECKS, _MOST_CHECKS = 2**17, 16, 1000
"""Along final policies. A compared step costs as much as some 2,000 compiled ones."""

_steps_taken: weakref.WeakKeyDictionary[Any, int] = weakref.WeakKeyDictionary()
"""By each compiled form that passed its first trial, over all runs."""
_followed_at: weakref.WeakKeyDictionary[Any, int] = weakref.WeakKeyDictionary()
"""That count, when a policy was last followed."""


def agree(one: Any, other: Any) -> bool:
    """Whether two nests of numbers are equal, but for the rounding of floats."""
    ones, others = flattened(one), flattened(other)
    return ones == others or (len(ones) == len(others) and all(map(_is_close, ones, others)))


def _is_close(a: Any, b: Any) -> bool:
    if not (isinstance(a, float) or isinstance(b, float)):
        return bool(a == b)
    both_nan = a != a and b != b
    return both_nan or math.isclose(a, b, rel_tol=_ROUNDING, abs_tol=_ROUNDING)


class Comparison:
    """`states()` gives packed states that the run has met."""

    trial_steps, walks, walk_steps = 200, 4, 4

    def __init__(
        self, problem: "Simulator", adapter: Adapter, states: Callable[[], Ints] | None = None
    ) -> None:
        self.problem, self.adapter, self._states = problem, adapter, states
        self.compiled: Any = adapter

    @functools.cached_property
    def _randomness(self) -> Randomness:
        return Randomness(_steps_taken.get(self.compiled, 0))

    def require_first_trial(self) -> None:
        """Raises NotCompilableError."""
        if self.compiled not in _steps_taken:
            self._walk(None, at_random(self._randomness.rng), self.trial_steps)
            _steps_taken[self.compiled] = 0

    def note_steps(self, steps: int) -> None:
        """After compiled steps: now and then, compare a few from states that were met."""
        before = _steps_taken[self.compiled]
        _steps_taken[self.compiled] = after = before + steps
        gap = min(max(1 << before.bit_length(), _FIRST_GAP), _LONGEST_GAP)
        if self._states is not None and after // gap > before // gap:
            rng, states = self._randomness.rng, self._states()
            for row in states[rng.integers(len(states), size=self.walks)] if len(states) else ():
                self._follow(at_random(rng), self.walk_steps, row)

    def follow_policy(self, choose: Choose) -> None:
        """From the start: as a trial the first time, and then in proportion to the steps taken."""
        taken, steps = _steps_taken[self.compiled], self.trial_steps
        if (earlier := _followed_at.get(self.compiled)) is not None:
            steps = min((taken - earlier) // _STEPS_PER_CHECK, _MOST_CHECKS)
        if earlier is None or steps >= _FEWEST_CHECKS:
            _followed_at[self.compiled] = taken
            self._follow(choose, steps, None)

    def _follow(self, choose: Choose, steps: int, row: Ints | None) -> None:
        try:
            self._walk(row, choose, steps)
        except NotCompilableError as reason:
            self._restart(str(reason))

    def give_up(self) -> NoReturn:
        """After compiled code raised."""
        line = failed_line()
        self._restart(
            f"compiled code cannot go on exactly (an error or an overflow, say) at {line}"
            if line
            else "a state has no legal action, or a state or a feature changes its form"
        )

    def _restart(self, reason: str) -> NoReturn:
        self.problem.explain_slowness(reason)
        raise RestartInPython

    def _walk(self, row: Ints | None, choose: Choose, steps: int) -> None:
        """It ends where compiled code raises, as a run would then go over to Python."""
        length = 0
        with np.errstate(all="ignore"):
            for _ in range(steps):
                if row is None or length == self.problem.max_steps:
                    result, row = self._move(RESET, None, 0)
                    length = 0
                else:
                    if (legal := self.legal_actions(row)) is None:
                        break
                    result, row = self._move(STEP, row, choose(self.state_in(row), legal))
                    length += 1
                if result == RAISED:
                    break
        failed_line()

    def state_in(self, row: Ints) -> Any:
        return self.problem.as_given(self.adapter.shape.labels(row[None])[0])

    def legal_actions(self, row: Ints) -> Any:
        """A flag for each action, or None if compiled code cannot go on from this state."""
        problem, call = self.problem, self.adapter.compiled.ctypes
        if problem.legal is None:
            return np.ones(len(problem.actions), bool)
        results = [call(LEGAL, n, row.ctypes.data, 0, 0, 0) for n in range(len(problem.actions))]
        if RAISED in results or YES not in results:
            return None
        legal = np.equal(results, YES)
        self.require_same("legal", row, legal, lambda: problem.legal_in(self.state_in(row)))
        return legal

    def _move(self, request: int, row: Ints | None, action: int) -> tuple[int, Ints | None]:
        problem, shape, randomness = self.problem, self.adapter.shape, self._randomness
        new, reward = np.zeros(len(shape.kinds()), np.int64), np.zeros(1)
        before = randomness.snapshot()
        addresses = ((new if row is None else row).ctypes.data, new.ctypes.data, reward.ctypes.data)
        result = self.adapter.compiled.ctypes(request, action, *addresses, randomness.address)
        if result == RAISED:
            return result, None
        state = shape.labels(new[None])[0] if result == NO else ()
        compiled, randomness.words[:] = (state, reward[0], randomness.snapshot()), before

        def in_python() -> Any:
            if row is None:
                return problem.reset(randomness.rng), 0, randomness.snapshot()
            given = self.state_in(row), problem.actions[action], randomness.rng
            state, reward, terminated = problem.step(*given)
            return () if terminated else state, reward, randomness.snapshot()

        self.require_same("reset" if row is None else "step", row, compiled, in_python)
        return result, new if result == NO else None

    def require_same(self, name: str, row: Ints | None, compiled: Any, python: Any) -> None:
        try:
            if agree(compiled, python()):
                return
            difference = "gave other numbers when compiled"
        except Exception as error:
            difference = f"raised {type(error).__name__} in Python alone"
        where = "" if row is None else f", in state {reprlib.repr(self.state_in(row))}"
        distrust(self.compiled, reason := f"{name} {difference}{where}")
        raise NotCompilableError(reason)
