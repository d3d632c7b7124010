"""An agent's own functions as engine parts: compiled where they can be, with Python behind them."""

import contextlib
import ctypes
import math
import operator
import reprlib
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from qlearn.engine import own_rules
from qlearn.engine.randomness import EXPLORER
from qlearn.engine.simulation import RAISED
from qlearn.errors import QlearnError, QlearnWarning
from qlearn.learning.agents import Agent
from qlearn.problems.comparison import agree
from qlearn.problems.randomness import Randomness
from qlearn.usercode import restarts, rules
from qlearn.usercode.compiling import distrust
from qlearn.usercode.refusals import NotCompilableError

_Callback = ctypes.CFUNCTYPE(*[ctypes.c_int64] * 6)


_LONGEST_GAP = 2**17


class OwnRule:
    """`fail` is told of an error, which cannot pass through compiled code.

    Calls are also repeated in Python, at growing gaps, to check the compiled function.
    """

    role: str
    source: rules.Role
    randomness: Randomness

    def __init__(
        self, agent: Agent, actions: int, fail: Callable[[BaseException], None], seed: int
    ) -> None:
        self._function, self._parameters = getattr(agent, self.role), agent.parameters_of(self.role)
        self._scratch, self._fail = np.zeros(1 + 3 * actions), fail
        self._words, self._gap = rules.parameter_words(self._parameters), 1
        self._callback, self.compiled = _Callback(self._in_python), None
        self.randomness = Randomness(seed, EXPLORER)
        try:
            if not restarts.was_restarted():
                self.compiled = rules.compile_rule(self._function, self.source, self._parameters)
        except NotCompilableError as reason:
            self._explain_slowness(str(reason))
        self.function_part = own_rules.Function(
            0 if self.compiled is None else self.compiled.address,
            ctypes.cast(self._callback, ctypes.c_void_p).value or 0,
            self._scratch,
            self._words,
        )

    def _explain_slowness(self, reason: str) -> None:
        message = f"The agent's {self.role} runs in Python, which is slower, because {reason}."
        warnings.warn(message, QlearnWarning, stacklevel=3)

    def answer(self, arrays: Any, step: int) -> float:
        raise NotImplementedError

    def _in_python(self, count: int, scratch: int, words: int, step: int, generator: int) -> int:
        try:
            arrays = self._scratch[1 : 1 + 3 * count].reshape(3, count).copy()
            compiled = self._answer_to_check(count, scratch, words, step, generator)
            with np.errstate(all="ignore") if compiled else contextlib.nullcontext():
                answer = self.answer(arrays, step)
            if compiled is None:
                self._scratch[0] = answer
            elif not agree(compiled, (answer, self.randomness.snapshot())):
                self._scratch[0] = answer
                self._distrust(f"compiled code gave {compiled[0]:g} where Python gives {answer:g}")
        except (Exception, restarts.RestartInPython) as error:
            self._scratch[0] = 0.0
            self._fail(error)
        return 0

    def _answer_to_check(self, *arguments: int) -> tuple[float, list[int]] | None:
        """If a check is due: the compiled answer, and the generator's state after it. That answer
        stays in the scratch, so that a check never changes a run, even by rounding."""
        if self.compiled is None or self._words[0] != 0 or self._gap == 0:
            return None
        self._words[0] = self._gap = min(4 * self._gap, _LONGEST_GAP)
        before = self.randomness.snapshot()
        raised = self.compiled.ctypes(*arguments) == RAISED
        after, self.randomness.words[:] = self.randomness.snapshot(), before
        return None if raised else (float(self._scratch[0]), after)

    def _distrust(self, reason: str) -> None:
        distrust(self.compiled, reason)
        self._words[0] = self._gap = 0  # every later call goes to Python
        self._explain_slowness(reason)
        if restarts.can_restart():
            raise restarts.RestartInPython


class Target(OwnRule):
    role, source = "target", rules.TARGET

    def answer(self, arrays: Any, step: int) -> float:
        result = self._function(*arrays, **self._parameters)
        if not (isinstance(result, int | float | np.number) and math.isfinite(result)):
            raise QlearnError(
                f"target must return a finite number, and gave {reprlib.repr(result)} for the "
                f"values {reprlib.repr(arrays[1].tolist())}."
            )
        return float(result)

    def part(self) -> own_rules.OwnTarget:
        return own_rules.OwnTarget(self.function_part, rules.reads_argument(self._function, 2))


class Exploration(OwnRule):
    role, source = "explore", rules.EXPLORATION

    def answer(self, arrays: Any, step: int) -> float:
        values, visits = arrays[0], arrays[1].view(np.int64)
        result = self._function(values, visits, step, self.randomness.rng, **self._parameters)
        if not (isinstance(result, int | np.integer) and 0 <= result < len(values)):
            raise QlearnError(
                f"explore must return a place among the {len(values)} legal actions, not "
                f"{reprlib.repr(result)}."
            )
        return operator.index(result)

    def part(self, store: Any, clock: Any) -> own_rules.OwnChooser:
        words = self.randomness.words
        return own_rules.OwnChooser(
            self.function_part, store, clock, self.randomness.address, words, words.copy(), 0
        )
