"""Simulators whose values are known and hard to sample, for tests and benchmarks of intervals."""

import math
from typing import NamedTuple

import numpy as np

import qlearn as ql


class Case(NamedTuple):
    """The policy always takes action 1, and a baseline action 0."""

    step: object
    gamma: float
    truths: dict
    max_steps: int | None = None

    def problem(self, compiled):
        options = {"gamma": self.gamma, "max_steps": self.max_steps, "compile": compiled}
        return ql.Simulator(lambda rng: 0, self.step, 2, **options)

    def evaluate(self, problem, **options):
        baseline = always(0) if "gain" in self.truths else None
        return ql.evaluate(problem, always(1), baseline=baseline, **options)


def always(action):
    """As a table, which the compiled loop can follow."""
    return ql.solve(ql.MDP.from_arrays(np.ones((1, 2, 1)), [np.eye(2)[action]], gamma=0)).policy


def interval_of(result, figure):
    return getattr(result, "interval" if figure == "value" else f"{figure}_interval")


def endless(step, mean, gamma=0.99):
    return Case(step, gamma, {"value": mean / (1 - gamma), "reward_per_step": mean})


def rare_loss(state, action, rng):
    return 0, -5000.0 if rng.random() < 1e-4 else 1.0, False


def noisy_rare_loss(state, action, rng):
    loss = rng.exponential(5000.0) if rng.random() < 1e-4 else 0.0
    return 0, 1.0 + 0.1 * rng.normal() - loss, False


def rare_bet(state, action, rng):
    return 0, -5000.0 if rng.random() < 1e-4 else 1.0 + 0.1 * rng.normal(), True


def rare_ruin(state, action, rng):
    ruined = rng.random() < 1e-4
    return 0, -5000.0 if ruined else 1.0, ruined


def risky_gain(state, action, rng):
    unlucky = rng.random() < 1e-5
    return 0, 1.0 if action == 0 else -1e5 if unlucky else 1.1, False


def pareto(shape, ends):
    def step(state, action, rng):
        return 0, (1.0 - rng.random()) ** (-1.0 / shape), ends

    return step


def lognormal(state, action, rng):
    return 0, math.exp(2.0 * rng.normal()), True


def doubling(state, action, rng):
    stake = 1.8
    while rng.random() < 0.5:
        stake *= 1.8
    return 0, stake, True


def long_lived(state, action, rng):
    return 0, 1.0, rng.random() < 2e-5


def plain_noise(state, action, rng):
    return 0, 1.0 + rng.normal(), rng.random() < 0.05


RARE_MEAN = 1 - 5001e-4
CASES = {
    "Normal rewards": Case(plain_noise, 0.9, {"value": 1 / 0.145, "score": 20}),
    "Endless, −5,000 once in 10,000": endless(rare_loss, RARE_MEAN),
    "The same at γ = 0.999": endless(rare_loss, RARE_MEAN, 0.999),
    "The same with max_steps=50": Case(
        rare_loss, 0.99, {"value": 100 * RARE_MEAN, "score": 50 * RARE_MEAN}, 50
    ),
    "The same with noise, and losses of any size": endless(noisy_rare_loss, 0.5),
    "One step, −5,000 once in 10,000": Case(rare_bet, 1, {"value": RARE_MEAN}),
    "Ruin once in 10,000": Case(
        rare_ruin, 0.99, {"value": RARE_MEAN / (1 - 0.99 * 0.9999), "score": 1e4 * RARE_MEAN}
    ),
    "A gain with −10⁵ once in 10⁵": Case(risky_gain, 0.99, {"gain": -90.0011}),
    "Endless, Pareto(1.1)": endless(pareto(1.1, False), 11),
    "Endless, Pareto(1.5)": endless(pareto(1.5, False), 3),
    "One step, Pareto(1.1)": Case(pareto(1.1, True), 1, {"value": 11}),
    "One step, Pareto(2.5)": Case(pareto(2.5, True), 1, {"value": 5 / 3}),
    "One step, lognormal(0, 2)": Case(lognormal, 1, {"value": math.exp(2)}),
    "One step, a stake that grows by 1.8": Case(doubling, 1, {"value": 9}),
    "γ = 1, episodes of 50,000 steps": Case(long_lived, 1, {"value": 50_000}),
}
