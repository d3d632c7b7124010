"""Which values a real step's error moves: its own pair, a trace of earlier pairs, or none."""

from typing import NamedTuple, Protocol

import numpy as np

from qlearn.engine.arrays import Ints, Records, at, wide
from qlearn.engine.compiler import part
from qlearn.engine.rule import Rule, Transition

TRACE = np.dtype([("state", "i4"), ("action", "i4"), ("eligibility", "f8")])

FAINTEST_TRACE = 1e-6
"""A fainter entry is dropped, so a step costs as much as the live entries and no more."""


class Credit(Protocol):
    def assign(self, rule: Rule, step: Transition, side: int, error: float) -> None: ...

    def cut(self) -> None:
        """Forget the earlier steps, because the episode is over."""


@part
class OneStep(NamedTuple):
    enabled: bool
    """False leaves all learning to replay."""

    def assign(self, rule: Rule, step: Transition, side: int, error: float) -> None:
        if self.enabled:
            rule.correct(step.state, step.action, side, error)

    def cut(self) -> None:
        pass


@part
class Traces(NamedTuple):
    decay: float
    accumulating: bool
    entries: Records
    live: Ints

    def assign(self, rule: Rule, step: Transition, side: int, error: float) -> None:
        followed = rule.target.follow(rule.ahead(step.state, step.action, side))
        fade = rule.gamma * self.decay * followed
        own, kept = 1.0, 0
        for index in range(self.live[0]):
            entry = self.entries[at(index)]
            state, action = wide(entry["state"]), wide(entry["action"])
            eligibility = entry["eligibility"] * fade
            if state == step.state and action == step.action:
                own += eligibility if self.accumulating else 0.0
            elif abs(eligibility) >= FAINTEST_TRACE:
                rule.correct(state, action, side, eligibility * error)
                self.place(kept, state, action, eligibility)
                kept += 1
        rule.correct(step.state, step.action, side, own * error)
        self.place(kept, step.state, step.action, own)
        self.live[0] = kept + 1

    def place(self, index: int, state: int, action: int, eligibility: float) -> None:
        entry = self.entries[at(index)]
        entry["state"], entry["action"], entry["eligibility"] = state, action, eligibility

    def cut(self) -> None:
        self.live[0] = 0
