"""Learning again from stored steps."""

from typing import NamedTuple

import numpy as np

from qlearn.engine.arrays import Ints, Records, at, wide
from qlearn.engine.compiler import part
from qlearn.engine.rule import Rule, Transition

STORED_STEP = np.dtype(
    [("reward", "f8"), ("state", "i4"), ("action", "i4"), ("next_state", "i4"), ("terminated", "?")],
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
        slot = self.steps[at(self.stored[0] % len(self.steps))]
        slot["state"], slot["action"], slot["reward"] = step.state, step.action, step.reward
        slot["next_state"], slot["terminated"] = step.next_state, step.terminated
        self.stored[0] += 1
        self.replay(rule, self.updates)

    def replay(self, rule: Rule, updates: int) -> None:
        size = min(self.stored[0], len(self.steps))
        for _ in range(updates):
            slot = self.steps[at(rule.rng.below(size))]
            state, action = wide(slot["state"]), wide(slot["action"])
            next_state = wide(slot["next_state"])
            rule.relearn(Transition(state, action, slot["reward"], next_state, slot["terminated"]))
