"""The update rule: values, a target to move them toward, and the schedules that say how far."""

from typing import NamedTuple

import numpy as np

from qlearn.engine.arrays import Ints, Records, at
from qlearn.engine.compiler import part
from qlearn.engine.exploration import Chooser
from qlearn.engine.outlook import NO_ACTION
from qlearn.engine.randomness import Stream
from qlearn.engine.schedule import BY_VISIT, Schedule
from qlearn.engine.store import Store
from qlearn.engine.targets import Ahead, Target

CLOCK = np.dtype([("steps", "i8"), ("episodes", "i8")])


class Transition(NamedTuple):
    state: int
    action: int
    reward: float
    next_state: int
    terminated: bool


@part
class Rule(NamedTuple):
    values: Store
    target: Target
    gamma: float
    """Negative where two players take turns: what the next state is worth, the mover loses."""
    alpha: Schedule
    exploration: Schedule
    chooser: Chooser
    rng: Stream
    clock: Records
    state_visits: Ints
    """Only counted when exploration is scheduled by them."""

    def behaviour(self, state: int) -> Chooser:
        now = self.clock[0]
        by_visit = self.exploration.clock == BY_VISIT
        visits = self.values.familiarity(state, self.state_visits) if by_visit else 0
        return self.chooser.in_state(
            state, self.exploration.current(now["steps"], now["episodes"], visits)
        )

    def draw_action(self, state: int) -> int:
        return self.behaviour(state).choose(self.values.look(state), self.rng)

    def count_step(self, state: int, action: int, side: int) -> None:
        """Record a real step. Replayed ones leave the schedules where they are."""
        self.clock[0]["steps"] += 1
        self.values.visit(state, action, side)
        if self.exploration.clock == BY_VISIT:
            self.state_visits[at(state)] += 1

    def step_size(self, state: int, action: int, side: int) -> float:
        now = self.clock[0]
        earlier_visits = max(self.values.visit_count(state, action, side) - 1, 0)
        return self.alpha.current(now["steps"] - 1, now["episodes"], earlier_visits)

    def ahead(self, state: int, action: int, side: int) -> Ahead:
        picker, valuer = self.values.picker(state, side), self.values.valuer(state, side)
        return Ahead(state, action, picker, valuer, self.behaviour(state))

    def next_action(self, step: Transition) -> int:
        """The next action, for a target that must know it before the update."""
        if self.target.needs_action() and not step.terminated:
            return self.draw_action(step.next_state)
        return NO_ACTION

    def aim(self, step: Transition, next_action: int, side: int) -> float:
        """The target: the reward, plus the next state's discounted worth if the episode goes on."""
        if step.terminated:
            return step.reward
        return step.reward + self.gamma * self.target.worth(
            self.ahead(step.next_state, next_action, side)
        )

    def correct(self, state: int, action: int, side: int, error: float) -> None:
        self.values.nudge(state, action, side, self.step_size(state, action, side) * error)

    def relearn(self, step: Transition, side: int) -> None:
        """Update from a stored step. Sarsa's next action is drawn afresh, from today's policy."""
        target = self.aim(step, self.next_action(step), side)
        old = self.values.value(step.state, step.action, side)
        self.correct(step.state, step.action, side, target - old)
