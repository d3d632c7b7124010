"""Planning on a model counted from experience: Dyna-Q and prioritised sweeping."""

from typing import NamedTuple

from qlearn.engine.arrays import Ints, at, wide
from qlearn.engine.compiler import kernel, part
from qlearn.engine.counted_model import END_OF_LIST, CountedModel
from qlearn.engine.heap import Heap
from qlearn.engine.replay import Buffer
from qlearn.engine.rule import Rule, Transition


@part
class Counter(NamedTuple):
    """Only counts, for a model that is solved later. It can therefore count in batches: a large
    model lies outside the cache, and a batch waits for all of its records at once."""

    model: CountedModel
    batch: Buffer
    touched: Ints
    """Only there so that the compiler keeps the reads that fetch those records."""

    def has_room(self) -> bool:
        return self.model.spare_outcomes() >= len(self.batch.steps)

    def rehearse(self, rule: Rule, step: Transition) -> None:
        self.batch.store(step)
        if self.batch.stored[0] == len(self.batch.steps):
            self.count_batch()

    def count_batch(self) -> None:
        model, size = self.model, self.batch.stored[0]
        for place in range(size):
            self.touched[place] = model.buckets[at(model.home_bucket(self.batch.recall(place)))]
        for place in range(size):
            outcome = model.outcomes[at(self.touched[place])]
            self.touched[place] = outcome["reward"] > outcome["next_state"]
        for place in range(size):
            model.record(self.batch.recall(place))
        self.batch.stored[0] = 0


@kernel
def catch_up(counter: Counter) -> None:
    counter.count_batch()


@part
class Dyna(NamedTuple):
    updates: int
    model: CountedModel

    def has_room(self) -> bool:
        return self.model.spare_outcomes() > 0

    def rehearse(self, rule: Rule, step: Transition) -> None:
        self.model.record(step)
        for _ in range(self.updates):
            rule.relearn(self.model.imagine(rule), rule.values.pick_side(rule.rng))


@part
class Sweeper(NamedTuple):
    """Updates the pairs whose values are most out of date, then queues what leads to them."""

    updates: int
    threshold: float
    model: CountedModel
    queue: Heap

    def has_room(self) -> bool:
        return self.model.spare_outcomes() > 0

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
