"""Two problems on which the largest of several noisy estimates misleads.

In both, going right from A ends the episode with nothing, and going left leads to B's gambles.
"""

from collections.abc import Iterator

import numpy as np

from qlearn import checks
from qlearn.problems.mdp import MDP


def noisy_losses(gambles: int = 10) -> MDP:
    """Sutton and Barto's example 6.7: each of B's actions pays N(−0.1, 1)."""
    gambles = checks.whole("gambles", gambles, 1, 10_000)
    actions = ["left", "right", *range(gambles)]
    at_b = np.zeros((3, len(actions)), bool)
    at_b[1, 2:] = True
    legal = at_b.copy()
    legal[0, :2] = True
    moves = np.zeros((3, len(actions), 3))
    moves[:, :, 2] = 1
    moves[0, 0] = 0, 1, 0
    return MDP.from_arrays(
        moves,
        np.where(at_b, -0.1, 0.0),
        gamma=1,
        states=["A", "B", "end"],
        actions=actions,
        start="A",
        terminal=["end"],
        legal=legal,
        layout="state-first",
        reward_noise=at_b,
    )


def six_coins() -> MDP:
    """Each of B's six actions pays +1 or −1 with equal chance."""

    def outcomes(state: str, action: str | int) -> Iterator[tuple[float, str, float, bool]]:
        if state == "B":
            yield from ((0.5, "end", pay, True) for pay in (1, -1))
        elif action == "left":
            yield 1, "B", 0, False
        else:
            yield 1, "end", 0, True

    return MDP.from_function(
        "A", lambda state: ["left", "right"] if state == "A" else range(6), outcomes, gamma=1
    )
