"""Noticing that a user's code draws from `random` or `np.random`, which no seed of ours fixes."""

import functools
import random
import threading
import warnings
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from qlearn.errors import QlearnWarning

Result = TypeVar("Result")

_WATCHED_CALLS = 200
"""Reading the two generators takes longer than many a step, so only the first calls are watched."""


def global_states() -> dict[str, Any]:
    state: Any = np.random.get_state(legacy=False)  # noqa: NPY002
    words = [np.asarray(x).tolist() for x in state.pop("state").values()]
    return {"random": random.getstate(), "np.random": (words, state)}


class DrawWatch:
    """One for each problem. `generator` is what its code should draw from instead."""

    def __init__(self, generator: str) -> None:
        self._generator, self._calls_left, self._sightings = generator, _WATCHED_CALLS, 0

    def call(self, function: Callable[..., Result], *arguments: Any) -> Result:
        if self._calls_left <= 0:
            return function(*arguments)
        before, result = global_states(), function(*arguments)
        self._calls_left -= 1
        for module in [name for name, now in global_states().items() if now != before[name]][:1]:
            self._sightings += 1
            if self._sightings > 1 or threading.active_count() == 1:  # once may be another thread
                self._calls_left = 0
                warnings.warn(
                    f"This problem draws from {module}, which the whole process shares, so one "
                    f"seed may give different results. Draw from {self._generator} instead.",
                    QlearnWarning,
                    stacklevel=2,
                )
        return result

    def watch(self, owner: object, name: str) -> None:
        """Stand in for the owner's function of that name, and put it back when the watch ends."""
        if self._calls_left > 0:
            setattr(
                owner, name, functools.partial(self._call_for, owner, name, getattr(owner, name))
            )

    def _call_for(
        self, owner: object, name: str, function: Callable[..., Any], *arguments: Any
    ) -> Any:
        if self._calls_left <= 0:
            setattr(owner, name, function)
        return self.call(function, *arguments)
