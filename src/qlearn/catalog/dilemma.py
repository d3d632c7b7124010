"""The repeated prisoner's dilemma."""

import numpy as np

from qlearn import checks
from qlearn.problems.game import Game


def prisoners_dilemma(
    temptation: float = 5,
    reward: float = 3,
    punishment: float = 1,
    sucker: float = 0,
    memory: int = 1,
) -> Game:
    for payoff in (temptation, reward, punishment, sucker):
        checks.number("A payoff", payoff)
    first = np.array([[reward, sucker], [temptation, punishment]])
    return Game([first, first.T], [("cooperate", "defect")] * 2, gamma=0.95, memory=memory)
