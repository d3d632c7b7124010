"""How large a TD error shows that the values have diverged."""

from typing import NamedTuple

from qlearn.engine.compiler import part

LARGEST_ERROR = 1e300
"""Beyond this the values are about to overflow. Testing the error spares reading them again."""

IMPLAUSIBLE = 20
"""Values this many times what the rewards could add up to have diverged."""


@part
class OverflowLimit(NamedTuple):
    unused: bool = False

    def is_exceeded(self, error: float, largest_reward: float, steps: int) -> bool:
        return not abs(error) < LARGEST_ERROR


@part
class RewardLimit(NamedTuple):
    """For traces on a table. Other tabular updates are averages, which cannot overshoot."""

    horizon: float
    updates_per_step: int
    largest_initial: float

    def plausible(self, largest_reward: float, steps: int) -> float:
        rewards = min(self.horizon, steps * self.updates_per_step)
        return largest_reward * rewards + self.largest_initial

    def is_exceeded(self, error: float, largest_reward: float, steps: int) -> bool:
        limit = min(IMPLAUSIBLE * self.plausible(largest_reward, steps), LARGEST_ERROR)
        return not abs(error) <= limit
