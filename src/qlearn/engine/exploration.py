"""How action values become a policy: ε-greedy or softmax.

`choose` draws an action, `probability` is an action's chance, and `expectation` is the mean of
`valuer`'s values when actions are chosen by `picker`'s.
"""

import math
from typing import NamedTuple

from qlearn.engine.compiler import inline, part
from qlearn.engine.outlook import ILLEGAL, Outlook
from qlearn.engine.randomness import Stream


@inline
def greedy_mean(picker: Outlook, valuer: Outlook) -> float:
    """`valuer`'s value of `picker`'s best action, averaged over ties."""
    if picker.offset == valuer.offset:  # one estimate plays both roles
        return picker.best
    if picker.ties == 1:
        return valuer.of(picker.first_best)
    total = 0.0
    for action in range(picker.actions):
        total += valuer.of(action) if picker.of(action) == picker.best else 0.0
    return total / picker.ties


@part
class EpsilonGreedy(NamedTuple):
    epsilon: float

    def in_state(self, state: int, level: float) -> "EpsilonGreedy":
        return EpsilonGreedy(level)

    def choose(self, values: Outlook, rng: Stream) -> int:
        if rng.uniform() < self.epsilon:
            return values.nth_legal(rng.below(values.legal_count))
        if values.ties > 1:
            return values.nth_best(rng.below(values.ties))
        return values.first_best

    def probability(self, values: Outlook, action: int) -> float:
        greedy = (values.of(action) == values.best) / values.ties
        return (1.0 - self.epsilon) * greedy + self.epsilon / values.legal_count

    def expectation(self, picker: Outlook, valuer: Outlook) -> float:
        greedy = (1.0 - self.epsilon) * greedy_mean(picker, valuer)
        return greedy + self.epsilon / valuer.legal_count * valuer.legal_total


@part
class Softmax(NamedTuple):
    temperature: float

    def in_state(self, state: int, level: float) -> "Softmax":
        return Softmax(max(level, 5e-324))  # a schedule may reach 0, which is greedy

    def weight(self, values: Outlook, action: int) -> float:
        return math.exp((values.of(action) - values.best) / self.temperature)

    def total_weight(self, values: Outlook) -> float:
        total = 0.0
        for action in range(values.actions):
            total += self.weight(values, action)
        return total

    def choose(self, values: Outlook, rng: Stream) -> int:
        remaining = rng.uniform() * self.total_weight(values)
        for action in range(values.actions):
            remaining -= self.weight(values, action)
            if remaining < 0.0:
                return action
        return values.first_best  # only through rounding

    def probability(self, values: Outlook, action: int) -> float:
        return self.weight(values, action) / self.total_weight(values)

    def expectation(self, picker: Outlook, valuer: Outlook) -> float:
        total, weights = 0.0, 0.0
        for action in range(picker.actions):
            if picker.of(action) > ILLEGAL:
                weight = self.weight(picker, action)
                total += weight * valuer.of(action)
                weights += weight
        return total / weights


Chooser = EpsilonGreedy | Softmax
