"""Who picks the agent's actions: its own policy, or a scout that seeks what was seldom tried."""

import math
from typing import NamedTuple

import numpy as np

from qlearn.engine.arrays import Bools, Records, wide
from qlearn.engine.compiler import part
from qlearn.engine.exploration import EpsilonGreedy
from qlearn.engine.outlook import NO_ACTION
from qlearn.engine.rule import Rule
from qlearn.engine.table import Ranked

SCOUTING = np.dtype([("leading", "?"), ("state", "i8"), ("action", "i8")], align=True)

UNTRIED_NOVELTY = 1.0
_NOVELTY_DISCOUNT = 0.99
_NOVELTY_STEP = 0.25
_SCOUT_EPSILON = 0.02


@part
class OwnPolicy(NamedTuple):
    unused: bool = False

    def lead(self, rule: Rule, state: int) -> int:
        return rule.draw_action(state)

    def overrules(self) -> bool:
        return False

    def restrict(self, state: int, legal: Bools) -> None:
        pass


@part
class Scout(NamedTuple):
    """Q-learning on a reward of 1/√visits, which leads through long corridors to what is unknown.

    It never sees the real rewards, so it works alike whatever their sign and scale. For the scout
    a reset is one more move: it may end an episode in order to get back to the start.
    """

    novelty: Ranked
    last: Records

    def lead(self, rule: Rule, state: int) -> int:
        last = self.last[0]
        if not last["leading"]:
            last["action"] = NO_ACTION
            return rule.draw_action(state)
        if last["action"] != NO_ACTION:
            self.appraise(rule, wide(last["state"]), wide(last["action"]), state)
        action = EpsilonGreedy(_SCOUT_EPSILON).choose(self.novelty.outlook(state), rule.rng)
        last["state"], last["action"] = state, action
        return action

    def overrules(self) -> bool:
        """Whether the next action is the scout's. Sarsa's own is then only imagined, as in
        replay."""
        return bool(self.last[0]["leading"])

    def appraise(self, rule: Rule, state: int, action: int, next_state: int) -> None:
        bonus = 1.0 / math.sqrt(rule.values.visit_count(state, action, 0) + 1.0)
        target = bonus + _NOVELTY_DISCOUNT * (self.novelty.outlook(next_state).best - bonus)
        old = self.novelty.read(state, action)
        self.novelty.write(state, action, old + _NOVELTY_STEP * (target - old))

    def restrict(self, state: int, legal: Bools) -> None:
        self.novelty.restrict(state, legal)
