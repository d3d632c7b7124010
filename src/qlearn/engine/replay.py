"""Learning again from stored steps."""

from typing import NamedTuple

import numpy as np

from qlearn.engine.arrays import Ints, Records, at, wide
from qlearn.engine.compiler import kernel, part
from qlearn.engine.randomness import Stream
from qlearn.engine.rule import Rule, Transition

STORED_STEP = np.dtype(
    [
        ("reward", "f8"),
        ("state", "i4"),
        ("action", "i4"),
        ("next_state", "i4"),
        ("terminated", "?"),
    ],
    align=True,
)


@part
class NoMemory(NamedTuple):
    unused: bool = False

    def has_room(self) -> bool:
        return True

    def rehearse(self, rule: Rule, step: Transition) -> None:
        pass


@part
class Buffer(NamedTuple):
    """The latest steps, replayed uniformly."""

    updates: int
    steps: Records
    stored: Ints
    """How many steps were ever stored."""

    def has_room(self) -> bool:
        return True

    def rehearse(self, rule: Rule, step: Transition) -> None:
        self.store(step)
        for _ in range(self.updates):
            rule.relearn(self.sample(rule.rng), rule.values.pick_side(rule.rng))

    def store(self, step: Transition) -> None:
        slot = self.steps[at(self.stored[0] % len(self.steps))]
        slot["state"], slot["action"], slot["reward"] = step.state, step.action, step.reward
        slot["next_state"], slot["terminated"] = step.next_state, step.terminated
        self.stored[0] += 1

    def sample(self, rng: Stream) -> Transition:
        return self.recall(rng.below(min(self.stored[0], len(self.steps))))

    def recall(self, place: int) -> Transition:
        slot = self.steps[at(place)]
        state, action, next_state = (
            wide(slot["state"]),
            wide(slot["action"]),
            wide(slot["next_state"]),
        )
        return Transition(state, action, slot["reward"], next_state, slot["terminated"])


@kernel
def study(buffer: Buffer, rule: Rule, updates: int) -> None:
    """Replay with no real steps in between. Then it is the updates that move the schedules."""
    for _ in range(updates):
        step, side = buffer.sample(rule.rng), rule.values.pick_side(rule.rng)
        rule.count_step(step.state, step.action, side)
        rule.relearn(step, side)
