"""The gambler's problem: Sutton and Barto, example 4.3."""

from collections.abc import Iterator

from qlearn import checks
from qlearn.catalog.sizes import require_searchable
from qlearn.problems.mdp import MDP


def gambler(heads: float = 0.4, goal: int = 100) -> MDP:
    """A state is the capital, an action the stake, and a value the chance of reaching the goal."""
    heads, goal = checks.number("heads", heads, 0, 1), checks.whole("goal", goal, 2)
    require_searchable(goal**2 // 2)

    def stakes(capital: int) -> range:
        return range(1, min(capital, goal - capital) + 1)

    def outcomes(capital: int, stake: int) -> Iterator[tuple[float, int, float, bool]]:
        for chance, after in ((heads, capital + stake), (1 - heads, capital - stake)):
            yield chance, after, after == goal, after in (0, goal)

    start = dict.fromkeys(range(1, goal), 1 / (goal - 1))
    return MDP.from_function(start, stakes, outcomes, gamma=1)
