"""Nim: a position is good to leave when the XOR of its piles is 0."""

from matplotlib.axes import Axes

import qlearn as ql
from qlearn.reproduce.findings import Finding


def run(ax: Axes) -> list[Finding]:
    agent = ql.QLearning(afterstates=True, epsilon=0.5)
    small = ql.train(ql.load("nim", piles=(5, 5)), agent, episodes=20_000)
    small.plot_values(ax=ax).set(xlabel="Sticks in one pile", ylabel="Sticks in the other")
    shared = small.policy.values((3, 2))[0, 1] - small.policy.values((2, 3))[1, 1]

    run = ql.train(ql.load("nim", piles=(3, 4, 5)), agent, episodes=200_000)
    winnable = [piles for piles in run.states if piles[0] ^ piles[1] ^ piles[2]]
    mistakes = 0
    for piles in winnable:
        left, (pile, taken) = list(piles), run.policy.act(piles)
        left[pile] -= taken
        mistakes += left[0] ^ left[1] ^ left[2] != 0
    return [
        Finding(f"Of {len(winnable)} won positions, moves that leave no XOR of 0", mistakes, 0),
        Finding("Difference in worth of leaving (2, 2) from (3, 2) and (2, 3)", shared, 0),
    ]
