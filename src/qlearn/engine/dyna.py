"""Planning on a model counted from experience: Dyna-Q and prioritised sweeping."""

from typing import NamedTuple

import numpy as np

from qlearn.engine.arrays import Ints, Records, wide
from qlearn.engine.compiler import part
from qlearn.engine.heap import Heap
from qlearn.engine.rule import Rule, Transition

OUTCOME = np.dtype(
    [
        ("reward", "f8"),  # the mean
        ("count", "i8"),
        ("state", "i4"),
        ("action", "i4"),
        ("next_state", "i4"),
        ("terminated", "?"),
        ("sibling", "i4"),  # the same pair's next outcome
        ("converging", "i4"),  # the next outcome that leads to the same state
    ],
    align=True,
)
MODEL_SIZE = np.dtype([("outcomes", "i8"), ("pairs", "i8")])
END_OF_LIST = 0
"""Outcomes are numbered from 1, so that zeroed arrays are an empty model."""


@part
class CountedModel(NamedTuple):
    """Every distinct outcome seen, in linked lists by the pair it follows and the state it enters."""

    actions: int
    outcomes: Records
    first_of_pair: Ints
    first_into_state: Ints
    pair_counts: Ints
    tried_pairs: Ints
    size: Records

    def has_room(self) -> bool:
        return bool(self.size[0]["outcomes"] + 1 < len(self.outcomes))

    def record(self, step: Transition) -> None:
        pair, size = step.state * self.actions + step.action, self.size[0]
        if self.pair_counts[pair] == 0:
            self.tried_pairs[size["pairs"]] = pair
            size["pairs"] += 1
        self.pair_counts[pair] += 1
        outcome = self.outcomes[self.find_outcome(pair, step)]
        outcome["count"] += 1
        outcome["reward"] += (step.reward - outcome["reward"]) / outcome["count"]

    def find_outcome(self, pair: int, step: Transition) -> int:
        next_state = 0 if step.terminated else step.next_state  # all endings are alike
        index = wide(self.first_of_pair[pair])
        while index != END_OF_LIST:
            outcome = self.outcomes[index]
            if outcome["next_state"] == next_state and outcome["terminated"] == step.terminated:
                return index
            index = wide(outcome["sibling"])
        self.size[0]["outcomes"] += 1
        index = wide(self.size[0]["outcomes"])
        outcome = self.outcomes[index]
        outcome["state"], outcome["action"] = step.state, step.action
        outcome["next_state"], outcome["terminated"] = next_state, step.terminated
        outcome["sibling"], self.first_of_pair[pair] = self.first_of_pair[pair], index
        if not step.terminated:
            outcome["converging"] = self.first_into_state[next_state]
            self.first_into_state[next_state] = index
        return index

    def as_step(self, index: int) -> Transition:
        outcome = self.outcomes[index]
        state, action = wide(outcome["state"]), wide(outcome["action"])
        next_state = wide(outcome["next_state"])
        return Transition(state, action, outcome["reward"], next_state, outcome["terminated"])

    def imagine(self, rule: Rule) -> Transition:
        """A pair tried before, and one of its outcomes, as often as each was seen."""
        pair = self.tried_pairs[rule.rng.below(self.size[0]["pairs"])]
        index = wide(self.first_of_pair[pair])
        if self.outcomes[index]["sibling"] != END_OF_LIST:
            remaining = rule.rng.below(self.pair_counts[pair])
            while remaining >= self.outcomes[index]["count"]:
                remaining -= self.outcomes[index]["count"]
                index = wide(self.outcomes[index]["sibling"])
        return self.as_step(index)

    def expected_error(self, rule: Rule, pair: int, side: int) -> float:
        """How far the pair's value is from its target, averaged over its outcomes."""
        target, index = 0.0, wide(self.first_of_pair[pair])
        while index != END_OF_LIST:
            step = self.as_step(index)
            share = self.outcomes[index]["count"] / self.pair_counts[pair]
            target += share * rule.aim(step, rule.next_action(step), side)
            index = wide(self.outcomes[index]["sibling"])
        return target - rule.values.value(pair // self.actions, pair % self.actions, side)


@part
class Dyna(NamedTuple):
    updates: int
    model: CountedModel

    def has_room(self) -> bool:
        return self.model.has_room()

    def rehearse(self, rule: Rule, step: Transition) -> None:
        self.model.record(step)
        for _ in range(self.updates):
            rule.relearn(self.model.imagine(rule))


@part
class Sweeper(NamedTuple):
    """Updates the pairs whose values are most out of date, then queues what leads to them."""

    updates: int
    threshold: float
    model: CountedModel
    queue: Heap

    def has_room(self) -> bool:
        return self.model.has_room()

    def rehearse(self, rule: Rule, step: Transition) -> None:
        model = self.model
        model.record(step)
        self.consider(rule, step.state * model.actions + step.action)
        for _ in range(self.updates):
            if self.queue.is_empty():
                return
            pair = self.queue.pop()
            state, side = pair // model.actions, rule.values.pick_side(rule.rng)
            rule.correct(state, pair % model.actions, side, model.expected_error(rule, pair, side))
            self.consider(rule, pair)  # a step size below 1 leaves some of the error
            index = wide(model.first_into_state[state])
            while index != END_OF_LIST:
                before = model.as_step(index)
                self.consider(rule, before.state * model.actions + before.action)
                index = wide(model.outcomes[index]["converging"])

    def consider(self, rule: Rule, pair: int) -> None:
        error = 0.0
        for side in range(rule.values.side_count()):
            error = max(error, abs(self.model.expected_error(rule, pair, side)))
        if error > self.threshold:
            self.queue.raise_to(pair, error)
