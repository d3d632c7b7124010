"""The textbook methods in plain Python, sharing nothing with the package."""

import itertools
from typing import NamedTuple

import numpy as np

import qlearn as ql


class Arrays(NamedTuple):
    P: np.ndarray
    R: np.ndarray
    legal: np.ndarray
    terminal: list
    gamma: float

    def problem(self, **options):
        options["layout"] = "state-first"
        return ql.MDP.from_arrays(
            self.P, self.R, gamma=self.gamma, terminal=self.terminal, legal=self.legal, **options
        )

    def backup(self, v):
        q = np.where(self.legal, self.R + self.gamma * self.P @ v, -np.inf)
        q[self.terminal] = 0
        return q

    def policy_value(self, shares):
        moves, rewards = np.einsum("sa,sat->st", shares, self.P), (shares * self.R).sum(axis=1)
        moves[self.terminal], rewards[self.terminal] = 0, 0
        return np.linalg.solve(np.eye(len(moves)) - self.gamma * moves, rewards)

    def shares(self, choices, epsilon=0.0):
        at_random = self.legal / self.legal.sum(axis=1, keepdims=True)
        return (1 - epsilon) * np.eye(self.R.shape[1])[list(choices)] + epsilon * at_random

    def best_of_all_policies(self, epsilon=0.0):
        policies = itertools.product(*map(np.flatnonzero, self.legal))
        return np.max([self.policy_value(self.shares(p, epsilon)) for p in policies], axis=0)


def random_arrays(seed, states=5, actions=3, gamma=0.9, ends=True):
    rng = np.random.default_rng(seed)
    P = rng.random((states, actions, states)) * (rng.random((states, actions, states)) < 0.6)
    P[..., -1] += 0.1
    legal = rng.random((states, actions)) < 0.75
    legal[np.arange(states), rng.integers(actions, size=states)] = True
    R = rng.normal(size=(states, actions))
    return Arrays(P / P.sum(axis=2, keepdims=True), R, legal, [states - 1] if ends else [], gamma)


def epsilon_greedy(values, epsilon):
    legal, best = values > -np.inf, values == values.max()
    return epsilon * legal / legal.sum() + (1 - epsilon) * best / best.sum()


def softmax(values, temperature):
    weights = np.exp((values - values.max()) / temperature)
    return weights / weights.sum()


def mean_under(chances, values):
    return chances[chances > 0] @ values[chances > 0]


def wander(arrays, seed, steps, max_steps=7):
    """(state, action, reward, next_state, terminated, truncated, next_action), acting at random."""
    rng = np.random.default_rng(seed)

    def any_action(state):
        return int(rng.choice(np.flatnonzero(arrays.legal[state])))

    state, action, length = 0, any_action(0), 0
    for _ in range(steps):
        following = int(rng.choice(len(arrays.P), p=arrays.P[state, action]))
        terminated, length = following in arrays.terminal, length + 1
        truncated, next_action = length == max_steps, any_action(following)
        reward = float(arrays.R[state, action] + rng.normal())
        yield state, action, reward, following, terminated, truncated, next_action
        state, action = following, next_action
        if terminated or truncated:
            state, action, length = 0, any_action(0), 0
