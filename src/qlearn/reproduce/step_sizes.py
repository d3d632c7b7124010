"""Sutton and Barto, figure 6.3: interim performance on the cliff."""

from matplotlib.axes import Axes

import qlearn as ql
from qlearn.reproduce.findings import Finding

# From a reproduction with 10 runs, so only good to about a tenth.
REFERENCE = {
    "Expected Sarsa": {0.1: -134, 0.5: -58, 1: -47},
    "Sarsa": {0.1: -136, 0.5: -70, 1: -69},
    "Q-learning": {0.1: -153, 0.5: -81, 1: -79},
}


def run(ax: Axes, runs: int = 50_000) -> list[Finding]:
    study = ql.sweep(
        ql.load("cliff-4x12"),
        [ql.ExpectedSarsa(epsilon=0.1), ql.Sarsa(epsilon=0.1), ql.QLearning(epsilon=0.1)],
        grid={"alpha": [n / 20 for n in range(2, 21)]},
        seeds=runs,
        episodes=100,
        keep="summaries",
    )
    study.plot_sensitivity("alpha", ax=ax)
    means = {(row[0], row[1]): row[2] for row in study.sensitivity("alpha").iter_rows()}
    return [
        Finding(f"{name} at α = {alpha}", means[name, alpha], reference, -reference / 10)
        for name, references in REFERENCE.items()
        for alpha, reference in references.items()
    ]
