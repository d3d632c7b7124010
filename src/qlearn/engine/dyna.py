"""Planning on a model counted from experience: Dyna-Q and prioritised sweeping."""

from typing import NamedTuple

from qlearn.engine.arrays import wide
from qlearn.engine.compiler import part
from qlearn.engine.counted_model import END_OF_LIST, CountedModel
from qlearn.engine.heap import Heap
from qlearn.engine.rule import Rule, Transition


@part
class Dyna(NamedTuple):
    updates: int
    model: CountedModel

    def has_room(self) -> bool:
        return self.model.has_room()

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
