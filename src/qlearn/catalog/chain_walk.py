"""The chain walk of Lagoudakis and Parr (2003)."""

from collections.abc import Iterator, Sequence

from qlearn import checks
from qlearn.problems.mdp import MAX_STATES, MDP


def chain_walk(states: int = 4, rewarded: Sequence[int] | None = None, success: float = 0.9) -> MDP:
    """States count from 1. A step from a `rewarded` state pays 1: as in the paper, these are the
    middle two of four states, and otherwise the two ends. A move that fails goes the other way."""
    count, success = (
        checks.whole("states", states, 2, MAX_STATES),
        checks.number("success", success, 0, 1),
    )
    if rewarded is None:
        rewarded = (2, 3) if count == 4 else (1, count)
    listed = rewarded if isinstance(rewarded, Sequence) else [rewarded]
    paying = {checks.whole("A rewarded state", state, 1, count) for state in listed}

    def outcomes(state: int, action: str) -> Iterator[tuple[float, int, float, bool]]:
        ahead = 1 if action == "right" else -1
        for chance, move in ((success, ahead), (1 - success, -ahead)):
            yield chance, min(max(state + move, 1), count), float(state in paying), False

    start = dict.fromkeys(range(1, count + 1), 1 / count)
    return MDP.from_function(start, ["left", "right"], outcomes, gamma=0.9)
