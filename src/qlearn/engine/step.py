"""The learning step, shared by every method, every kind of problem and every interface."""

from typing import NamedTuple

from qlearn.engine.arrays import Bools
from qlearn.engine.compiler import part
from qlearn.engine.credit import Credit
from qlearn.engine.dyna import Counter, Dyna, Sweeper
from qlearn.engine.error_limits import OverflowLimit, RewardLimit
from qlearn.engine.guides import OwnPolicy, Scout
from qlearn.engine.outlook import NO_ACTION
from qlearn.engine.pathfinder import Pathfinder
from qlearn.engine.replay import Buffer, NoMemory
from qlearn.engine.rule import Rule, Transition

Guide = OwnPolicy | Scout | Pathfinder
Memory = NoMemory | Buffer | Counter | Dyna | Sweeper


@part
class Mind(NamedTuple):
    """An agent and all that it has learned."""

    rule: Rule
    credit: Credit
    memory: Memory
    guide: Guide
    error_limit: OverflowLimit | RewardLimit

    def act(self, state: int) -> int:
        return self.guide.lead(self.rule, state)

    def learn(self, step: Transition, next_action: int) -> tuple[float, float, float, int]:
        """Q(S, A) ← Q(S, A) + α [R + γ worth(S′) − Q(S, A)]

        Returns the old value, the target, the new value, and the action that the target assumed,
        which the agent is now bound to take (or NO_ACTION).
        """
        rule = self.rule
        side = rule.values.pick_side(rule.rng)  # double learning's coin: which estimate learns
        rule.count_step(step.state, step.action, side)
        if next_action == NO_ACTION:
            next_action = rule.next_action(step)  # Sarsa's A′

        old = rule.values.value(step.state, step.action, side)  # Q(S, A)
        target = rule.aim(step, next_action, side)  # R + γ worth(S′), or R at the end
        self.credit.assign(rule, step, side, target - old)  # α [target − old], along any trace
        new = rule.values.value(step.state, step.action, side)

        self.memory.rehearse(rule, step)  # replay and planning
        return old, target, new, NO_ACTION if self.guide.overrules() else next_action

    def has_diverged(self, error: float, largest_reward: float) -> bool:
        return self.error_limit.is_exceeded(error, largest_reward, self.rule.clock[0]["steps"])

    def end_episode(self) -> None:
        self.credit.cut()
        self.rule.clock[0]["episodes"] += 1

    def restrict(self, state: int, legal: Bools) -> None:
        self.rule.values.restrict(state, legal)
        self.guide.restrict(state, legal)
