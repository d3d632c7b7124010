"""What the next state is worth: the one place where the methods differ."""

from typing import NamedTuple, Protocol

from qlearn.engine.arrays import Floats
from qlearn.engine.compiler import part
from qlearn.engine.exploration import Chooser, greedy_mean
from qlearn.engine.outlook import Outlook


class Ahead(NamedTuple):
    """All that a target may look at in a state."""

    state: int
    action: int
    """The action taken there; only set for a target that `needs_action`."""
    picker: Outlook
    """The values to pick an action by."""
    valuer: Outlook
    """The values to read its worth from: the same, unless learning is double."""
    behaviour: Chooser


class Target(Protocol):
    def needs_action(self) -> bool:
        """Whether the next action must be chosen before the update."""

    def worth(self, ahead: Ahead) -> float: ...

    def follow(self, ahead: Ahead) -> float:
        """The share of an eligibility trace that survives `ahead.action`. Later errors only count
        for earlier steps as far as the target policy would have acted alike."""


@part
class Maximum(NamedTuple):
    """Q-learning: the best action's value."""

    unused: bool = False  # Numba cannot compile an empty tuple

    def needs_action(self) -> bool:
        return False

    def worth(self, ahead: Ahead) -> float:
        return greedy_mean(ahead.picker, ahead.valuer)

    def follow(self, ahead: Ahead) -> float:
        return 1.0 if ahead.picker.of(ahead.action) == ahead.picker.best else 0.0


@part
class NextAction(NamedTuple):
    """Sarsa: the value of the action that comes next."""

    unused: bool = False

    def needs_action(self) -> bool:
        return True

    def worth(self, ahead: Ahead) -> float:
        return ahead.valuer.of(ahead.action)

    def follow(self, ahead: Ahead) -> float:
        return 1.0


@part
class Expectation(NamedTuple):
    """Expected Sarsa: the mean value under the agent's own policy."""

    unused: bool = False

    def needs_action(self) -> bool:
        return False

    def worth(self, ahead: Ahead) -> float:
        return ahead.behaviour.expectation(ahead.picker, ahead.valuer)

    def follow(self, ahead: Ahead) -> float:
        return 1.0


@part
class OffPolicyExpectation(NamedTuple):
    """Expected Sarsa toward another policy over the same values."""

    policy: Chooser

    def needs_action(self) -> bool:
        return False

    def worth(self, ahead: Ahead) -> float:
        return self.policy.expectation(ahead.picker, ahead.valuer)

    def follow(self, ahead: Ahead) -> float:
        return self.policy.probability(ahead.picker, ahead.action)


@part
class FixedExpectation(NamedTuple):
    """Expected Sarsa toward a policy given as a table of probabilities."""

    probabilities: Floats

    def needs_action(self) -> bool:
        return False

    def worth(self, ahead: Ahead) -> float:
        total = 0.0
        for action in range(ahead.valuer.actions):
            if self.probabilities[ahead.state, action] > 0.0:
                total += self.probabilities[ahead.state, action] * ahead.valuer.of(action)
        return total

    def follow(self, ahead: Ahead) -> float:
        return float(self.probabilities[ahead.state, ahead.action])
