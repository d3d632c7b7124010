"""Playing episodes with a fixed policy, to estimate its value."""

from typing import Any, NamedTuple

import numpy as np

from qlearn.engine.arrays import Bools, Ints, Records, wide
from qlearn.engine.compiler import inline, kernel, part
from qlearn.engine.episodes import FAILED
from qlearn.engine.outlook import NO_ACTION
from qlearn.engine.randomness import Stream

EPISODE = np.dtype(
    [
        ("value", "f8"),
        ("score", "f8"),
        ("total", "f8"),  # the score with no time limit
        ("warm_up_total", "f8"),
        ("midway_total", "f8"),  # halfway through what follows the warm-up
        ("limited_value", "f8"),  # the value within the time limit
        ("least_reward", "f8"),
        ("greatest_reward", "f8"),
        ("weight", "f8"),
        ("last_reward", "f8"),
        ("length", "i8"),
        ("state", "i8"),
        ("guesses", "i8"),  # steps in states that the policy does not know
        ("terminated", "?"),
        ("truncated", "?"),
    ],
    align=True,
)

NOT_BEGUN = -2
"""As the state of an episode."""

WARM_UP_PARTS = 5
"""The first of so many parts of the longest possible episode is its warm-up."""


class Course(NamedTuple):
    gamma: float
    epsilon: float
    value_steps: int
    score_steps: int
    seeds: Ints
    """One for each episode, so that two policies meet the same luck."""
    rng: Stream


@part
class TableActor(NamedTuple):
    choices: Ints
    legal: Bools

    def preferred(self, state: int) -> int:
        return wide(self.choices[state]) if state < len(self.choices) else NO_ACTION

    def any_legal(self, state: int, position: float) -> int:
        """The legal action at a `position` in [0, 1) among them."""
        count = 0
        for allowed in self.legal[state]:
            count += int(allowed)
        remaining, chosen = int(position * count), 0
        for allowed in self.legal[state]:
            remaining -= int(allowed)
            chosen += remaining >= 0
        return chosen


@inline
def warm_up_and_midway(last_step: int) -> tuple[int, int]:
    """The steps after which an episode's total is noted."""
    warm_up = last_step // WARM_UP_PARTS
    return warm_up, (warm_up + last_step) // 2


@inline
def roll_out(
    world: Any, actor: Any, course: Course, episodes: Records, index: int, steps: int
) -> tuple[int, int, bool]:
    """Go on from episode `index` for up to `steps` steps. Python runs this for its own worlds.

    Returns the episode reached, the steps left over, and False if the world failed.
    """
    last_step = max(course.value_steps, course.score_steps)
    warm_up, midway = warm_up_and_midway(last_step)
    while index < len(episodes):
        record = episodes[index]
        if record["state"] == NOT_BEGUN:
            world.reseed(course.seeds[index])
            record["state"] = world.reset()
        state, length = wide(record["state"]), wide(record["length"])
        if state == FAILED:
            return index, steps, False
        value, score = float(record["value"]), float(record["score"])
        total, weight = float(record["total"]), float(record["weight"])
        limited_value, last_reward = float(record["limited_value"]), float(record["last_reward"])
        least, greatest = float(record["least_reward"]), float(record["greatest_reward"])
        terminated = truncated = False
        for _ in range(min(steps, last_step - length)):
            if course.epsilon > 0.0 and course.rng.uniform() < course.epsilon:
                action = actor.any_legal(state, course.rng.uniform())
            else:
                action = actor.preferred(state)
            if action == NO_ACTION:
                action = actor.any_legal(state, 0.0)
                record["guesses"] += 1
            next_state, reward, terminated, truncated = world.step(state, action)
            if next_state == FAILED:
                return index, steps, False
            value += weight * reward if length < course.value_steps else 0.0
            total, last_reward = total + reward, reward
            if length < course.score_steps:
                score, limited_value = total, value
            least = reward if reward < least else least
            greatest = reward if reward > greatest else greatest
            state, length = next_state, length + 1
            weight, steps = weight * course.gamma, steps - 1
            if length == warm_up:
                record["warm_up_total"] = total
            elif length == midway:
                record["midway_total"] = total
            if terminated or truncated:
                break
        record["state"], record["length"] = state, length
        record["value"], record["score"] = value, score
        record["total"], record["weight"] = total, weight
        record["limited_value"], record["last_reward"] = limited_value, last_reward
        record["least_reward"], record["greatest_reward"] = least, greatest
        record["terminated"], record["truncated"] = terminated, truncated
        if terminated or truncated or length >= last_step:
            index += 1
        if steps == 0:
            break
    return index, steps, True


@kernel
def roll_out_compiled(
    world: Any, actor: Any, course: Course, episodes: Records, index: int, steps: int
) -> tuple[int, int, bool]:
    return roll_out(world, actor, course, episodes, index, steps)
