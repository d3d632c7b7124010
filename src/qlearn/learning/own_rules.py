"""An agent's own functions as engine parts: compiled where they can be, with Python behind them."""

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
from qlearn.errors import QlearnError, QlearnWarning
from qlearn.learning.agents import Agent
from qlearn.problems.simulation import Randomness
from qlearn.usercode import rules
from qlearn.usercode.arithmetic import NotCompilableError

_Callback = ctypes.CFUNCTYPE(*[ctypes.c_int64] * 6)


class OwnRule:
    """`fail` is told of an error, which cannot pass through compiled code."""

    role: str
    source: dict[str, str]

    def __init__(self, agent: Agent, actions: int, fail: Callable[[Exception], None]) -> None:
        self._function, self._parameters = getattr(agent, self.role), agent.parameters_of(self.role)
        self._scratch, self._fail = np.zeros(1 + 3 * actions), fail
        self._callback, self.compiled = _Callback(self._in_python), None
        try:
            self.compiled = rules.compile_rule(self._function, self.source, self._parameters)
        except NotCompilableError as reason:
            message = f"The agent's {self.role} runs in Python, which is slower, because {reason}."
            warnings.warn(message, QlearnWarning, stacklevel=2)
        self.function_part = own_rules.Function(
            0 if self.compiled is None else self.compiled.address,
            ctypes.cast(self._callback, ctypes.c_void_p).value or 0,
            self._scratch,
            rules.parameter_words(self._parameters),
        )

    def answer(self, arrays: Any, step: int) -> float:
        raise NotImplementedError

    def _in_python(
        self, count: int, scratch: int, parameters: int, step: int, generator: int
    ) -> int:
        try:
            self._scratch[0] = self.answer(
                self._scratch[1 : 1 + 3 * count].reshape(3, count).copy(), step
            )
        except Exception as error:
            self._scratch[0] = 0.0
            self._fail(error)
        return 0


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

    def __init__(
        self, agent: Agent, actions: int, fail: Callable[[Exception], None], seed: int
    ) -> None:
        super().__init__(agent, actions, fail)
        self.randomness = Randomness(seed, EXPLORER)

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
