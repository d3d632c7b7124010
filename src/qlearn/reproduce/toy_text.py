"""Optimal values of Gymnasium's toy text problems."""

from matplotlib.axes import Axes

import qlearn as ql
from qlearn.reproduce.findings import Finding


def run(ax: Axes) -> list[Finding]:
    ql.solve(ql.load("FrozenLake8x8-v1")).plot_values(ax=ax)
    findings = [
        Finding(f"{name} at γ = 0.99", ql.solve(ql.load(name)).value, reference, within)
        for name, reference, within in (
            ("Taxi-v4", 6.327, 5e-4),
            ("FrozenLake8x8-v1", 0.41464, 5e-6),
            ("CliffWalking-v1", -12.2479, 5e-5),
        )
    ]
    for name, horizon, reference in (
        ("FrozenLake-v1", 100, 0.744190),
        ("FrozenLake8x8-v1", 200, 0.913220),
        ("FrozenLake-v1", None, 0.823529),
        ("FrozenLake8x8-v1", None, 1),
    ):
        chance = ql.solve(ql.load(name, gamma=1), horizon=horizon).value
        limit = f"in {horizon} steps" if horizon else "with no limit"
        findings.append(Finding(f"Best chance on {name} {limit}", chance, reference))
    return findings
