"""A problem that can only be sampled, from the user's plain functions."""

import functools
import hashlib
import inspect
import warnings
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from qlearn import checks
from qlearn.engine.arrays import Bools
from qlearn.errors import QlearnError, QlearnWarning
from qlearn.problems.global_draws import DrawWatch
from qlearn.problems.labels import Label, Labels
from qlearn.problems.problem import Problem, checked_bounds, optional_function
from qlearn.problems.samplers import Sampler
from qlearn.problems.shapes import shaped_like
from qlearn.problems.state_index import MAX_MET_STATES

if TYPE_CHECKING:
    from qlearn.features.kinds import FeatureSet
    from qlearn.problems.steppers import Stepper


def _require_function(name: str, function: Any, *parameters: str) -> None:
    if not callable(function):
        raise QlearnError(f"{name} must be a function, not {function!r}.")
    try:
        inspect.signature(function, follow_wrapped=False).bind(*parameters)
    except TypeError as error:
        raise QlearnError(
            f"{name} is called as {name}({', '.join(parameters)}): {error}."
        ) from None
    except ValueError:
        pass  # a built-in function need not have a signature


class Simulator(Problem):
    """`reset(rng) -> state` and `step(state, action, rng) -> (next_state, reward, terminated)`.

    `actions` is a count or a sequence, and `legal(state, action)` says which are allowed. `rng` is
    a `numpy.random.Generator`. The functions are compiled where Numba can, unless `compile=False`;
    they compute the same either way.

    after: (state, action) → (afterstate, reward known by then), for learning afterstates.
    bounds: (low, high) for each number in a state that is real-valued.
    features: for agents that name none; they are of afterstates if there is an `after`.
    names: of the numbers in a state.
    draw: a state as text, for `play`.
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
        after: Callable[[Any, Any], tuple[Any, float]] | None = None,
        bounds: Iterable[tuple[float, float]] | None = None,
        features: "FeatureSet | None" = None,
        names: Iterable[str] | None = None,
        draw: Callable[[Any], str] | None = None,
        max_states: int = MAX_MET_STATES,
        compile: bool = True,
    ) -> None:
        super().__init__("Simulator", Labels.of(actions, "action"), gamma, max_steps)
        _require_function("reset", reset, "rng")
        _require_function("step", step, "state", "action", "rng")
        if legal is not None:
            _require_function("legal", legal, "state", "action")
        self.reset, self.step, self.legal = reset, step, legal
        self.after, self.draw = optional_function("after", after), optional_function("draw", draw)
        self.bounds, self.features = checked_bounds(bounds), features
        self.real_valued = bounds is not None
        if isinstance(names, int | float):
            raise QlearnError(f"names must be a list with a name for each number, not {names!r}.")
        self.state_columns = None if names is None else tuple(map(str, Labels.of(names, "name")))
        self.max_states = checks.whole("max_states", max_states, 1, 2**30)
        self.compile = checks.flag("compile", compile)
        self._explained: set[str] = set()
        self._draws = DrawWatch("rng")

    @property
    def draws(self) -> DrawWatch:
        return self._draws

    def stepper(self, seed: int) -> "Stepper":
        from qlearn.problems.simulation import SimulatorStepper

        return SimulatorStepper(self, seed)

    @property
    def restricts(self) -> bool:
        return self.legal is not None

    def as_given(self, state: Label) -> Any:
        return shaped_like(self.example, state)

    def can_rebuild(self, state: Label) -> bool:
        """Whether `as_given` brings back the state that this is the label of."""
        rebuilt = int, float, tuple, list, np.ndarray, np.generic
        return type(state) is type(self.example) or isinstance(self.example, rebuilt)

    @functools.cached_property
    def example(self) -> Any:
        """A state, to show what form they have."""
        return self.reset(np.random.default_rng(0))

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
