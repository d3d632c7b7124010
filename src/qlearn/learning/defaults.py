"""What `train` does when it is given no agent."""

from qlearn.features.basis import Basis
from qlearn.learning.agents import Agent
from qlearn.learning.memories import Dyna
from qlearn.learning.methods import QLearning, Sarsa
from qlearn.problems.problem import Problem

REPLAY_FOR_COSTLY_STEPS = Dyna(128, explore=True)


class CertaintyEquivalence(QLearning):
    """Counts its steps into a model, and takes that model's optimal policy. Between solutions,
    Q-learning and count-based exploration take turns to choose the steps."""

    title = "Certainty equivalence with count-based exploration"
    needs_own_stopping = True

    def __repr__(self) -> str:
        return self.title


def default_agent(problem: Problem, keeping: object, self_stopping: bool) -> Agent:
    if isinstance(keeping, Basis):
        return Sarsa(trace=0.0 if keeping.afterstates else 0.8)
    replay = REPLAY_FOR_COSTLY_STEPS if problem.costly_steps else None
    if self_stopping and not problem.takes_turns:
        return CertaintyEquivalence(replay=replay or Dyna(0))
    return QLearning(replay=replay or 0)
