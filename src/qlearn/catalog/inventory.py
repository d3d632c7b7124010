"""One product with Poisson demand, lost sales and a fixed cost for each order."""

from collections.abc import Iterator

from qlearn import checks
from qlearn.catalog.poisson import capped_poisson
from qlearn.catalog.sizes import require_searchable
from qlearn.problems.mdp import MDP


def inventory(
    capacity: int = 30,
    demand: float = 5.0,
    price: float = 8.0,
    unit_cost: float = 4.0,
    order_cost: float = 15.0,
    holding_cost: float = 0.5,
) -> MDP:
    """A state is the stock in the morning, and an action the units ordered, which arrive at
    once."""
    capacity, demand = checks.whole("capacity", capacity), checks.number("demand", demand, 0)
    require_searchable(capacity**3 // 3)
    for amount in (price, unit_cost, order_cost, holding_cost):
        checks.number("A price or cost", amount)

    def outcomes(stock: int, order: int) -> Iterator[tuple[float, int, float, bool]]:
        bill = order_cost * (order > 0) + unit_cost * order
        for sold, chance in enumerate(capped_poisson(demand, stock + order).tolist()):
            left = stock + order - sold
            yield chance, left, price * sold - bill - holding_cost * left, False

    model = MDP.from_function(0, lambda stock: range(capacity - stock + 1), outcomes, gamma=0.95)
    model.state_columns = ("stock",)
    return model
