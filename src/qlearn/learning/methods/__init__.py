"""The built-in methods, a file each. They differ only in their target."""

from qlearn.learning.agents import Agent
from qlearn.learning.methods.expected_sarsa import ExpectedSarsa as ExpectedSarsa
from qlearn.learning.methods.q_learning import QLearning as QLearning
from qlearn.learning.methods.sarsa import Sarsa as Sarsa

AGENTS: dict[str, type[Agent]] = {
    "q-learning": QLearning,
    "sarsa": Sarsa,
    "expected-sarsa": ExpectedSarsa,
}
"""By the name that the command line and saved runs use."""
