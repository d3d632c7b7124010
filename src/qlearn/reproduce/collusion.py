"""Calvano and others: two Q-learners that set prices learn to keep them high, and to punish a
cut."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes

import qlearn as ql
from qlearn.reproduce.findings import Finding

STABLE = 100_000


def firm(market: Any) -> ql.Agent:
    start = np.tile(market.mean_payoffs(0) / (1 - market.gamma), (len(market.states), 1))
    epsilon = ql.Decay(1, math.exp(-4e-6 * 1e7), steps=10**7, shape="exponential")
    return ql.QLearning(alpha=0.15, epsilon=epsilon, initial=start)


def run(ax: Axes, runs: int = 1000) -> list[Finding]:
    market: Any = ql.load("duopoly")
    study: Any = ql.sweep(market, [firm(market)], seeds=runs, stable=STABLE)
    gains = market.profit_gain(study.payoffs[0].mean(axis=1))

    shown = (ql.train(market, firm(market), stable=STABLE, seed=n) for n in range(min(runs, 30)))
    prices = np.mean([one.deviation(0).moves for one in shown], axis=0)
    ax.plot(prices[:, 0], "o-", prices[:, 1], "s--")
    for price, style in ((market.monopoly_price, "-."), (market.nash_price, ":")):
        ax.axhline(price, color="k", linestyle=style, linewidth=1)
    ax.legend(["The firm that cuts its price", "Its rival", "Monopoly", "Nash"], loc="center right")
    ax.set(xlabel="Period", ylabel="Mean price")
    error = 0.004 * math.sqrt(max(1, 1000 / runs))
    return [
        Finding("Profit gain", gains.mean(), 0.849, 3 * error, key="profit_gain"),
        Finding("Millions of periods in a run", study.steps.mean() / 1e6, 1.8, 0.2),
        Finding("Nash price", market.nash_price, 1.47293, 1e-5),
        Finding("Monopoly price", market.monopoly_price, 1.92498, 1e-5),
    ]
