"""Q-learning as it is usually written in Python."""

import collections
import random

import numpy as np


def numpy_over_gymnasium(env, *, alpha, epsilon, gamma, steps):
    rng = np.random.default_rng(0)
    q = np.zeros((env.observation_space.n, env.action_space.n))
    state, _ = env.reset(seed=0)
    for _ in range(steps):
        action = rng.integers(q.shape[1]) if rng.random() < epsilon else q[state].argmax()
        following, reward, terminated, truncated, _ = env.step(action)
        target = reward if terminated else reward + gamma * q[following].max()
        q[state, action] += alpha * (target - q[state, action])
        state = env.reset()[0] if terminated or truncated else following
    return q


def bare_steps(env, actions):
    """No learning: the cost of the environment alone, on a given list of actions."""
    env.reset(seed=0)
    for action in actions:
        _, _, terminated, truncated, _ = env.step(action)
        if terminated or truncated:
            env.reset()


def dict_over_functions(reset, step, actions, *, alpha, epsilon, gamma, steps):
    """With lists and the standard library's generator, which beat NumPy on rows this short."""
    rng, chooser = np.random.default_rng(0), random.Random(0)
    q = collections.defaultdict(lambda: [0.0] * actions)
    state = reset(rng)
    for _ in range(steps):
        row = q[state]
        action = chooser.randrange(actions) if chooser.random() < epsilon else row.index(max(row))
        state, reward, terminated = step(state, action, rng)
        target = reward if terminated else reward + gamma * max(q[state])
        row[action] += alpha * (target - row[action])
        if terminated:
            state = reset(rng)
    return q


def numpy_over_functions(reset, step, actions, *, alpha, epsilon, gamma, steps):
    """The usual form: a dict of NumPy rows."""
    rng = np.random.default_rng(0)
    q = collections.defaultdict(lambda: np.zeros(actions))
    state = reset(rng)
    for _ in range(steps):
        row = q[state]
        action = int(rng.integers(actions) if rng.random() < epsilon else row.argmax())
        state, reward, terminated = step(state, action, rng)
        target = reward if terminated else reward + gamma * q[state].max()
        row[action] += alpha * (target - row[action])
        if terminated:
            state = reset(rng)
    return q
