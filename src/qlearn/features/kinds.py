"""What all features have in common. They are frozen settings, joined with `+`."""

import abc
import dataclasses
import functools
import operator
from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

import numpy as np

from qlearn import checks
from qlearn.checks import set_fields
from qlearn.engine.blocks.frame import AXIS, Frame
from qlearn.errors import QlearnError
from qlearn.features.space import Space, is_bounded
from qlearn.problems.problem import Bounds, checked_bounds

MAX_WEIGHTS = 2**30


class FeatureSet(abc.ABC):
    @abc.abstractmethod
    def members(self) -> tuple["Kind", ...]: ...

    def __add__(self, other: object) -> "FeatureSet":
        if not isinstance(other, FeatureSet):
            return NotImplemented
        return Joined(self.members() + other.members())


@dataclass(frozen=True, repr=False)
class Joined(FeatureSet):
    kinds: tuple["Kind", ...]

    def members(self) -> tuple["Kind", ...]:
        return self.kinds

    def __repr__(self) -> str:
        return " + ".join(map(repr, self.kinds))


@dataclass(frozen=True, repr=False)
class Kind(FeatureSet):
    """One sort of feature."""

    def members(self) -> tuple["Kind", ...]:
        return (self,)

    @abc.abstractmethod
    def size(self, space: Space) -> int:
        """How many features there are."""

    @abc.abstractmethod
    def width(self, space: Space) -> int:
        """How many can be active at once."""

    @abc.abstractmethod
    def name(self, space: Space, feature: int) -> str: ...

    def __repr__(self) -> str:
        given = ((field, getattr(self, field.name)) for field in dataclasses.fields(self))
        shown = (
            f"{f.name}={x!r}"
            for f, x in given
            if x is not None and (x != f.default or not f.kw_only)
        )
        return f"{type(self).__name__}({', '.join(shown)})"


class BuiltIn(Kind):
    """Features of a state's numbers, computed by a block of the engine."""

    binary: ClassVar[bool] = False
    """If so, exactly `width` features are 1 and the rest 0. If not, the first is always 1."""

    @property
    def wants_bounds(self) -> bool:
        return False

    @abc.abstractmethod
    def block(self, space: Space) -> Any: ...

    def describe_refusal(self) -> str:
        """Why its block would refuse a point, if it ever does."""
        return ""


@dataclass(frozen=True, repr=False)
class Framed(BuiltIn):
    """`parts` picks numbers of the state, by name or place; `bounds` has (low, high) for each."""

    _: KW_ONLY
    parts: Sequence[int | str] | None = None
    bounds: Bounds | None = None

    def __post_init__(self) -> None:
        parts: Any = self.parts
        if parts is not None:
            parts = (parts,) if isinstance(parts, str) or not isinstance(parts, Iterable) else parts
            parts = tuple(x if isinstance(x, str) else checks.whole("A part", x, 0) for x in parts)
            if not parts:
                raise QlearnError("parts must name at least one of a state's numbers.")
        set_fields(self, parts=parts, bounds=checked_bounds(self.bounds))

    @property
    def wants_bounds(self) -> bool:
        return self.bounds is None or not all(map(is_bounded, self.bounds))

    def places(self, space: Space) -> list[int]:
        places = list(range(len(space.names)))
        for part in self.parts or ():
            if part not in (*places, *space.names):
                raise QlearnError(
                    f"A state has no part {part!r}. Its parts are {', '.join(space.names)}."
                )
        if self.parts is not None:
            places = [space.names.index(x) if isinstance(x, str) else x for x in self.parts]
        if self.bounds is not None and len(self.bounds) != len(places):
            raise QlearnError(
                f"{type(self).__name__} reads {len(places)} numbers of a state, and has bounds for "
                f"{len(self.bounds)}. Give (low, high) for each."
            )
        return places

    def labels(self, space: Space) -> list[str]:
        return [space.names[place] for place in self.places(space)]

    def frame(self, space: Space) -> Frame:
        axes = np.zeros(len(places := self.places(space)), AXIS)
        for axis, place in enumerate(places):
            (low, high), is_open = space.bounds[place], space.open[place]
            if self.bounds is not None and is_bounded(self.bounds[axis]):
                (low, high), is_open = self.bounds[axis], False
            axes[axis] = place, low, 1 / (high - low), is_open
        return Frame(axes)

    def for_each_axis(self, space: Space, name: str, setting: Any) -> list[Any]:
        """A setting that is one number for all axes, or one for each."""
        axes = len(self.places(space))
        if isinstance(setting, tuple) and len(setting) != axes:
            raise QlearnError(f"{name} has {len(setting)} entries, for {axes} numbers of a state.")
        return list(setting) if isinstance(setting, tuple) else [setting] * axes


def counts(name: str, given: Any) -> int | tuple[int, ...]:
    if isinstance(given, Iterable) and not isinstance(given, str):
        return tuple(checks.whole(name, count, 1, MAX_WEIGHTS) for count in given)
    return checks.whole(name, given, 1, MAX_WEIGHTS)


def require_features(given: object) -> FeatureSet:
    if isinstance(given, list | tuple) and given:
        return functools.reduce(operator.add, map(require_features, given))
    if not isinstance(given, FeatureSet):
        hint = "Wrap a function as ql.Features(function, names)."
        if isinstance(given, type):
            hint = f"Call it: ql.{given.__name__}()."
        elif not callable(given):
            hint = "Try ql.Tiles() or ql.Fourier()."
        raise QlearnError(f"Expected features, not {given!r}. {hint}")
    return given


def kinds_in(given: object) -> tuple[Kind, ...]:
    return () if given is None else require_features(given).members()
