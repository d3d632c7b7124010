"""A Gymnasium environment as a problem, driven through its own `step()`."""

import reprlib
from typing import Any, Self

import gymnasium
import numpy as np
from gymnasium import spaces, wrappers

from qlearn.errors import QlearnError
from qlearn.problems.gym_spaces import bounds_of, leaves_of, list_space, observation_of, span
from qlearn.problems.labels import Label, Labels, plain
from qlearn.problems.problem import Problem
from qlearn.problems.samplers import Sampler
from qlearn.problems.state_index import StateIndex, legal_from_mask
from qlearn.problems.steppers import Stepper, kept

Env = gymnasium.Env[Any, Any]


def layers(env: Env) -> list[Env]:
    """The wrappers from the outside in, and last the environment itself."""
    return [env, *layers(env.env)] if isinstance(env, gymnasium.Wrapper) else [env]


def time_limit(env: Env) -> int | None:
    limits = [x._max_episode_steps for x in layers(env) if isinstance(x, wrappers.TimeLimit)]
    return min(limits, default=None)


def action_labels(env: Env) -> Labels:
    if not isinstance(env.action_space, spaces.Discrete):
        raise QlearnError(f"The actions must be a Discrete space, not {env.action_space}.")
    return Labels(span(env.action_space), "action")


class Environment(Problem):
    costly_steps = True

    def __init__(
        self, env: Env, name: str, *, gamma: float, max_steps: int | None, masks: bool
    ) -> None:
        super().__init__(name, action_labels(env), gamma, max_steps)
        self.env, self.masks = env, masks
        leaves = leaves_of(env.observation_space)
        self.bounds = tuple(pair for leaf in leaves for pair in bounds_of(leaf))
        self.real_valued = any(np.dtype(leaf.dtype).kind == "f" for leaf in leaves)
        listed = list_space(env.observation_space)
        self.states = None if listed is None else Labels(listed)
        if isinstance(env.observation_space, spaces.Dict):
            self.state_columns = tuple(sorted(env.observation_space))

    def replace(
        self, *, gamma: float | None = None, max_steps: int | None = None, name: str | None = None
    ) -> Self:
        changed, inner = (
            super().replace(gamma=gamma, max_steps=max_steps, name=name),
            time_limit(self.env),
        )
        if inner is not None and (changed.max_steps or 0) > inner:
            raise QlearnError(
                f"A TimeLimit inside the environment's wrappers ends episodes after {inner:,} "
                "steps, so max_steps cannot be more. Pass max_episode_steps to gymnasium.make."
            )
        return changed

    def sampler(self, seed: int) -> "EnvironmentSampler":
        return EnvironmentSampler(self, seed)

    def stepper(self, seed: int) -> "EnvironmentStepper":
        return EnvironmentStepper(self, seed)

    def uses_masks(self) -> bool:
        (stepper := self.stepper(0)).reset()
        return stepper.mask is not None

    def as_given(self, state: Label) -> Any:
        return observation_of(self.env.observation_space, state)

    def fingerprint(self) -> str:
        options = self.env.spec.kwargs if self.env.spec else {}
        return super().fingerprint() + repr(
            (
                self.masks,
                [type(layer).__name__ for layer in layers(self.env)],
                sorted(plain(list(options.items()))),
            )
        )

    def to_gymnasium(self) -> Env:
        if self.max_steps is None:
            return self.env
        return gymnasium.wrappers.TimeLimit(self.env, self.max_steps)


def _bad_result(result: Any) -> QlearnError:
    return QlearnError(
        "step must return (observation, reward, terminated, truncated, info), not "
        f"{reprlib.repr(result)}."
    )


