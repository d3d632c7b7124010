"""The slippery 4×3 grid, solved exactly."""

from matplotlib.axes import Axes

import qlearn as ql
from qlearn.reproduce.findings import Finding

REFERENCE = {
    (1, 1): (0.4907, 0.4053, 0.4362, 0.4484),
    (3, 2): (0.5719, -0.6009, 0.3038, 0.5308),
    (3, 3): (0.7674, 0.8478, 0.5687, 0.6637),
}


def run(ax: Axes) -> list[Finding]:
    solution = ql.solve(ql.load("grid-4x3"))
    solution.plot_values(ax=ax)
    return [
        Finding(f"q*({state}, {action})", value, reference, 5e-5)
        for state, row in REFERENCE.items()
        for (action, value), reference in zip(
            solution.policy.values(state).items(), row, strict=True
        )
    ]
