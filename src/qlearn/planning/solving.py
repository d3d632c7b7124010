"""`solve`: the exact answer to a model, or to a game for two."""

from qlearn import checks
from qlearn.errors import QlearnError
from qlearn.planning import solution
from qlearn.problems.problem import Problem, require_problem


def solve(
    problem: Problem, *, tolerance: float = 1e-6, epsilon: float = 0.0, horizon: int | None = None
) -> solution.Solution:
    """The optimal policy of a problem with a model; for two players, perfect play.

    `epsilon` gives the best ε-greedy policy's values, which Sarsa converges to. `horizon=k` gives
    the depth-k values, and a policy for each number of steps left.
    """
    if not require_problem(problem).takes_turns:
        return solution.solve(problem, tolerance=tolerance, epsilon=epsilon, horizon=horizon)
    if epsilon or horizon:
        raise QlearnError("For epsilon or a horizon, solve game.against(opponent).")
    from qlearn.planning.minimax import solve_game

    return solve_game(problem, checks.number("tolerance", tolerance, 0, above=True))
