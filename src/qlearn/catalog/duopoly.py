"""Firms that set prices under logit demand (Calvano, Calzolari, Denicolò and Pastorello, 2020)."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import optimize, special

from qlearn import checks
from qlearn.engine.arrays import Floats
from qlearn.problems.game import Game
from qlearn.problems.mdp import MAX_STATES

_COST, _QUALITY, _MARGIN = 1.0, 2.0, 0.1


class Pricing(Game):
    nash_price: float
    monopoly_price: float
    nash_profit: float
    monopoly_profit: float

    def profit_gain(self, profit: ArrayLike) -> Floats:
        """0 at a firm's profit in the one-period equilibrium, and 1 at its share of a
        monopoly's."""
        gain = np.subtract(profit, self.nash_profit) / (self.monopoly_profit - self.nash_profit)
        return np.asarray(gain)


def duopoly(prices: int = 15, firms: int = 2, mu: float = 0.25, memory: int = 1) -> Pricing:
    """The prices reach a tenth of their gap beyond the Nash and the monopoly price. The smaller
    `mu`, the more alike are the firms' goods."""
    count, firms = checks.whole("prices", prices, 2, 1000), checks.whole("firms", firms, 2, 8)
    mu = checks.number("mu", mu, 0.01, 10)
    checks.whole("The number of joint moves", count**firms, 1, MAX_STATES)

    def demands(asked: Floats) -> Floats:
        """The first axis is the firm. Buying nothing is worth 0."""
        appeal = np.concatenate([(_QUALITY - asked) / mu, np.zeros((1, *asked.shape[1:]))])
        return np.asarray(special.softmax(appeal, axis=0)[:-1])

    def best_common_price(owned: int) -> tuple[float, float]:
        """And its profit for one firm, when each owner sets the prices of so many firms."""

        def slope(price: float) -> float:
            return float(mu - (price - _COST) * (1 - owned * demands(np.full(firms, price))[0]))

        price = optimize.brentq(slope, _COST, _QUALITY + 20 * mu, xtol=1e-14)
        return price, float((price - _COST) * demands(np.full(firms, price))[0])

    (nash, nash_profit), (monopoly, monopoly_profit) = (
        best_common_price(1),
        best_common_price(firms),
    )
    grid = np.linspace(
        nash - _MARGIN * (monopoly - nash), monopoly + _MARGIN * (monopoly - nash), count
    )
    asked = np.array(np.meshgrid(*[grid] * firms, indexing="ij"))
    game = Pricing(
        (asked - _COST) * demands(asked), [grid.round(5)] * firms, gamma=0.95, memory=memory
    )
    game.nash_price, game.nash_profit = nash, nash_profit
    game.monopoly_price, game.monopoly_profit = monopoly, monopoly_profit
    return game
