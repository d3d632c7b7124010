"""A Gymnasium environment as a problem, driven through its own `step()`."""

import functools
import reprlib
import warnings
from typing import Any, Self

import numpy as np
from gymnasium import spaces, wrappers

from qlearn.errors import QlearnError, QlearnWarning
from qlearn.problems import gym_spaces
from qlearn.problems.generators import StepWatch
from qlearn.problems.global_draws import DrawWatch
from qlearn.problems.gym_interface import Env, bad_step, begin, layers
from qlearn.problems.gym_masks import MaskAsMethod
from qlearn.problems.labels import Label, Labels, plain
from qlearn.problems.problem import Problem
from qlearn.problems.samplers import Sampler
from qlearn.problems.state_index import MASK, StateIndex, legal_from_mask
from qlearn.problems.steppers import Stepper, kept
from qlearn.usercode.snapshots import NotCopyableError, snapshot


def time_limit(env: Env) -> int | None:
    limits = [x._max_episode_steps for x in layers(env) if isinstance(x, wrappers.TimeLimit)]
    return min(limits, default=None)


class Environment(Problem):
    costly_steps = True

    def __init__(
        self, env: Env, name: str, *, gamma: float, max_steps: int | None, masks: bool
    ) -> None:
        super().__init__(name, gym_spaces.action_labels(env), gamma, max_steps)
        self.env, self.masks = env, masks
        self._draws = DrawWatch("self.np_random")
        leaves = gym_spaces.leaves_of(env.observation_space)
        self.bounds = tuple(pair for leaf in leaves for pair in gym_spaces.bounds_of(leaf))
        self.real_valued = any(np.dtype(leaf.dtype).kind == "f" for leaf in leaves)
        listed = gym_spaces.list_space(env.observation_space)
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
        return EnvironmentSampler(self, seed, self._draws)

    def stepper(self, seed: int) -> "EnvironmentStepper":
        return EnvironmentStepper(self, seed, self._draws)

    def uses_masks(self) -> bool:
        (stepper := self.stepper(0)).reset()
        return stepper.mask is not None

    def label_of(self, state: Any) -> Label:
        return plain(state)  # the space fixes a dict's keys

    def as_given(self, state: Label) -> Any:
        return gym_spaces.observation_of(self.env.observation_space, state)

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
        try:
            env: Env = snapshot(self.env)
            env.unwrapped.np_random = np.random.default_rng()  # or all copies would draw alike
        except NotCopyableError as reason:
            env = self.env
            message = f"{self.name} cannot be copied, as {reason}: its exports are one environment."
            warnings.warn(message, QlearnWarning, stacklevel=2)
        if self.max_steps is not None:
            env = wrappers.TimeLimit(env, self.max_steps)
        return MaskAsMethod(env, self.masks)


class EnvironmentStepper(Stepper):
    def __init__(self, problem: Environment, seed: int, draws: DrawWatch) -> None:
        self._env, self._step, self._use_masks = problem.env, problem.env.step, problem.masks
        self._first_action, self._actions = problem.actions[0], len(problem.actions)
        self._seed: int | None = seed
        self._draws = draws
        draws.watch(self, "_step")

    def reseed(self, seed: int) -> None:
        self._seed = int(seed)

    def begin(self) -> tuple[Any, dict[str, Any]]:
        seed, self._seed = self._seed, None
        return self._draws.call(begin, self._env, seed)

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
            raise bad_step(result) from None
        if info or self.mask is not None:
            self._note_mask(info or {})
        return self.state, reward, terminated, truncated

    def _note_mask(self, info: dict[str, Any]) -> None:
        masked = self._use_masks and MASK in info
        self.mask = legal_from_mask(info[MASK], self._actions) if masked else None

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

    def __init__(self, problem: Environment, seed: int, draws: DrawWatch) -> None:
        self.index = StateIndex(problem.states, len(problem.actions))
        self._use_masks = problem.masks
        self._env, self._step, self._rows = problem.env, problem.env.step, self.index.rows
        self._first_action: int = problem.actions[0]
        self._stepper = problem.stepper(seed)
        self._observation: Any = None
        self._space = problem.env.observation_space
        self._gives_observations = problem.real_valued or gym_spaces.holds_dict(self._space)
        self._masks: dict[int, bytes] = {}
        draws.watch(self, "_step")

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
            raise bad_step(result) from None
        next_state = 0 if terminated else self._locate(observation, info)
        return next_state, reward, terminated, truncated

    def _locate(self, observation: Any, info: dict[str, Any]) -> int:
        self._observation = observation
        try:
            row = self._rows[observation]
        except (KeyError, TypeError):
            flat = type(observation) is np.ndarray and observation.ndim == 1
            label = tuple(observation.tolist()) if flat else plain(observation)
            row = self._rows[label] if label in self._rows else self._add(label)
        if info and MASK in info and self._use_masks:
            mask = info[MASK]
            raw = mask.tobytes() if type(mask) is np.ndarray else bytes(map(bool, mask))
            if self._masks.get(row) != raw:
                self._note_mask(row, mask)
                self._masks[row] = raw
        return row

    def _add(self, label: Label) -> int:
        if self.index.listed is not None and label not in self.index.listed:
            raise QlearnError(
                f"The environment gave the observation {reprlib.repr(self._observation)}, which is "
                f"outside its observation_space, {self._space}."
            )
        return self.index.add(label, None)

    def _note_mask(self, row: int, mask: Any) -> None:
        legal, label = legal_from_mask(mask, self.index.legal.shape[1]), self.index.label(row)
        if row in self._masks and (legal != self.index.legal[row]).any():
            raise QlearnError(
                f"The action mask for observation {label!r} changed between visits, so it depends "
                "on something that the agent cannot see. Add that to the observation, or load the "
                "environment with masks=False."
            )
        self.index.add(label, legal)

    @functools.cached_property
    def _watch(self) -> StepWatch:
        return StepWatch(self, self._env.unwrapped, self._env)

    def steps_draw(self) -> bool:
        return self._watch.drew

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
