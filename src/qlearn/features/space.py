"""The numbers in a state: their names, and the range of each."""

import itertools
import reprlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from qlearn.engine.arrays import Floats
from qlearn.errors import QlearnError
from qlearn.problems.labels import flattened, part_names
from qlearn.problems.mdp import MDP
from qlearn.problems.problem import Bounds, Problem
from qlearn.problems.steppers import at_random, kept, walk

UNBOUNDED = 1e30
"""Environments often write infinity as the largest float32."""

_TRIAL_STEPS = 5000


@dataclass(frozen=True)
class Space:
    names: tuple[str, ...]
    bounds: Bounds
    open: tuple[bool, ...]
    """Whether the bounds are only where random play went, so that states may lie beyond them."""

    @classmethod
    def around(cls, names: Sequence[str], points: Floats, *, is_open: bool) -> "Space":
        low, high = points.min(axis=0), points.max(axis=0)
        margin = np.where(low == high, np.maximum(1.0, np.abs(low)) / 2, 0.0)
        bounds = zip((low - margin).tolist(), (high + margin).tolist(), strict=True)
        return cls(tuple(names), tuple(bounds), (is_open,) * len(names))

    def to_json(self) -> Any:
        return [list(part) for part in zip(self.names, self.bounds, self.open, strict=True)]

    @classmethod
    def from_json(cls, stored: Any) -> "Space":
        names, bounds = (
            (str(x[0]) for x in stored),
            ((float(x[1][0]), float(x[1][1])) for x in stored),
        )
        return cls(tuple(names), tuple(bounds), tuple(bool(x[2]) for x in stored))


def is_bounded(pair: tuple[float, float]) -> bool:
    return -UNBOUNDED < pair[0] < pair[1] < UNBOUNDED


def point_of(state: Any, length: int | None = None) -> Floats:
    """The state's numbers in a row."""
    parts = flattened(state)
    if not all(isinstance(part, int | float) and abs(part) < np.inf for part in parts):
        raise QlearnError(
            f"These features need states made of finite numbers, unlike {reprlib.repr(state)}. For "
            "other states, write ql.Features(function, names)."
        )
    if length is not None and len(parts) != length:
        raise QlearnError(
            f"The features need states of {length} numbers, unlike {reprlib.repr(state)}."
        )
    return np.array(parts, float)


def afterstate(problem: Problem, state: Any, action: Any) -> tuple[Any, float]:
    assert problem.after is not None
    result = problem.after(kept(state), action)
    try:
        seen, known = result
        if abs(known) < np.inf:
            return seen, float(known)
    except (TypeError, ValueError):
        pass
    raise QlearnError(
        f"after({reprlib.repr(state)}, {action!r}) must return (afterstate, reward), not "
        f"{reprlib.repr(result)}."
    )


def _examples(problem: Problem, afterstates: bool) -> Iterator[Any]:
    """All of a model's states, and otherwise those of a random walk that no seed changes."""
    visits: Iterator[tuple[Any, Any]]
    if isinstance(model := problem.rules, MDP):
        visits = ((model.states[n], model.legal[n]) for n in np.flatnonzero(~model.terminal))
    else:
        steps = walk(problem, at_random(np.random.default_rng(0)), 0)
        visits = ((step.state, step.legal) for step in itertools.islice(steps, _TRIAL_STEPS))
    for state, legal in visits:
        if afterstates:
            yield from (
                afterstate(problem, state, problem.actions[a])[0] for a in legal.nonzero()[0]
            )
        else:
            yield state


def space_of(problem: Problem, afterstates: bool, wants_bounds: bool) -> Space:
    examples = _examples(problem, afterstates)
    first = next(examples)
    names = part_names(first, problem.state_columns)
    declared = problem.bounds or ()
    if len(declared) != len(names):
        if declared and not afterstates:
            raise QlearnError(
                f"{problem.name} has bounds for {len(declared)} numbers, and states of "
                f"{len(names)}."
            )
        declared = ((-np.inf, np.inf),) * len(names)
    rest = examples if wants_bounds and not all(map(is_bounded, declared)) else ()
    points = np.array([point_of(state, len(names)) for state in itertools.chain([first], rest)])
    seen = Space.around(names, points, is_open=not isinstance(problem.rules, MDP))
    parts = zip(declared, seen.bounds, seen.open, strict=True)
    bounds, is_open = zip(
        *((d, False) if is_bounded(d) else (b, o) for d, b, o in parts), strict=True
    )
    return Space(names, bounds, is_open)


def state_names(problem: Problem) -> tuple[str, ...]:
    return part_names(next(_examples(problem, False)), problem.state_columns)
