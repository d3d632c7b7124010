"""A problem as a `gymnasium.Env`, for other libraries."""

import functools
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.envs.registration import EnvSpec

from qlearn.errors import QlearnError
from qlearn.problems.problem import Problem
from qlearn.problems.simulation import PythonWorld
from qlearn.problems.simulator import Simulator

_BOUND = 2**62


class ProblemEnv(gymnasium.Env[Any, Any]):
    """Actions are places in `problem.actions`, and observations places in `problem.states`.

    A simulator's numeric states are vectors instead; its other states are numbered as they are met.
    `info["action_mask"]` marks the legal actions. Gymnasium's API has no way to refuse another, so
    the first legal one is taken in its place, and `info["illegal_action"]` is set.
    """

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.action_space = spaces.Discrete(len(problem.actions))
        self.spec = EnvSpec("qlearn/Problem-v0", functools.partial(ProblemEnv, problem))
        self._world: Any
        if isinstance(problem, Simulator):
            self._world = PythonWorld.fresh(problem, 0)
            self._index = self._world.index
            self.observation_space = _simulator_space(problem)
        else:
            sampler = problem.sampler(0)
            self._world, self._index = sampler.in_python(None), sampler.index
            self.observation_space = spaces.Discrete(len(self._index))
        self._state: int | None = None
        self._length = 0

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self._world.reseed(int(self.np_random.integers(2**63)))
        self._state, self._length = self._world.reset(), 0
        return self._observe(self._state)

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if self._state is None:
            raise gymnasium.error.ResetNeeded("Call reset before step, and after an episode ends.")
        if not self.action_space.contains(action):
            raise QlearnError(f"The action must be in {self.action_space}, not {action!r}.")
        legal = self._index.legal[self._state]
        taken = int(action) if legal[action] else int(legal.argmax())
        state, reward, terminated, _ = self._world.step(self._state, taken)
        self._state, self._length = None if terminated else state, self._length + 1
        observation, info = self._observe(state)
        truncated = not terminated and self._length >= (self.problem.max_steps or np.inf)
        return (
            observation,
            reward,
            terminated,
            truncated,
            info | {"illegal_action": taken != action},
        )

    def _observe(self, state: int) -> tuple[Any, dict[str, Any]]:
        mask = self._index.legal[state] | (self._state is None)
        observation: Any = int(state)
        if isinstance(self.observation_space, spaces.Box):
            observation = _vector(self._world.current).astype(self.observation_space.dtype)
        return observation, {"action_mask": mask.astype(np.int8)}


def _vector(state: Any) -> Any:
    if isinstance(state, tuple | list):
        return np.concatenate([_vector(part) for part in state] or [[]])
    return np.ravel(state)


def _simulator_space(problem: Simulator) -> spaces.Space[Any]:
    """Judged from a few steps. Floats hold any numbers that later steps may bring."""
    walk = PythonWorld.fresh(problem, 0)
    walk.reset()
    walk.sample_walk()
    vectors = [_vector(label) for label in walk.index.labels()]
    if len({len(v) for v in vectors}) == 1 and all(
        v.dtype.kind in "biuf" and len(v) for v in vectors
    ):
        return spaces.Box(-_BOUND, _BOUND, vectors[0].shape, np.float64)
    return spaces.Discrete(problem.max_states + 1)
