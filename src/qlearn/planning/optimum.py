"""The optimum of a bare model, at any discount."""

from qlearn.engine.bellman import Model
from qlearn.planning.discounted import Optimum, solve_discounted
from qlearn.problems.labels import Labels


def optimum_of(model: Model, gamma: float, tolerance: float, states: Labels) -> Optimum:
    """`states` name the cycle, if the values are not finite."""
    if gamma < 1:
        return solve_discounted(model, gamma, tolerance)
    from qlearn.planning.undiscounted import solve_undiscounted  # SciPy's graphs are slow to import

    return solve_undiscounted(model, states)
