"""Which pairs share one value: those with one afterstate, or alike under a symmetry."""

import reprlib
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from qlearn.engine.arrays import Bools
from qlearn.errors import QlearnError
from qlearn.features.space import afterstate
from qlearn.problems.freezing import frozen
from qlearn.problems.labels import Label, Labels, plain
from qlearn.problems.problem import Problem
from qlearn.problems.steppers import kept

Symmetry = Callable[[Any, Any], tuple[Any, Any]]

_LONGEST_ORBIT = 64


@dataclass(frozen=True, eq=False)
class Sharing:
    """With neither afterstates nor a symmetry, each pair is on its own: one-hot features."""

    problem: Problem | None
    actions: Labels
    afterstates: bool
    symmetry: Symmetry | None

    @property
    def has_code(self) -> bool:
        return self.afterstates or self.symmetry is not None

    def frozen(self) -> "Sharing":
        """For a result: later edits to what its functions refer to do not reach it."""
        return frozen(self, self.problem).value if self.has_code else self

    def keys(self, state: Label, legal: Bools) -> Iterator[tuple[int, Hashable, float]]:
        """For each legal action: its number, what its value belongs to, and its known reward."""
        given = state if self.problem is None else self.problem.as_given(state)
        for number in np.flatnonzero(legal).tolist():
            action = self.actions[number]
            if self.afterstates and self.problem is not None:
                seen, known = afterstate(self.problem, given, action)
                yield number, self._key(seen), known
            else:
                yield number, self._representative(given, action), 0.0

    def _key(self, given: Any) -> Label:
        return plain(given, keys=True) if self.problem is None else self.problem.label_of(given)

    def _representative(self, state: Any, action: Label) -> Hashable:
        """The symmetry may map alike pairs to one of them, or each to the next, as a mirror does.
        Either way, repeating it ends in a cycle that they all share."""
        orbit = [self._key((state, action))]
        while self.symmetry is not None:
            result = self.symmetry(kept(state), action)
            if not isinstance(result, tuple) or len(result) != 2 or result[1] not in self.actions:
                raise QlearnError(
                    f"symmetry must return (state, action), not {reprlib.repr(result)}."
                )
            state, action = result
            if (image := self._key(result)) in orbit:
                return min(orbit[orbit.index(image) :], key=repr)  # type: ignore[no-any-return]
            orbit.append(image)
            if len(orbit) > _LONGEST_ORBIT:
                raise QlearnError(
                    f"Repeating the symmetry on {reprlib.repr(orbit[0])} gives new pairs "
                    f"{_LONGEST_ORBIT} times over. Let it return one chosen pair of those alike."
                )
        return orbit[0]  # type: ignore[no-any-return]
