"""A model of the problem, counted from the agent's own steps."""

from typing import NamedTuple

import numpy as np

from qlearn.engine.arrays import Ints, Records, at, wide
from qlearn.engine.compiler import kernel, part
from qlearn.engine.randomness import scramble
from qlearn.engine.rule import Rule, Transition

OUTCOME = np.dtype(
    [
        ("reward", "f8"),  # the mean
        ("scatter", "f8"),  # the sum of the rewards' squared distances from it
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
MODEL_SIZE = np.dtype([("outcomes", "i8"), ("pairs", "i8"), ("noisy", "?")], align=True)
END_OF_LIST = 0
"""Outcomes are numbered from 1, so that zeroed arrays are an empty model."""


@part
class CountedModel(NamedTuple):
    """Every distinct outcome seen, in linked lists by the pair it follows and the state it
    enters."""

    actions: int
    outcomes: Records
    first_of_pair: Ints
    first_into_state: Ints
    pair_counts: Ints
    tried_pairs: Ints
    size: Records
    buckets: Ints
    """A hash table of the outcomes. Its length is a power of two."""

    def spare_outcomes(self) -> int:
        return int(len(self.outcomes) - 1 - self.size[0]["outcomes"])

    def record(self, step: Transition) -> None:
        if step.terminated:  # all endings are alike
            step = Transition(step.state, step.action, step.reward, 0, True)
        bucket = self.bucket_of(step)
        if self.buckets[bucket] == END_OF_LIST:
            self.buckets[bucket] = self.add_outcome(step)
        outcome = self.outcomes[at(self.buckets[bucket])]
        self.pair_counts[at(step.state * self.actions + step.action)] += 1
        outcome["count"] += 1
        surprise = step.reward - outcome["reward"]
        outcome["reward"] += surprise / outcome["count"]
        outcome["scatter"] += surprise * (step.reward - outcome["reward"])
        self.size[0]["noisy"] |= outcome["scatter"] > 0 or outcome["sibling"] != END_OF_LIST

    def home_bucket(self, step: Transition) -> int:
        key = ((step.state * self.actions + step.action) << 32) + step.next_state * (
            not step.terminated
        )
        return wide(scramble(np.uint64(key))) & (len(self.buckets) - 1)

    def bucket_of(self, step: Transition) -> int:
        """Where the outcome is in the hash table, or the free place where it belongs."""
        bucket, last = self.home_bucket(step), len(self.buckets) - 1
        while self.buckets[at(bucket)] != END_OF_LIST:
            held = self.as_step(wide(self.buckets[at(bucket)]))
            same_pair = held.state == step.state and held.action == step.action
            if same_pair and (held.next_state, held.terminated) == (
                step.next_state,
                step.terminated,
            ):
                break
            bucket = (bucket + 1) & last
        return bucket

    def add_outcome(self, step: Transition) -> int:
        pair, size = step.state * self.actions + step.action, self.size[0]
        if self.pair_counts[pair] == 0:
            self.tried_pairs[size["pairs"]] = pair
            size["pairs"] += 1
        size["outcomes"] += 1
        index = wide(size["outcomes"])
        outcome = self.outcomes[index]
        outcome["state"], outcome["action"] = step.state, step.action
        outcome["next_state"], outcome["terminated"] = step.next_state, step.terminated
        outcome["sibling"], self.first_of_pair[pair] = self.first_of_pair[pair], index
        if not step.terminated:
            outcome["converging"] = self.first_into_state[step.next_state]
            self.first_into_state[step.next_state] = index
        return index

    def as_step(self, index: int) -> Transition:
        outcome = self.outcomes[at(index)]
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


@kernel
def fill_buckets(model: CountedModel) -> None:
    for index in range(1, model.size[0]["outcomes"] + 1):
        model.buckets[model.bucket_of(model.as_step(index))] = index
