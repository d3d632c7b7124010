"""Tile coding, Sarsa and LSPI as they are usually written with NumPy and SciPy."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve

TILINGS, TILES, ACTIONS = 8, 8, 3
SIZE = TILINGS * (TILES + 1) ** 2

_LOW, _SCALE = np.array([-1.2, -0.07]), (TILES - 1e-9) / np.array([1.8, 0.14])
_SHIFTS = np.outer(range(TILINGS), (1, 3)) % TILINGS / TILINGS
_STRIDES, _FIRSTS = np.array([1, TILES + 1]), np.arange(TILINGS) * (TILES + 1) ** 2


def tiles(state):
    return ((state - _LOW) * _SCALE + _SHIFTS).astype(int) @ _STRIDES + _FIRSTS


def sarsa_over_gymnasium(env, *, alpha, epsilon, gamma, steps):
    rng, weights = np.random.default_rng(0), np.zeros((SIZE, ACTIONS))

    def choose(state):
        active = tiles(state)
        values = weights[active].sum(axis=0)
        action = rng.integers(ACTIONS) if rng.random() < epsilon else values.argmax()
        return active, action, values[action]

    active, action, _ = choose(env.reset(seed=0)[0])
    for _ in range(steps):
        state, reward, terminated, truncated, _ = env.step(action)
        next_active, next_action, ahead = choose(state)
        target = reward if terminated else reward + gamma * ahead
        weights[active, action] += alpha * (target - weights[active, action].sum())
        active, action = next_active, next_action
        if terminated or truncated:
            active, action, _ = choose(env.reset()[0])
    return weights


def sparse_lspi(states, actions, rewards, next_states, terminated, *, gamma, ridge):
    """Starts from random actions, and stops when under 0.1% of them change, as `fit` does."""
    rows, bounds = len(actions), np.arange(0, (len(actions) + 1) * TILINGS, TILINGS)

    def matrix(active, chosen, amounts):
        entries = np.repeat(amounts, TILINGS), (active * ACTIONS + chosen[:, None]).ravel(), bounds
        return sparse.csr_array(entries, shape=(rows, SIZE * ACTIONS))

    here, ahead = (
        matrix(tiles(states[:, None]), actions, np.ones(rows)),
        tiles(next_states[:, None]),
    )
    transposed = here.T.tocsr()
    gram = transposed @ here + ridge * sparse.eye_array(SIZE * ACTIONS)
    totals, chosen = transposed @ rewards, np.random.default_rng(0).integers(ACTIONS, size=rows)
    for iteration in range(1, 41):
        system = gram - transposed @ matrix(ahead, chosen, gamma * ~terminated)
        weights = spsolve(system.tocsc(), totals, permc_spec="MMD_AT_PLUS_A")
        before, chosen = chosen, weights.reshape(SIZE, ACTIONS)[ahead].sum(axis=1).argmax(axis=1)
        if np.mean(before != chosen) <= 0.001:
            return weights, iteration
    return weights, iteration
