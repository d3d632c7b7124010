"""Telling the user when a value depends on steps that `max_steps` never lets an episode take."""

import math

from qlearn.problems.problem import Problem
from qlearn.views import text

_NOTABLE_SHARE = 0.05


def time_limit_caveats(problem: Problem, value: float, limited: float) -> list[tuple[str, str]]:
    """`limited` is the same policy's value within the limit."""
    limit = problem.max_steps
    if limit is None or math.isclose(value, limited, rel_tol=_NOTABLE_SHARE, abs_tol=1e-12):
        return []
    fact = (
        f"max_steps is no horizon, and the value counts the steps after it too. Within "
        f"{text.count(limit, 'step')} this policy is worth {text.figure(limited)}. If the problem "
        f"really ends there, use horizon={limit} in solve or evaluate"
    )
    return [("Time limit", fact)]
