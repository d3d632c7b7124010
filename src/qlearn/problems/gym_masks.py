"""Gymnasium's three conventions for an action mask, reduced to `info["action_mask"]`.

The others are a method `action_masks()`, as in Stable Baselines, and `observation["action_mask"]`,
as in RLlib and PettingZoo.
"""

import copy
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.utils import RecordConstructorArgs

from qlearn.engine.arrays import Bools
from qlearn.errors import QlearnError
from qlearn.problems.gym_interface import Env, advance, begin, layers
from qlearn.problems.gym_spaces import action_labels
from qlearn.problems.state_index import MASK, legal_from_mask

Wrapper = gymnasium.Wrapper[Any, Any, Any, Any]


class _InfoWrapper(Wrapper, RecordConstructorArgs):
    def __init__(self, env: Env, **settings: Any) -> None:
        RecordConstructorArgs.__init__(self, **settings)  # so that its spec can make it again
        super().__init__(env)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        given = {} if options is None else {"options": options}
        observation, info = self.env.reset(seed=seed, **given)
        return observation, self._noted(observation, info or {})

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = advance(self.env, action)
        info = info if terminated else self._noted(observation, info)
        return observation, reward, terminated, truncated, info

    def _noted(self, observation: Any, info: dict[str, Any]) -> dict[str, Any]:
        raise NotImplementedError


class MaskInInfo(_InfoWrapper):
    """Passes on the mask of the layer that it wraps."""

    def _noted(self, observation: Any, info: dict[str, Any]) -> dict[str, Any]:
        layer: Any = self.env
        return {MASK: layer.action_masks() if _has_method(layer) else observation[MASK], **info}


class MaskAsMethod(_InfoWrapper):
    """Offers the mask in `info` as `action_masks()`."""

    def __init__(self, env: Env, masks: bool) -> None:
        super().__init__(env, masks=masks)
        self._masks, self._mask = masks, None

    def _noted(self, observation: Any, info: dict[str, Any]) -> dict[str, Any]:
        self._mask = info.get(MASK) if self._masks else None
        return info

    def action_masks(self) -> Bools:
        actions = len(action_labels(self))
        return legal_from_mask(np.ones(actions) if self._mask is None else self._mask, actions)


def _has_method(layer: Env) -> bool:
    return callable(getattr(layer, "action_masks", None)) and not isinstance(layer, MaskAsMethod)


def offers_mask(layer: Env) -> bool:
    """Other than in `info`. A mask in a stack of observations does not count."""
    space = layer.observation_space
    part = space.get(MASK) if isinstance(space, spaces.Dict) else None
    actions = getattr(layer.action_space, "n", None)
    listed = part is not None and (part.shape or (len(getattr(part, "spaces", ())),)) == (actions,)
    return listed or _has_method(layer)


def with_mask_in_info(env: Env) -> Env:
    """`env` itself, unless a layer offers a mask that `info` lacks. The outermost one counts."""
    stack = layers(env)
    depth = next((n for n, layer in enumerate(stack) if offers_mask(layer)), None)
    if depth is None or _has_mask_in_info(env):
        return env
    masked: Env = MaskInInfo(stack[depth])
    for outer in reversed(stack[:depth]):
        if isinstance(outer, gymnasium.ActionWrapper):
            raise QlearnError(
                f"{type(outer).__name__} changes the actions, so the mask of the environment "
                "inside it may be for other ones. Give that wrapper an action_masks(), or load "
                "the environment with masks=False."
            )
        rewired: Any = copy.copy(outer)  # the user's own stack stays as it is
        rewired.env, masked = masked, rewired
    return masked


def _has_mask_in_info(env: Env) -> bool:
    _, info = begin(env, 0)
    if MASK not in info:
        return False
    actions = action_labels(env)
    first_legal = actions[int(legal_from_mask(info[MASK], len(actions)).argmax())]
    _, _, terminated, _, info = advance(env, first_legal)
    return terminated or MASK in info
