"""Gymnasium's observation spaces as labels and bounds."""

import itertools
import math
from collections.abc import Iterator
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from qlearn.errors import QlearnError
from qlearn.problems.labels import Label, Labels, flattened

MAX_LISTED_STATES = 1_000_000
"""From here on, a table holds only the states that were met."""


def span(space: spaces.Discrete[Any]) -> range:
    return range(int(space.start), int(space.start + space.n))


def action_labels(env: gymnasium.Env[Any, Any]) -> Labels:
    if not isinstance(env.action_space, spaces.Discrete):
        raise QlearnError(f"The actions must be a Discrete space, not {env.action_space}.")
    return Labels(span(env.action_space), "action")


def list_space(space: spaces.Space[Any]) -> range | list[Label] | None:
    """The space's members as labels, or None if they are too many."""
    if isinstance(space, spaces.Discrete):
        return span(space) if space.n <= MAX_LISTED_STATES else None
    parts: list[Any]
    if isinstance(space, spaces.Tuple | spaces.Dict):
        members = (
            [space[key] for key in sorted(space)]
            if isinstance(space, spaces.Dict)
            else space.spaces
        )
        parts = [list_space(member) for member in members]
    elif isinstance(space, spaces.MultiDiscrete):
        parts = [range(a, a + n) for a, n in zip(space.start.flat, space.nvec.flat, strict=True)]
    elif isinstance(space, spaces.MultiBinary):
        parts = [range(2)] * math.prod(space.shape)
    elif isinstance(space, spaces.Box) and np.dtype(space.dtype).kind in "iub":
        bounds = zip(space.low.ravel().tolist(), space.high.ravel().tolist(), strict=True)
        parts = [range(a, b + 1) if b - a < MAX_LISTED_STATES else None for a, b in bounds]
    else:
        return None
    if None in parts or math.prod(map(len, parts)) > MAX_LISTED_STATES:
        return None
    if space.shape is not None and len(space.shape) != 1:
        return None  # labels are single numbers or nested tuples there
    return list(itertools.product(*parts))


def leaves_of(space: spaces.Space[Any]) -> list[spaces.Space[Any]]:
    if isinstance(space, spaces.Dict):
        return [leaf for key in sorted(space) for leaf in leaves_of(space[key])]
    if isinstance(space, spaces.Tuple):
        return [leaf for member in space.spaces for leaf in leaves_of(member)]
    return [space]


def holds_dict(space: spaces.Space[Any]) -> bool:
    members = space.spaces if isinstance(space, spaces.Tuple) else ()
    return isinstance(space, spaces.Dict) or any(map(holds_dict, members))


def bounds_of(space: spaces.Space[Any]) -> list[tuple[float, float]]:
    low: Any
    high: Any
    if isinstance(space, spaces.Box):
        low, high = space.low, space.high
    elif isinstance(space, spaces.Discrete):
        low, high = space.start, space.start + space.n - 1
    elif isinstance(space, spaces.MultiDiscrete):
        low, high = space.start, space.start + space.nvec - 1
    elif isinstance(space, spaces.MultiBinary):
        low, high = np.zeros(space.shape), np.ones(space.shape)
    else:
        raise QlearnError(
            f"Observations must be numbers, or a fixed number of them, unlike {space}. Wrap the "
            "environment so that they are."
        )
    return list(zip(*(np.ravel(end).astype(float).tolist() for end in (low, high)), strict=True))


def observation_of(space: spaces.Space[Any], label: Label) -> Any:
    """A state's label in the form that the environment gives it, however its parts were nested."""
    parts = flattened(label)
    if len(parts) != sum(math.prod(leaf.shape or ()) for leaf in leaves_of(space)):
        return label
    return _filled(space, iter(parts))


def _filled(space: spaces.Space[Any], parts: Iterator[Any]) -> Any:
    if isinstance(space, spaces.Dict):
        return {key: _filled(space[key], parts) for key in sorted(space)}
    if isinstance(space, spaces.Tuple):
        return tuple(_filled(member, parts) for member in space.spaces)
    if not space.shape:
        return next(parts)
    numbers = list(itertools.islice(parts, math.prod(space.shape)))
    return np.array(numbers, space.dtype).reshape(space.shape)
