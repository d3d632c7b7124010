"""Features that Python code computes: the user's own, and one for each state."""

import inspect
import numbers
import reprlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from qlearn import checks
from qlearn.checks import set_fields
from qlearn.engine.arrays import Floats, Ints
from qlearn.errors import QlearnError, UnknownStateError
from qlearn.features.kinds import MAX_WEIGHTS, Kind
from qlearn.features.space import Space
from qlearn.problems.labels import MISSING, Labels, plain


def _takes_action(function: Callable[..., Any]) -> bool:
    signature = inspect.signature(function)
    given = [x for x in signature.parameters.values() if x.kind is not x.VAR_KEYWORD]
    required = [x for x in given if x.default is x.empty]
    if len(required) not in (1, 2):
        raise QlearnError(f"A feature function takes (state, action) or (state), not {signature}.")
    optional = len(given) > 1 and (given[1].default is None or given[1].name in ("a", "action"))
    return len(required) == 2 or optional or required[0].kind is required[0].VAR_POSITIONAL


class Computed(Kind):
    takes_action = False

    def entries(self, *arguments: Any) -> tuple[Ints, Floats]:
        """The active features' numbers, and their amounts."""
        raise NotImplementedError


@dataclass(frozen=True, repr=False)
class Features(Computed):
    """Your own features. `names` is a list, or a count.

    `function(state, action)` has one weight for each feature. `function(state)` has one for each
    feature and action or, with afterstates, is given the afterstate. It returns every feature's
    amount; or only the active ones, as a dict by name or as (numbers, amounts). `active` is the
    most that it returns at once, which saves memory in a replay buffer.
    """

    function: Callable[..., Any]
    names: int | Sequence[str]
    _: KW_ONLY
    active: int | None = None

    def __post_init__(self) -> None:
        if not callable(self.function):
            raise QlearnError(f"Features takes a function and then names, not {self.function!r}.")
        labels = Labels.of(self.names, "feature")
        checks.whole("The number of features", len(labels), 1, MAX_WEIGHTS)
        active = checks.optional_whole("active", self.active)
        names = len(labels) if isinstance(self.names, numbers.Real) else tuple(labels)
        set_fields(self, names=names, active=active, _labels=labels)
        set_fields(self, takes_action=_takes_action(self.function))

    @property
    def labels(self) -> Labels:
        labels: Labels = vars(self)["_labels"]
        return labels

    def size(self, space: Space) -> int:
        return len(self.labels)

    def width(self, space: Space) -> int:
        return min(self.active or MAX_WEIGHTS, len(self.labels))

    def name(self, space: Space, feature: int) -> str:
        return f"feature {feature}" if isinstance(self.names, int) else str(self.labels[feature])

    def entries(self, *arguments: Any) -> tuple[Ints, Floats]:
        result, size = self.function(*arguments), len(self.labels)
        features: Any = None
        amounts = result
        if isinstance(result, Mapping):
            features, amounts = list(map(self.labels.index, result)), list(result.values())
        elif isinstance(result, tuple) and len(result) == 2 and np.ndim(result[0]) == 1:
            features, amounts = result
        try:
            amounts = np.array(amounts, float, ndmin=1)
            features = np.arange(size) if features is None else np.asarray(features)
            fits = features.shape == amounts.shape and np.isfinite(amounts).all()
            if len(features):
                fits &= features.dtype.kind in "iu" and 0 <= features.min() <= features.max() < size
        except (TypeError, ValueError):
            fits = False
        if not fits:
            raise QlearnError(
                f"For {reprlib.repr(arguments)} the feature function gave {reprlib.repr(result)}. "
                f"It must give {size:,} finite amounts, a dict of them by name, or (numbers below "
                f"{size:,}, amounts)."
            )
        active = amounts.nonzero()[0]
        if self.active is not None and len(active) > self.active:
            raise QlearnError(
                f"{len(active):,} features were active at once, and active={self.active}."
            )
        return features[active], amounts[active]

    def __repr__(self) -> str:
        name = getattr(self.function, "__name__", "function").strip("_")
        return f"Features({name}, {len(self.labels):,})"


@dataclass(frozen=True, repr=False)
class OneHot(Computed):
    """A feature for each of the `states`, by default the problem's own. On its own it is a
    table."""

    states: Sequence[Any] | None = None

    def __post_init__(self) -> None:
        if self.states is not None:
            if not isinstance(self.states, Iterable):
                raise QlearnError(f"OneHot takes a list of states, not {self.states!r}.")
            labels = Labels.of(plain(list(self.states)), "state")
            set_fields(self, states=tuple(labels), _labels=labels)

    def size(self, space: Space) -> int:
        return len(self.states or ())

    def width(self, space: Space) -> int:
        return 1

    def name(self, space: Space, feature: int) -> str:
        return f"state {(self.states or ())[feature]!r}"

    def entries(self, *arguments: Any) -> tuple[Ints, Floats]:
        if (place := vars(self)["_labels"].find(arguments[0])) == MISSING:
            raise UnknownStateError(vars(self)["_labels"].describe_missing(arguments[0]))
        return np.array([place]), np.ones(1)

    def __repr__(self) -> str:
        return "OneHot()"
