"""Parcels arrive one at a time, and each goes onto one of a few trucks that are being loaded.

The load that a choice leaves is known. Whether traffic lets a truck leave is not, nor what comes
next. A truck that leaves earns for each unit on it, and costs the same however full it is.
"""

import itertools
import math
from collections.abc import Iterator

from qlearn import checks
from qlearn.catalog.sizes import require_searchable
from qlearn.problems.mdp import MDP

COURIER = "courier"
SIZES = {1: 0.35, 2: 0.3, 3: 0.2, 5: 0.15}
"""A parcel's size, and its chance."""

Loads = tuple[int, ...]
State = tuple[int, ...]
"""Each truck's load, and last the waiting parcel's size."""


def trucks(trucks: int = 3, capacity: int = 8, courier_cost: float = 2.0) -> MDP:
    """An action is a truck's number, or "courier", which takes any parcel at a cost for each unit.

    After each parcel, truck `n` finds the road clear with chance 0.4 / (n + 1)², and leaves if it
    is at least half full. Each unit then earns 1, and the trip costs half the capacity.
    """
    count, capacity = checks.whole("trucks", trucks, 1, 8), checks.whole("capacity", capacity, 2)
    courier_cost = checks.number("courier_cost", courier_cost)
    # Each state has an outcome for each next size, by courier alone.
    require_searchable(capacity**count * len(SIZES) ** 2)
    clear = [0.4 / (truck + 1) ** 2 for truck in range(count)]

    def actions(state: State) -> list[int | str]:
        return [*(n for n in range(count) if state[n] + state[-1] <= capacity), COURIER]

    def after(state: State, action: int | str) -> tuple[Loads, float]:
        loads = tuple(load + state[-1] * (n == action) for n, load in enumerate(state[:-1]))
        return loads, -courier_cost * state[-1] * (action == COURIER)

    def fates(truck: int, load: int) -> list[tuple[float, int, float]]:
        if 2 * load < capacity:
            return [(1.0, load, 0.0)]
        return [(1 - clear[truck], load, 0.0), (clear[truck], 0, load - capacity / 2)]

    def outcomes(state: State, action: int | str) -> Iterator[tuple[float, State, float, bool]]:
        loads, known = after(state, action)
        for together in itertools.product(*itertools.starmap(fates, enumerate(loads))):
            chances, left, earned = zip(*together, strict=True)
            for size, chance in SIZES.items():
                yield chance * math.prod(chances), (*left, size), known + sum(earned), False

    start = {(*(0,) * count, size): chance for size, chance in SIZES.items()}
    model = MDP.from_function(start, actions, outcomes, gamma=0.95, max_steps=200, after=after)
    model.state_columns = (*(f"truck_{n}" for n in range(count)), "parcel")
    return model
