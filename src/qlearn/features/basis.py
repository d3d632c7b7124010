"""Features fitted to a problem: which weight is which, and what encoding a state involves."""

import bisect
import functools
import itertools
from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any

import numpy as np

from qlearn import checks
from qlearn.engine.arrays import Bools, Floats
from qlearn.engine.rows import FeatureRows
from qlearn.errors import QlearnError
from qlearn.features.kinds import (
    MAX_WEIGHTS,
    BuiltIn,
    FeatureSet,
    Joined,
    Kind,
    kinds_in,
    require_features,
)
from qlearn.features.own import Computed, Features, OneHot
from qlearn.features.space import Space, space_of
from qlearn.problems.freezing import frozen
from qlearn.problems.labels import Labels
from qlearn.problems.mdp import MDP
from qlearn.problems.problem import Problem
from qlearn.views import text

if TYPE_CHECKING:
    from qlearn.features.sheet import Sheet

MAX_ACTIVE = 2**20
MOST_DOUBLES = 2**24
"""More weights than this are kept in single precision."""

NO_SPACE = Space((), (), ())


@dataclass(frozen=True, eq=False)
class Basis:
    """A feature of the state has a weight for each action, side by side. A feature of the pair,
    or of the afterstate, has one."""

    features: FeatureSet
    space: Space
    actions: Labels
    afterstates: bool = False
    problem: Problem | None = None
    """The source of legal actions and afterstates."""
    legal: Callable[[Any, Any], bool] | None = None
    """In place of a problem."""
    masked: bool = False
    """Whether the legal actions come with each state, as a mask."""
    inherited: tuple[int, ...] = ()
    """The kinds whose function is the problem's own, and so changes with the problem."""

    def __post_init__(self) -> None:
        if self.afterstates and any(map(_takes_action, self.kinds)):
            raise QlearnError(
                "Moves that lead to one afterstate share its value, so with afterstates a feature "
                "function takes the afterstate alone, and no action."
            )
        if self.size > MAX_WEIGHTS or self.built_in_width > MAX_ACTIVE:
            raise QlearnError(
                f"{self.features!r} would need {self.size:,} weights, with {self.width:,} active "
                f"at once. The limits are {MAX_WEIGHTS:,} and {MAX_ACTIVE:,}."
            )

    @classmethod
    def on(
        cls,
        problem: Problem,
        features: FeatureSet,
        afterstates: bool = False,
        space: Space | None = None,
    ) -> "Basis":
        if afterstates:
            require_afterstates(problem)
        features = require_features(features)
        kinds = features.members()
        if space is None and (numeric := [x for x in kinds if isinstance(x, BuiltIn)]):
            space = space_of(problem, afterstates, any(x.wants_bounds for x in numeric))
        inherited = inherited_from(problem, features)
        if OneHot() in kinds:
            if problem.states is None or afterstates:
                raise QlearnError("Here OneHot needs its states: give them as ql.OneHot(states).")
            features = with_states(features, problem.states)
        masked = problem.uses_masks()
        return cls(
            features,
            space or NO_SPACE,
            problem.actions,
            afterstates,
            problem,
            None,
            masked,
            inherited,
        )

    @functools.cached_property
    def kinds(self) -> tuple[Kind, ...]:
        return self.features.members()

    def copies(self, kind: Kind) -> int:
        return 1 if self.afterstates or _takes_action(kind) else len(self.actions)

    @functools.cached_property
    def firsts(self) -> list[int]:
        """Where each kind's weights begin, and last how many there are."""
        sizes = (kind.size(self.space) * self.copies(kind) for kind in self.kinds)
        return list(itertools.accumulate(sizes, initial=0))

    @property
    def size(self) -> int:
        return self.firsts[-1]

    @functools.cached_property
    def width(self) -> int:
        return sum(kind.width(self.space) for kind in self.kinds)

    @property
    def built_in_width(self) -> int:
        return sum(kind.width(self.space) for kind in self.kinds if isinstance(kind, BuiltIn))

    @property
    def binary(self) -> bool:
        return all(isinstance(kind, BuiltIn) and kind.binary for kind in self.kinds)

    @property
    def per_action(self) -> bool:
        return self.afterstates or any(map(_takes_action, self.kinds))

    @property
    def restricts(self) -> bool:
        return self.legal is not None or (self.problem is not None and self.problem.restricts)

    @property
    def has_code(self) -> bool:
        """Whether a state's features or legal actions come from functions."""
        own = any(isinstance(kind, Features) for kind in self.kinds)
        return own or self.afterstates or (self.restricts and not self.has_model)

    def frozen(self) -> "Basis":
        """For a result: later edits to what its functions refer to do not reach it."""
        return frozen(self, self.problem).value if self.has_code else self

    @property
    def has_model(self) -> bool:
        return self.problem is not None and isinstance(self.problem.rules, MDP)

    @property
    def dtype(self) -> type:
        return np.float32 if self.size > MOST_DOUBLES else np.float64

    def legal_in(self, state: Any) -> Bools | None:
        if self.legal is not None:
            return np.array([bool(self.legal(state, action)) for action in self.actions])
        return None if self.problem is None else self.problem.legal_in(state)

    def name(self, cell: int) -> str:
        number = bisect.bisect_right(self.firsts, cell) - 1
        kind = self.kinds[number]
        feature, action = divmod(cell - self.firsts[number], self.copies(kind))
        name = kind.name(self.space, feature)
        twin = any(type(x) is type(kind) for x in self.kinds[:number]) and isinstance(kind, BuiltIn)
        name += f" ({number + 1})" * (twin or (name == "constant" and number > 0))
        return name if self.copies(kind) == 1 else f"{name} → {self.actions[action]}"

    def names(self) -> list[str]:
        checks.fits_in_memory(f"The names of {self.size:,} weights", 1000 * self.size)
        return [self.name(cell) for cell in range(self.size)]

    def describe(self) -> str:
        of = " of afterstates" * self.afterstates
        return f"{self.features!r}{of}: {text.count(self.size, 'weight')}"

    def constant_weights(self, value: float) -> Floats:
        """Weights that give every pair this value, where the features allow."""
        weights: Floats = np.zeros(self.size, self.dtype)
        if value == 0:
            return weights
        for kind, first, last in zip(self.kinds, self.firsts, self.firsts[1:], strict=False):
            if isinstance(kind, OneHot) or (isinstance(kind, BuiltIn) and kind.binary):
                weights[first:last] = value / kind.width(self.space)
                return weights
            if isinstance(kind, BuiltIn):
                weights[first : first + self.copies(kind)] = value
                return weights
        return weights + value

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def sheet(self, slots: int) -> "Sheet":
        from qlearn.features.sheet import Sheet

        return Sheet(self, slots)

    @functools.cached_property
    def model_rows(self) -> FeatureRows:
        """Every state of a model, in its own order."""
        from qlearn.features.bulk import rows_of_states

        assert self.problem is not None
        model = self.problem.rules
        assert isinstance(model, MDP)
        return rows_of_states(self, model.states, model.terminal)


def _takes_action(kind: Kind) -> bool:
    return isinstance(kind, Computed) and kind.takes_action


def inherited_from(problem: Problem, features: FeatureSet) -> tuple[int, ...]:
    own = kinds_in(problem.features)
    return tuple(
        n for n, kind in enumerate(features.members()) if isinstance(kind, Features) and kind in own
    )


def with_states(features: FeatureSet, states: Labels) -> FeatureSet:
    """With these states in place of a bare `OneHot()`."""
    return Joined(tuple(OneHot(states) if x == OneHot() else x for x in features.members()))


def require_afterstates(problem: Problem) -> None:
    if problem.after is None:
        raise QlearnError(
            f"{problem.name} does not state its actions' immediate effects, so it has no "
            "afterstates. Give it after=function(state, action) -> (afterstate, reward), or set "
            "problem.after to that."
        )
