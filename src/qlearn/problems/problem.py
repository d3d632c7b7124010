"""What all problems have in common."""

import abc
import copy
from typing import TYPE_CHECKING, Any, Self

from qlearn import checks
from qlearn.engine.arrays import Bools
from qlearn.engine.table import MAX_ACTIONS
from qlearn.errors import QlearnError
from qlearn.problems.labels import Label, Labels
from qlearn.views import text

if TYPE_CHECKING:
    import gymnasium

    from qlearn.problems.samplers import Sampler
    from qlearn.views.grid import Layout

DEFAULT_GAMMA = 0.99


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

    def __init__(self, name: str, actions: Labels, gamma: float, max_steps: int | None) -> None:
        checks.whole("The number of actions", len(actions), 1, MAX_ACTIONS)
        self.name = name
        self.actions = actions
        self.gamma = checks.number("gamma", gamma, 0, 1)
        self.max_steps = checks.optional_whole("max_steps", max_steps)

    @abc.abstractmethod
    def sampler(self, seed: int) -> "Sampler":
        """A fresh source of episodes."""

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
    if not isinstance(given, Problem):
        raise QlearnError(
            f"Expected a problem, not {type(given).__name__}. Make one with ql.load(…), "
            "ql.MDP.from_arrays, ql.MDP.from_function or ql.Simulator."
        )
    return given
