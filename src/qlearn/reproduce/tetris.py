"""Scherrer et al.: Tetris on a 10×10 board. A game's score varies as much as its mean."""

from matplotlib.axes import Axes

import qlearn as ql
from qlearn.catalog.tetris.game import BCTS_WEIGHTS
from qlearn.reproduce.findings import Finding


def run(ax: Axes, runs: int = 1000) -> list[Finding]:
    """`runs` is the number of candidates in a round, and of games that judge a policy."""
    game = ql.load("tetris")
    known = ql.evaluate(game, ql.Policy.from_weights(game, BCTS_WEIGHTS), episodes=runs).score
    method = ql.CrossEntropy(candidates=runs, episodes=10, elite=0.1, variance=100, noise=4)
    found = ql.search(game, method=method, rounds=10)
    ax.plot(range(1, 11), found.curve, "o-", label="Noisy cross-entropy")
    ax.axhline(known, color="black", linestyle=":", label="BCTS")
    ax.set(xlabel="Round", ylabel="Lines cleared in a game")
    ax.legend()
    lines, noise = ql.evaluate(game, found.policy, episodes=runs).score, 3 / runs**0.5
    findings = [
        Finding("Lines with the BCTS weights", known, 3800, 3800 * noise),
        Finding("Lines after 10 rounds of search", lines, 3000, 3000 * max(noise, 0.2)),
    ]
    effort = Finding("Million moves in the search", found.steps / 1e6, 65, 30)
    return [*findings, effort] if runs == 1000 else findings
