"""A guide for costly steps: it takes the shortest known way to a pair that was never tried."""

from typing import NamedTuple

import numpy as np

from qlearn.engine.arrays import Bools, Ints, Records, wide
from qlearn.engine.compiler import part
from qlearn.engine.counted_model import END_OF_LIST, CountedModel
from qlearn.engine.exploration import EpsilonGreedy
from qlearn.engine.guides import OwnPolicy, Scout
from qlearn.engine.outlook import ILLEGAL, NO_ACTION
from qlearn.engine.rule import Rule

MARK = np.dtype([("search", "i8"), ("first_action", "i8"), ("barren_at", "i8"), ("queued", "i8")])
"""For each state: the search that last reached it and by which first action, and how many outcomes
were known when a search from it last found nothing. `queued` is the searches' queue."""

_FARTHEST_STATES = 500
_EPSILON_WITHOUT_NOISE = 0.05


@part
class Pathfinder(NamedTuple):
    model: CountedModel
    marks: Records
    searches: Ints
    confirming: Bools
    """One flag: whether pairs are tried again although no outcome has varied."""
    fallback: OwnPolicy | Scout

    def lead(self, rule: Rule, state: int) -> int:
        action = self.untried_action(rule, state)
        if action == NO_ACTION:
            action = self.toward_untried(rule, state)
        if action != NO_ACTION:
            return action
        if self.model.size[0]["noisy"] or self.confirming[0]:
            return self.fallback.lead(rule, state)
        # Where nothing has ever varied, trying a pair again is unlikely to teach anything.
        return EpsilonGreedy(_EPSILON_WITHOUT_NOISE).choose(rule.values.look(state), rule.rng)

    def is_untried(self, rule: Rule, state: int, action: int) -> bool:
        untried = self.model.pair_counts[state * self.model.actions + action] == 0
        return bool(untried and rule.values.look(state).of(action) > ILLEGAL)

    def untried_action(self, rule: Rule, state: int) -> int:
        chosen, count = NO_ACTION, 0
        for action in range(self.model.actions):
            if self.is_untried(rule, state, action):
                count += 1
                chosen = action if rule.rng.below(count) == 0 else chosen
        return chosen

    def toward_untried(self, rule: Rule, origin: int) -> int:
        """Breadth first over the outcomes seen so far."""
        model, marks, search = self.model, self.marks, self.searches[0] + 1
        self.searches[0] = search
        if marks[origin]["barren_at"] == model.size[0]["outcomes"]:
            return NO_ACTION
        marks[0]["queued"], marks[origin]["search"], head, tail = origin, search, 0, 1
        while head < min(tail, _FARTHEST_STATES):
            state, head = wide(marks[head]["queued"]), head + 1
            for action in range(model.actions):
                first = action if state == origin else wide(marks[state]["first_action"])
                if self.is_untried(rule, state, action):
                    return first
                index = wide(model.first_of_pair[state * model.actions + action])
                while index != END_OF_LIST:
                    outcome = model.outcomes[index]
                    mark, index = marks[outcome["next_state"]], wide(outcome["sibling"])
                    if not outcome["terminated"] and mark["search"] != search:
                        mark["search"], mark["first_action"] = search, first
                        marks[tail]["queued"], tail = outcome["next_state"], tail + 1
        marks[origin]["barren_at"] = model.size[0]["outcomes"]
        return NO_ACTION

    def overrules(self) -> bool:
        return True

    def restrict(self, state: int, legal: Bools) -> None:
        self.fallback.restrict(state, legal)
