"""Expected Sarsa (van Seijen and others, 2009)."""

from dataclasses import dataclass
from typing import Any

from qlearn import checks
from qlearn.checks import set_fields
from qlearn.engine import targets
from qlearn.engine.arrays import Floats
from qlearn.engine.exploration import EpsilonGreedy
from qlearn.errors import QlearnError
from qlearn.learning import given_tables
from qlearn.learning.agents import Agent
from qlearn.problems.given_policies import GivenPolicy


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ExpectedSarsa(Agent):
    """Learns toward the mean over next actions: by its own policy, or by a separate target.

    target_epsilon: the target is ε-greedy with this ε. At 0 that is Q-learning.
    target_policy: the target is this policy, in any form that `evaluate` takes.
    """

    title = "Expected Sarsa"

    target_epsilon: float | None = None
    target_policy: GivenPolicy | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.target_epsilon is not None:
            if self.target_policy is not None:
                raise QlearnError("Give target_epsilon or target_policy, not both.")
            set_fields(
                self, target_epsilon=checks.number("target_epsilon", self.target_epsilon, 0, 1)
            )
        if self.target_policy is not None:
            policy = given_tables.checked_policy("target_policy", self.target_policy)
            set_fields(self, target_policy=policy)

    @property
    def on_policy(self) -> bool:
        return self.target_epsilon is None and self.target_policy is None

    @property
    def fixed_policy(self) -> Any:
        return self.target_policy

    def reads_probabilities(self) -> bool:
        return self.on_policy

    def engine_target(self, probabilities: Floats | None) -> targets.Target:
        if probabilities is not None:
            return targets.FixedExpectation(probabilities)
        if self.target_epsilon is not None:
            return targets.OffPolicyExpectation(EpsilonGreedy(self.target_epsilon))
        return targets.Expectation()