class EnvironmentStepper(Stepper):
    def __init__(self, problem: Environment, seed: int) -> None:
        self._env, self._step, self._use_masks = problem.env, problem.env.step, problem.masks
        self._first_action, self._actions = problem.actions[0], len(problem.actions)
        self._seed: int | None = seed

    def reseed(self, seed: int) -> None:
        self._seed = int(seed)

    def begin(self) -> tuple[Any, dict[str, Any]]:
        seed, self._seed = self._seed, None
        return self._env.reset(seed=seed)

    def reset(self) -> Any:
        self.state, info = self.begin()
        self._note_mask(info)
        return self.state

    def step(self, action: int) -> tuple[Any, float, bool, bool]:
        result = self._step(action + self._first_action)
        try:
            self.state, reward, terminated, truncated, info = result
            reward = float(reward)
        except (TypeError, ValueError):
            raise _bad_result(result) from None
        if info or self.mask is not None:
            self._note_mask(info)
        return self.state, reward, terminated, truncated

    def _note_mask(self, info: dict[str, Any]) -> None:
        masked = self._use_masks and "action_mask" in info
        self.mask = legal_from_mask(info["action_mask"], self._actions) if masked else None

    def snapshot(self) -> Any:
        if self._seed is not None:
            return self._seed  # not yet used
        return _jsonable(self._env.unwrapped.np_random.bit_generator.state)

    def restore(self, snapshot: Any) -> None:
        if isinstance(snapshot, int):
            self._seed = snapshot
        elif snapshot is not None:
            self.begin()
            self._env.unwrapped.np_random.bit_generator.state = snapshot


class EnvironmentSampler(Sampler):
    """It calls `step` itself, because a call through the stepper would cost a few per cent."""

    compiled = False

    def __init__(self, problem: Environment, seed: int) -> None:
        self.index = StateIndex(problem.states, len(problem.actions))
        self._env, self._use_masks = problem.env, problem.masks
        self._step, self._rows = problem.env.step, self.index.rows
        self._first_action: int = problem.actions[0]
        self._stepper = problem.stepper(seed)
        self._observation: Any = None
        is_dict = isinstance(problem.env.observation_space, spaces.Dict)
        self._gives_observations = is_dict or problem.real_valued
        self._masks: dict[int, bytes] = {}

    @property
    def world(self) -> "EnvironmentSampler":
        return self

    def reseed(self, seed: int) -> None:
        self._stepper.reseed(seed)

    def reset(self) -> int:
        return self._locate(*self._stepper.begin())

    def step(self, state: int, action: int) -> tuple[int, float, bool, bool]:
        result = self._step(action + self._first_action)
        try:
            observation, reward, terminated, truncated, info = result
            reward = float(reward)
        except (TypeError, ValueError):
            raise _bad_result(result) from None
        next_state = 0 if terminated else self._locate(observation, info)
        return next_state, reward, terminated, truncated

    def _locate(self, observation: Any, info: dict[str, Any]) -> int:
        try:
            row = self._rows[observation]
        except (KeyError, TypeError):
            flat = type(observation) is np.ndarray and observation.ndim == 1
            label, self._observation = (
                tuple(observation.tolist()) if flat else plain(observation),
                observation,
            )
            row = self._rows[label] if label in self._rows else self.index.add(label, None)
        if "action_mask" in info and self._use_masks:
            mask = info["action_mask"]
            raw = mask.tobytes() if type(mask) is np.ndarray else bytes(map(bool, mask))
            if self._masks.get(row) != raw:
                self._note_mask(row, mask)
                self._masks[row] = raw
        return row

    def _note_mask(self, row: int, mask: Any) -> None:
        legal, label = legal_from_mask(mask, self.index.legal.shape[1]), self.index.label(row)
        if row in self._masks and (legal != self.index.legal[row]).any():
            raise QlearnError(
                f"The action mask for observation {label!r} changed between visits, so it depends "
                "on something that the agent cannot see. Add that to the observation, or load the "
                "environment with masks=False."
            )
        self.index.add(label, legal)

    def as_given(self, state: int) -> Label:
        return kept(self._observation) if self._gives_observations else super().as_given(state)

    def snapshot(self) -> Any:
        return self._stepper.snapshot()

    def restore(self, snapshot: Any, state: int | None) -> bool:
        self._stepper.restore(snapshot)
        return False


def _jsonable(state: Any) -> Any:
    if isinstance(state, dict):
        return {key: _jsonable(value) for key, value in state.items()}
    return state.tolist() if isinstance(state, np.ndarray) else state
