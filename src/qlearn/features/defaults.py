"""The features that a problem gets when a table cannot serve and nobody named any."""

import contextlib
import itertools

import numpy as np
from numba.core import types

from qlearn.errors import QlearnError
from qlearn.features.basis import Basis
from qlearn.features.kinds import BuiltIn, FeatureSet, Framed, Joined, require_features
from qlearn.features.space import Space
from qlearn.features.tiles import Tiles
from qlearn.problems.freezing import frozen
from qlearn.problems.labels import flattened, part_names
from qlearn.problems.problem import Problem
from qlearn.problems.simulator import Simulator
from qlearn.problems.steppers import at_random, walk

_MOST_JOINT, _MOST_PAIRED, _MOST_NUMBERS = 6, 12, 256
_TRIAL_STEPS = 300


def default_features(problem: Problem) -> FeatureSet | None:
    """None where a table serves."""
    if problem.features is not None:
        return require_features(problem.features)
    rules = problem.rules
    if states_recur(rules):
        return None
    if isinstance(rules, Simulator) and not rules.real_valued:
        return _tiles_for(len(flattened(rules.example)))
    return _tiles_for(len(rules.bounds or ()))


def states_recur(rules: Problem) -> bool:
    return not (rules.real_valued or (isinstance(rules, Simulator) and _never_recurs(rules)))


def _tiles_for(numbers: int) -> FeatureSet:
    if numbers <= 2:
        return Tiles(8, 8)
    if numbers <= _MOST_JOINT:
        return Tiles(16, 6 if numbers <= 4 else 4)
    if numbers > _MOST_NUMBERS:
        raise QlearnError(
            f"A state has {numbers:,} numbers, and there are default features for up to "
            f"{_MOST_NUMBERS}. Give features of your own."
        )
    groups = itertools.combinations(range(numbers), 2 if numbers <= _MOST_PAIRED else 1)
    return Joined(tuple(Tiles(4, 6, parts=parts) for parts in groups))


def _may_hold_floats(problem: Simulator) -> bool:
    from qlearn.problems.simulation import adapter_of
    from qlearn.usercode.refusals import NotCompilableError

    with contextlib.suppress(NotCompilableError):
        if (adapter := adapter_of(problem)) is not None:
            return any(isinstance(kind, types.Float) for kind in adapter.shape.kinds())
    return True


def _never_recurs(problem: Simulator) -> bool:
    """Whether its states hold floats of full length, and are nearly always new."""
    states = []
    with contextlib.suppress(Exception):  # a real run will meet the error, and report it
        if not _may_hold_floats(problem):
            return False
        copy = frozen(problem, problem)  # its functions may have side effects
        if copy.uncopied and not any(isinstance(x, float) for x in flattened(problem.example)):
            return False
        steps = walk(copy.value, at_random(np.random.default_rng(0)), 0)
        walked = (flattened(step.state) for step in itertools.islice(steps, _TRIAL_STEPS))
        states = [tuple(x for x in state if isinstance(x, int | float)) for state in walked]
    ragged = {x for x in states if any(abs(round(n, 6) - n) > 1e-10 * max(1, abs(n)) for n in x)}
    return len(ragged) > 0.9 * _TRIAL_STEPS


def basis_for(
    problem: Problem, features: FeatureSet | None, afterstates: bool, space: Space | None = None
) -> Basis | None:
    """The given features or else the default ones, on this problem; None for a table."""
    features = default_features(problem) if features is None else features
    if features is None:
        return None
    afterstates |= features is problem.features and problem.after is not None
    return Basis.on(problem, features, afterstates, space)


def space_from_bounds(features: FeatureSet) -> Space:
    """Where there is no problem to ask, the features themselves must bound the whole state."""
    numeric = [kind for kind in features.members() if isinstance(kind, BuiltIn)]
    whole = [x for x in numeric if isinstance(x, Framed) and x.parts is None and not x.wants_bounds]
    if numeric and not whole:
        raise QlearnError(
            f"{numeric[0]!r} needs to know the numbers in a state. Give it finite bounds for all "
            "of them, or give a problem."
        )
    bounds = (whole[0].bounds if whole else None) or ()
    return Space(part_names((0,) * len(bounds)), bounds, (False,) * len(bounds))
