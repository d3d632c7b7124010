"""A problem as a `gymnasium.Env`, for other libraries."""

import functools
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.envs.registration import EnvSpec

from qlearn.engine.arrays import Bools, Floats
from qlearn.errors import QlearnError
from qlearn.problems.labels import flattened
from qlearn.problems.problem import Problem
from qlearn.problems.simulation import PythonWorld
from qlearn.problems.simulator import Simulator
from qlearn.problems.state_index import MASK, StateIndex
from qlearn.problems.steppers import kept, legal_now

_BOUND = 2**62


class ProblemEnv(gymnasium.Env[Any, Any]):
    """Actions are places in `problem.actions`, and observations places in `problem.states`.

    A simulator's numeric states are vectors instead, clipped to its `bounds`; its other states are
    numbered as they are met. `info["action_mask"]` and `action_masks()` mark the legal actions.
    Gymnasium's API has no way to refuse another, so the first legal one is taken in its place, and
    `info["illegal_action"]` is set.
    """

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.action_space = spaces.Discrete(len(problem.actions))
        self.spec = EnvSpec("qlearn/Problem-v0", functools.partial(ProblemEnv, problem))
        self._stepper = problem.stepper(0)
        self._index = StateIndex(
            problem.states, len(problem.actions), max_states=getattr(problem, "max_states", 2**62)
        )
        if isinstance(problem, Simulator):
            self.observation_space = _simulator_space(problem)
        else:
            self.observation_space = spaces.Discrete(len(self._index))
        self._legal: Bools | None = None
        """None unless an episode is under way."""
        self._length = 0
        self._observation: Any = 0

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self._stepper.reseed(int(self.np_random.integers(2**63)))
        self._length = 0
        return self._observe(self._stepper.reset(), False)

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if self._legal is None:
            raise gymnasium.error.ResetNeeded("Call reset before step, and after an episode ends.")
        if not self.action_space.contains(action):
            raise QlearnError(f"The action must be in {self.action_space}, not {action!r}.")
        taken = int(action) if self._legal[action] else int(self._legal.argmax())
        state, reward, terminated, _ = self._stepper.step(taken)
        self._length += 1
        observation, info = self._observe(state, terminated)
        truncated = not terminated and self._length >= (self.problem.max_steps or np.inf)
        return (
            observation,
            reward,
            terminated,
            truncated,
            info | {"illegal_action": taken != action},
        )

    def action_masks(self) -> Bools:
        """All true between episodes."""
        every = np.ones(len(self.problem.actions), bool)
        return every if self._legal is None else self._legal.copy()

    def _observe(self, state: Any, terminated: bool) -> tuple[Any, dict[str, Any]]:
        """A final state may be anything, such as None. Unless it fits, the last one stays."""
        self._legal = None if terminated else legal_now(self.problem, self._stepper)
        if isinstance(space := self.observation_space, spaces.Box):
            if (vector := _vector(state)) is not None and vector.shape == space.shape:
                self._observation = vector.clip(space.low, space.high)
            elif not terminated:
                raise QlearnError(f"The state {state!r} does not fit {space}, as the first did.")
        elif self.problem.states is not None:
            self._observation = self.problem.states.index(state)
        elif not terminated:
            label, rows = self.problem.label_of(state), self._index.rows
            self._observation = rows[label] if label in rows else self._index.add(label, None)
        return kept(self._observation), {MASK: self.action_masks().astype(np.int8)}


def _vector(state: Any) -> Floats | None:
    parts = flattened(state)
    numeric = parts and all(isinstance(part, int | float) for part in parts)
    return np.array(parts, float) if numeric else None


def _simulator_space(problem: Simulator) -> spaces.Space[Any]:
    """Judged from a few steps. Floats hold any numbers that later steps may bring."""
    walk = PythonWorld.fresh(problem, 0)
    walk.reset()
    walk.sample_walk()
    vectors = map(_vector, walk.index.labels())
    length, *others = {0 if vector is None else len(vector) for vector in vectors}
    if others or length == 0:
        return spaces.Discrete(problem.max_states + 1)
    declared = problem.bounds or ()  # they may be those of afterstates
    bounds = np.array(declared if len(declared) == length else [(-np.inf, np.inf)] * length)
    low, high = bounds.clip(-_BOUND, _BOUND).T
    return spaces.Box(low, high, dtype=np.float64)
