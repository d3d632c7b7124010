"""What all problems have in common."""

import abc
import copy
import reprlib
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from qlearn import checks
from qlearn.engine.arrays import Bools
from qlearn.engine.table import MAX_ACTIONS
from qlearn.errors import QlearnError
from qlearn.problems.labels import Label, Labels, plain
from qlearn.views import text

if TYPE_CHECKING:
    import gymnasium

    from qlearn.features.kinds import FeatureSet
    from qlearn.problems.samplers import Sampler
    from qlearn.problems.steppers import Stepper
    from qlearn.views.grid import Layout

DEFAULT_GAMMA = 0.99

Bounds = tuple[tuple[float, float], ...]


class Problem(abc.ABC):
    """A decision problem. It owns the discount `gamma`; `max_steps` only cuts episodes short.

    `states` and `actions` give the order of arrays. `states` is None where they cannot be listed.
    """

    states: Labels | None = None
    layout: "Layout | None" = None
    state_columns: tuple[str, ...] | None = None
    """Names for the parts of a state, in exported tables."""
    costly_steps = False
    """Whether a step takes so long that, by default, learning should replay it."""

    after: Callable[[Any, Any], tuple[Any, float]] | None = None
    """(state, action) → (afterstate, the part of the reward that is known by then)."""
    features: "FeatureSet | None" = None
    """Used by agents that name none. They are of afterstates if there is an `after`."""
    bounds: Bounds | None = None
    """(low, high) for each number in a state, where known."""
    draw: Callable[[Any], str] | None = None
    """A state as text, for `play`."""
    real_valued = False
    """Whether states are known never to recur, so that a table cannot serve."""
    takes_turns = False
    """Whether two players take turns, each gaining what the other loses."""

    def __init__(self, name: str, actions: Labels, gamma: float, max_steps: int | None) -> None:
        checks.whole("The number of actions", len(actions), 1, MAX_ACTIONS)
        self.name = name
        self.actions = actions
        self.gamma = checks.number("gamma", gamma, 0, 1)
        self.max_steps = checks.optional_whole("max_steps", max_steps)

    @abc.abstractmethod
    def sampler(self, seed: int) -> "Sampler":
        """A fresh source of episodes."""

    @abc.abstractmethod
    def stepper(self, seed: int) -> "Stepper":
        """A fresh source of episodes, in the user's own states."""

    @property
    def rules(self) -> "Problem":
        """The problem that says what each move does: itself, unless two players take turns."""
        return self

    @property
    def restricts(self) -> bool:
        """Whether `legal_in` may rule an action out."""
        return False

    def uses_masks(self) -> bool:
        """Whether the legal actions only come with each step, as a mask."""
        return False

    def label_of(self, state: Any) -> Label:
        """The label of a state that cannot be hashed, such as an array or a dict."""
        return plain(state, keys=True)

    def as_given(self, state: Label) -> Any:
        """A state's label in the form that the user's functions take, such as an array."""
        return state

    def legal_in(self, state: Label) -> Bools | None:
        """Which actions are legal in a state; None if all are, or if only stepping can tell."""
        return None

    def fingerprint(self) -> str:
        """Differs between problems as far as that can be seen, so that runs are not mixed up."""
        return repr((self.name, self.actions, self.states, self.gamma, self.max_steps))

    def replace(
        self, *, gamma: float | None = None, max_steps: int | None = None, name: str | None = None
    ) -> Self:
        """The same problem with another discount, time limit or name."""
        changed = copy.copy(self)
        gamma = self.gamma if gamma is None else gamma
        max_steps = self.max_steps if max_steps is None else max_steps
        Problem.__init__(changed, name or self.name, self.actions, gamma, max_steps)
        return changed

    def to_gymnasium(self) -> "gymnasium.Env[Any, Any]":
        """This problem as a `gymnasium.Env`, for other libraries."""
        from qlearn.problems.gym_export import ProblemEnv

        return ProblemEnv(self)

    def __repr__(self) -> str:
        parts = [] if self.states is None else [text.count(len(self.states), "state")]
        parts += [text.count(len(self.actions), "action"), f"gamma {self.gamma:.12g}"]
        if self.max_steps is not None:
            parts.append(f"at most {text.count(self.max_steps, 'step')}")
        return f"{text.label(self.name)} ({', '.join(parts)})"


def require_problem(given: object) -> Problem:
    if hasattr(given, "problem_of"):
        raise QlearnError(
            "This is a game for several players, which train and sweep take. For one player's "
            "problem, use game.against([rival])."
        )
    if not isinstance(given, Problem):
        raise QlearnError(
            f"Expected a problem, not {type(given).__name__}. Make one with ql.load(…), "
            "ql.MDP.from_arrays, ql.MDP.from_function or ql.Simulator."
        )
    return given


def optional_function(name: str, given: Any) -> Any:
    if given is not None and not callable(given):
        raise QlearnError(f"{name} must be a function, not {given!r}.")
    return given


def checked_bounds(given: Any) -> Bounds | None:
    if given is None:
        return None
    try:
        pairs = np.array(given, float, ndmin=2)
    except (TypeError, ValueError):
        pairs = np.zeros(0)
    if pairs.shape[1:] != (2,) or not (pairs[:, 0] < pairs[:, 1]).all():
        raise QlearnError(
            "bounds must be a pair (low, high) for each number in a state, with low below high, "
            f"not {reprlib.repr(given)}."
        )
    return tuple(map(tuple, pairs.tolist()))
