"""Models of many shapes, as (P, R) with P sparse (S·A, S), and problems made from them."""

import numpy as np
from scipy import sparse

import qlearn as ql
from qlearn.problems.grid_worlds import grid_world


def from_rows(successors, probabilities):
    """P from arrays of shape (S, A, width)."""
    states, actions, width = successors.shape
    starts = np.arange(0, successors.size + 1, width, dtype=np.int32)
    entries = probabilities.ravel(), successors.astype(np.int32, copy=False).ravel(), starts
    return sparse.csr_array(entries, shape=(states * actions, states))


def random_model(states, actions, width, seed=0):
    rng = np.random.default_rng(seed)
    chances = rng.random((states, actions, width))
    chances /= chances.sum(axis=2, keepdims=True)
    successors = rng.integers(states, size=chances.shape, dtype=np.int32)
    return from_rows(successors, chances), rng.random((states, actions))


def slippery_grid(side, slip=0.2, goal=None):
    """−1 a move until an absorbing goal, by default in the last corner."""
    cells = np.arange(side * side)
    rows, columns = np.divmod(cells, side)
    moves = [(-1, 0), (0, 1), (1, 0), (0, -1)]
    landing = np.stack(
        [(rows + r).clip(0, side - 1) * side + (columns + c).clip(0, side - 1) for r, c in moves], 1
    )
    successors = landing[:, (np.arange(4)[:, None] + [0, 1, -1]) % 4]
    goal = cells[-1] if goal is None else goal
    successors[goal] = goal
    rewards = np.full((len(cells), 4), -1.0)
    rewards[goal] = 0
    chances = np.tile([1 - slip, slip / 2, slip / 2], (len(cells), 4, 1))
    return tidy(from_rows(successors, chances)), rewards


def river(length):
    """Drifting left pays a little; swimming right is slow, and pays only at the far end."""
    cells = np.arange(length)
    successors = np.tile((cells[:, None] + [-1, 0, 1]).clip(0, length - 1)[:, None], (1, 2, 1))
    chances = np.tile([[1.0, 0, 0], [0.05, 0.6, 0.35]], (length, 1, 1))
    rewards = np.zeros((length, 2))
    rewards[0, 0], rewards[-1, 1] = 0.005, 1
    return tidy(from_rows(successors, chances)), rewards


def lock(length):
    """One of three actions advances; the others pay a little and go back to the start."""
    right = np.random.default_rng(0).integers(3, size=(length, 1)) == np.arange(3)
    successors = np.where(right, (np.arange(length)[:, None] + 1) % length, 0)[..., None]
    rewards = np.where(right, 0.0, 0.001)
    rewards[-1] = right[-1] * 10
    return from_rows(successors, np.ones(successors.shape)), rewards


def queue(length):
    """Choose a service rate; waiting customers and faster service both cost."""
    cells, rates = np.arange(length), np.array([0.2, 0.35, 0.5, 0.6])
    successors = np.tile((cells[:, None] + [-1, 0, 1]).clip(0, length - 1)[:, None], (1, 4, 1))
    chances = np.tile(np.stack([rates, 0.65 - rates, np.full(4, 0.35)], 1), (length, 1, 1))
    return tidy(from_rows(successors, chances)), -0.1 * cells[:, None] - 10 * rates**2


def tidy(matrix):
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    return matrix


def shuffled(model, seed=0):
    matrix, rewards = model
    states, actions = rewards.shape
    order = np.random.default_rng(seed).permutation(states)
    rows = (order[:, None] * actions + np.arange(actions)).ravel()
    return tidy(matrix[rows][:, order]), rewards[order]


def maze(side, settings):
    """A map with scattered walls, from one corner to the other."""
    cells = np.where(np.random.default_rng(3).random((side, side)) < 0.15, "#", ".")
    cells[:2, :2] = cells[-2:, -2:] = "."
    cells[0, 0], cells[-1, -1] = "S", "G"
    return grid_world("\n".join([*settings, *map("".join, cells)]), "maze")


def mdp(model, gamma, scale=1.0, shift=0.0, noise=0.0, **options):
    matrix, rewards = model
    noise = np.full(rewards.shape, noise * scale) if noise else None
    return ql.MDP.from_arrays(
        matrix, scale * rewards + shift, gamma=gamma, reward_noise=noise, **options
    )
