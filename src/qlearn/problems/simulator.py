"""A problem that can only be sampled, from the user's plain functions."""

import hashlib
import warnings
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from qlearn import checks
from qlearn.engine.arrays import Bools
from qlearn.errors import QlearnError, QlearnWarning
from qlearn.problems.labels import Label, Labels
from qlearn.problems.problem import Problem
from qlearn.problems.samplers import MAX_MET_STATES, Sampler


class Simulator(Problem):
    """`reset(rng) -> state` and `step(state, action, rng) -> (next_state, reward, terminated)`.

    `actions` is a count or a sequence, and `legal(state, action)` says which are allowed. `rng` is
    a `numpy.random.Generator`. The functions are compiled where Numba can, unless `compile=False`;
    they compute the same either way.
    """

    def __init__(
        self,
        reset: Callable[[np.random.Generator], Any],
        step: Callable[[Any, Any, np.random.Generator], tuple[Any, float, bool]],
        actions: int | Iterable[Label],
        *,
        gamma: float,
        max_steps: int | None = None,
        legal: Callable[[Any, Any], bool] | None = None,
        max_states: int = MAX_MET_STATES,
        compile: bool = True,
    ) -> None:
        super().__init__("Simulator", Labels.of(actions, "action"), gamma, max_steps)
        for name, function in (("reset", reset), ("step", step), ("legal", legal or step)):
            if not callable(function):
                raise QlearnError(f"{name} must be a function, not {function!r}.")
        self.reset, self.step, self.legal = reset, step, legal
        self.max_states = checks.whole("max_states", max_states, 1, 2**30)
        self.compile = checks.flag("compile", compile)
        self._explained: set[str] = set()

    def legal_in(self, state: Label) -> Bools | None:
        if self.legal is None:
            return None
        return np.array([bool(self.legal(state, action)) for action in self.actions])

    def sampler(self, seed: int) -> Sampler:
        from qlearn.problems.simulation import SimulatorSampler

        return SimulatorSampler(self, seed)

    def explain_slowness(self, reason: str) -> None:
        if reason not in self._explained:
            self._explained.add(reason)
            message = f"{self.name} runs in Python, which is slower, because {reason}."
            warnings.warn(message, QlearnWarning, stacklevel=6)

    def fingerprint(self) -> str:
        """Includes what the functions do in a few fixed steps, which edits to them will change."""
        from qlearn.problems.simulation import PythonWorld

        steps, again = (PythonWorld.fresh(self, 0).sample_walk() for _ in range(2))
        repeatable = steps if steps == again else None  # not if it has randomness of its own
        digest = hashlib.sha256(repr(repeatable).encode()).hexdigest()
        return repr((self.actions, self.gamma, self.max_steps, digest))
