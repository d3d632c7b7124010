"""Two pricing Q-learners, as a replication would write them in Numba."""

import numba
import numpy as np


@numba.njit(nogil=True)
def one_run(profits, start, seed, alpha=0.15, gamma=0.95, decay=4e-6, stable=100_000):
    """Returns the periods taken, and the mean profit on the final cycle."""
    np.random.seed(seed)  # noqa: NPY002
    prices = profits.shape[1]
    q = np.empty((2, prices * prices, prices))
    q[:] = start
    greedy = np.full((2, prices * prices), start.argmax())
    moves, state = np.zeros(2, np.int64), np.random.randint(prices * prices)  # noqa: NPY002
    periods = unchanged = 0
    while unchanged < stable:
        epsilon = np.exp(-decay * periods)
        for firm in range(2):
            explores = np.random.random() < epsilon  # noqa: NPY002
            moves[firm] = np.random.randint(prices) if explores else greedy[firm, state]  # noqa: NPY002
        following = moves[0] * prices + moves[1]
        periods, unchanged = periods + 1, unchanged + 1
        for firm in range(2):
            ahead = q[firm, following, greedy[firm, following]]
            target = profits[firm, moves[0], moves[1]] + gamma * ahead
            q[firm, state, moves[firm]] += alpha * (target - q[firm, state, moves[firm]])
            best = q[firm, state].argmax()
            if best != greedy[firm, state]:
                greedy[firm, state], unchanged = best, 0
        state = following
    total = 0.0
    for period in range(2000):
        first, second = greedy[0, state], greedy[1, state]
        total += (period >= 1000) * (profits[0, first, second] + profits[1, first, second])
        state = first * prices + second
    return periods, total / 2000
