"""2048 with TDL2048's four 6-tuples. Its published figures come from updating backward after
each game, and these from updating at each move."""

from matplotlib.axes import Axes

import qlearn as ql
from qlearn.reproduce.findings import Finding

TRIALS = 1000


def run(ax: Axes, runs: int = 100_000) -> list[Finding]:
    """`runs` is the number of games. A finding that needs more of them is left out."""
    game = ql.load("2048")
    learned = ql.train(game, ql.QLearning(alpha=0.1 / 32, epsilon=0), episodes=runs)
    learned.plot(ax=ax)
    findings = []
    if runs >= 20_000:
        early = learned.returns[19_000:20_000].mean()
        findings.append(Finding("Mean score in the 20th thousand games", early, 30_600, 3000))
    if runs >= 100_000:
        late = learned.returns[99_000:100_000].mean()
        findings.append(Finding("Mean score in the 100th thousand", late, 68_664, 4000))
        findings.append(Finding("% reaching 2048", percent_reaching_2048(game, learned), 91.2, 5))
    return findings


def percent_reaching_2048(game: ql.Problem, learned: ql.Run) -> float:
    """A cell holds its tile's exponent."""
    endings = ql.evaluate(game, learned.policy, episodes=TRIALS).endings()
    return 100 * sum(max(board) >= 11 for board, _ in endings) / TRIALS
