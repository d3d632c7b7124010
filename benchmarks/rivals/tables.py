"""A Gymnasium `P` table as padded arrays, for the rivals that need them."""

from typing import NamedTuple

import gymnasium
import numpy as np


class Tables(NamedTuple):
    cumulative: np.ndarray
    next_state: np.ndarray
    reward: np.ndarray
    terminated: np.ndarray
    starts: np.ndarray
    """Equally likely start states."""
    max_steps: int


def read_tables(name):
    env = gymnasium.make(name)
    table = env.unwrapped.P
    width = max(len(row) for rows in table.values() for row in rows.values())
    padded = np.zeros((len(table), len(table[0]), width, 4))
    for state, rows in table.items():
        for action, row in rows.items():
            padded[state, action, : len(row)] = row
    return Tables(
        padded[..., 0].cumsum(axis=-1).astype(np.float32),
        padded[..., 1].astype(np.int32),
        padded[..., 2].astype(np.float32),
        padded[..., 3].astype(bool),
        np.flatnonzero(env.unwrapped.initial_state_distrib).astype(np.int32),
        env.spec.max_episode_steps or 2**31 - 1,
    )
