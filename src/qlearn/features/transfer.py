"""Taking weights to another problem, or to other features, without changing what they mean."""

import dataclasses
from typing import Any

import numpy as np

from qlearn.engine.arrays import Floats
from qlearn.errors import QlearnError
from qlearn.features.basis import Basis, require_afterstates
from qlearn.features.kinds import FeatureSet, Framed, Kind, kinds_in, require_features
from qlearn.features.own import Features
from qlearn.features.space import Space, state_names
from qlearn.problems.labels import MISSING
from qlearn.problems.problem import Problem


def moved(basis: Basis, problem: Problem) -> Basis:
    """The same features under another problem's rules. Those that were a problem's own become the
    new problem's."""
    if problem is basis.problem:
        return basis
    if sorted(map(problem.actions.find_written, basis.actions)) != list(
        range(len(problem.actions))
    ):
        raise QlearnError(
            f"The policy is for another problem: its actions are {basis.actions!r}, and the "
            f"problem's are {problem.actions!r}."
        )
    if basis.afterstates:
        require_afterstates(problem)
    own = (kind for kind in kinds_in(problem.features) if isinstance(kind, Features))
    kinds = [
        next(own, kind) if n in basis.inherited else kind for n, kind in enumerate(basis.kinds)
    ]
    features, space = _aligned(kinds, basis, problem)
    legal = None if problem.restricts else basis.legal
    return dataclasses.replace(
        basis,
        features=features,
        space=space,
        actions=problem.actions,
        problem=problem,
        legal=legal,
        masked=problem.uses_masks(),
    )


def _aligned(kinds: list[Kind], basis: Basis, problem: Problem) -> tuple[FeatureSet, Space]:
    """A log may have named the problem's numbers in another order, or only some of them."""
    old = basis.space
    names = state_names(problem) if old.names and not basis.afterstates else old.names
    if names == old.names or not set(old.names) <= set(names):
        return require_features(kinds), old
    if not all(isinstance(kind, Framed) for kind in kinds):
        raise QlearnError(
            f"The policy's features read {', '.join(old.names)} in that order, and the problem's "
            f"states are {', '.join(names)}."
        )
    ranges = dict(zip(old.names, zip(old.bounds, old.open, strict=True), strict=True))
    bounds, is_open = zip(*(ranges.get(name, ((0.0, 1.0), True)) for name in names), strict=True)
    by_name = [dataclasses.replace(x, parts=x.labels(old)) for x in kinds if isinstance(x, Framed)]
    return require_features(by_name), Space(names, bounds, is_open)


def _meaning(kind: Kind, space: Space) -> Any:
    """Equal for two kinds whose features are the same, one for one."""
    if isinstance(kind, Features):
        return kind.names, kind.takes_action
    if not isinstance(kind, Framed):
        return kind
    ranges = kind.frame(space).axes[["low", "per_unit", "open"]].tolist()
    return dataclasses.replace(kind, parts=kind.labels(space), bounds=None), ranges


def carried(weights: Floats, old: Basis, new: Basis) -> Floats:
    """Each feature keeps its weight, and new ones start at 0."""
    if new.afterstates != old.afterstates:
        raise QlearnError("Weights of afterstates and of actions cannot stand in for each other.")
    order = [new.actions.find_written(action) for action in old.actions]
    before, after = ([_meaning(kind, x.space) for kind in x.kinds] for x in (old, new))
    if before == after and order == list(range(len(order))):
        return weights
    result: Floats = np.zeros(new.size, new.dtype)
    for kind, meaning, block in zip(
        old.kinds, before, np.split(weights, old.firsts[1:-1]), strict=True
    ):
        if meaning in after:
            after[number := after.index(meaning)] = None
            firsts = new.firsts[number] + np.arange(0, len(block), old.copies(kind))
        else:
            firsts = _firsts_by_name(kind, new)
        result[(firsts[:, None] + (order if old.copies(kind) > 1 else [0])).ravel()] = block
    return result


def _firsts_by_name(kind: Kind, new: Basis) -> Any:
    if isinstance(kind, Features) and not isinstance(kind.names, int):
        for other, first in zip(new.kinds, new.firsts, strict=False):
            if isinstance(other, Features) and other.takes_action == kind.takes_action:
                places = np.array([other.labels.find(name) for name in kind.names])
                if MISSING not in places:
                    return first + places * new.copies(other)
    raise QlearnError(
        f"The policy's weights are for {kind!r}, and {new.features!r} does not include those "
        "features. Keep them, and join any others to them with +."
    )
