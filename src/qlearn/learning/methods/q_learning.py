"""Q-learning (Watkins, 1989)."""

from qlearn.engine import targets
from qlearn.engine.arrays import Floats
from qlearn.learning.agents import Agent


class QLearning(Agent):
    """Learns toward the best next action, whatever it then does. See `Agent` for the keywords."""

    title = "Q-learning"
    on_policy = False

    def engine_target(self, probabilities: Floats | None) -> targets.Target:
        return targets.Maximum()
