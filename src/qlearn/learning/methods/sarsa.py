"""Sarsa (Rummery and Niranjan, 1994)."""

from qlearn.engine import targets
from qlearn.engine.arrays import Floats
from qlearn.learning.agents import Agent
from qlearn.learning.memories import PrioritisedSweeping


class Sarsa(Agent):
    """Learns toward the action that it takes next. See `Agent` for the keywords."""

    title = "Sarsa"
    on_policy = True

    def reads_probabilities(self) -> bool:
        """Sweeps average over the next action. A drawn one would leave errors that never fade,
        and those would keep all other pairs from the head of the queue."""
        return isinstance(self.replay, PrioritisedSweeping)

    def engine_target(self, probabilities: Floats | None) -> targets.Target:
        return targets.Expectation() if self.reads_probabilities() else targets.NextAction()
