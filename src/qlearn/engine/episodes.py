"""The loop that sets a mind in a world, and keeps the figures of its episodes."""

from typing import Any, NamedTuple, Protocol

import numpy as np

from qlearn.engine.arrays import Bools, Floats, Ints, Records, at
from qlearn.engine.compiler import inline, kernel, part
from qlearn.engine.outlook import NO_ACTION
from qlearn.engine.rule import Transition
from qlearn.engine.step import Mind
from qlearn.engine.store import restrict_all

FAILED = -1
"""The state that a compiled simulator returns when the user's function raised."""

PAUSE = -2
"""In place of an action: Python must look in, to make room or to stop the run."""

POSITION = np.dtype(
    [
        ("state", "i8"),
        ("action", "i8"),  # chosen and not yet taken; NO_ACTION between episodes
        ("length", "i8"),
        ("score", "f8"),
        ("terminations", "i8"),
        ("largest_reward", "f8"),
        ("max_steps", "i8"),
        ("last_episode", "i8"),
        ("diverged", "?"),
        ("crowded", "?"),
    ],
    align=True,
)

SPARE_ROWS = 4
"""A table that grows keeps this many rows free, for the states met before the next pause."""


class World(Protocol):
    def reset(self) -> int: ...

    def step(self, state: int, action: int) -> tuple[int, float, bool, bool]:
        """The next state, the reward, and whether the episode terminated or was truncated."""


@part
class Life(NamedTuple):
    """A mind, where it stands, and how its episodes went."""

    mind: Mind
    position: Records
    returns: Floats
    lengths: Ints
    beginnings: Ints
    """How many episodes began in each state."""
    met: Bools
    legal: Bools
    """The world writes a state's row before the state is first met."""
    crowded_from: int

    def meet(self, state: int) -> None:
        if not self.met[at(state)]:
            self.met[state] = True
            self.mind.restrict(state, self.legal[state])
            self.position[0]["crowded"] |= state >= self.crowded_from

    def begin(self, state: int) -> int:
        self.meet(state)
        self.beginnings[at(state)] += 1
        now = self.position[0]
        now["state"], now["action"] = state, self.mind.act(state)
        return int(now["action"])

    def absorb(
        self, step: Transition, truncated: bool, next_action: int
    ) -> tuple[float, float, float, int]:
        """Learn from a step and add it to the episode's figures."""
        if not step.terminated:
            self.meet(step.next_state)
        old, target, new, next_action = self.mind.learn(step, next_action)
        now = self.position[0]
        second_player = self.mind.rule.gamma < 0 and now["length"] % 2 == 1
        now["score"] += -step.reward if second_player else step.reward
        now["length"] += 1
        now["largest_reward"] = max(now["largest_reward"], abs(step.reward))
        if step.terminated or truncated:
            episode = at(self.mind.rule.clock[0]["episodes"])
            self.returns[episode], self.lengths[episode] = now["score"], now["length"]
            now["length"], now["score"] = 0, 0.0
            now["terminations"] += step.terminated
            self.mind.end_episode()
        return old, target, new, next_action

    def react(self, next_state: int, reward: float, terminated: bool, truncated: bool) -> int:
        """Take in the outcome of the pending action. Returns the next one, NO_ACTION or PAUSE."""
        now = self.position[0]
        truncated |= now["length"] + 1 >= now["max_steps"]
        step = Transition(now["state"], now["action"], reward, next_state, terminated)
        old, target, _, action = self.absorb(step, truncated, NO_ACTION)
        if self.mind.has_diverged(target - old, now["largest_reward"]):
            now["diverged"] = True
            return PAUSE
        pause = now["crowded"] or not self.mind.memory.has_room()
        if terminated or truncated:
            action = NO_ACTION
            pause |= self.mind.rule.clock[0]["episodes"] >= now["last_episode"]
        elif action == NO_ACTION:
            action = self.mind.act(next_state)
        now["state"], now["action"] = next_state, action
        return PAUSE if pause else action


def meet_every_state(life: Life) -> Life:
    """For a loop that does not look whether a state is new. The life must have no scout."""
    restrict_all(life.mind.rule.values, life.legal)
    life.met[:] = True
    return life


@inline
def live(life: Any, world: World, state: int, action: int, steps: int) -> bool:
    """Take up to `steps` steps; False if the world failed. Python runs this for its own worlds."""
    for _ in range(steps):
        if action == NO_ACTION:
            state = world.reset()
            if state == FAILED:
                return False
            action = life.begin(state)
        state, reward, terminated, truncated = world.step(state, action)
        if state == FAILED:
            return False
        action = life.react(state, reward, terminated, truncated)
        if action == PAUSE:
            break
    return True


@kernel
def live_compiled(life: Life, world: World, state: int, action: int, steps: int) -> bool:
    return live(life, world, state, action, steps)
