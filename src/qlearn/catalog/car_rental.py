"""Jack's car rental: Sutton and Barto, example 4.2."""

import itertools

import numpy as np

from qlearn import checks
from qlearn.catalog.poisson import capped_poisson
from qlearn.engine.arrays import Floats
from qlearn.problems.mdp import MDP

RENT, MOVING_COST = 10.0, 2.0


def _site(capacity: int, requests: float, returns: float) -> tuple[Floats, Floats]:
    """By the cars there in the morning: the chances of each count by night, and the mean
    rentals."""
    by_night, rentals = np.zeros((capacity + 1, capacity + 1)), np.zeros(capacity + 1)
    for cars in range(capacity + 1):
        for rented, chance in enumerate(capped_poisson(requests, cars)):
            left = cars - rented
            by_night[cars, left:] += chance * capped_poisson(returns, capacity - left)
            rentals[cars] += chance * rented
    return by_night, rentals


def car_rental(capacity: int = 20, max_move: int = 5) -> MDP:
    """A state is the cars at each site by night; an action moves cars from the first to the
    second."""
    capacity = checks.whole("capacity", capacity, 1, 40)
    max_move = checks.whole("max_move", max_move, 0, capacity)
    first, first_rentals = _site(capacity, requests=3, returns=3)
    second, second_rentals = _site(capacity, requests=4, returns=2)
    states = list(itertools.product(range(capacity + 1), repeat=2))
    moves = np.arange(-max_move, max_move + 1)
    at_first, at_second = np.array(states).T[:, :, None] + [[-moves], [moves]]
    legal = (at_first >= 0) & (at_second >= 0)
    at_first, at_second = at_first.clip(0, capacity), at_second.clip(0, capacity)
    chances = first[at_first][..., :, None] * second[at_second][..., None, :]
    model = MDP.from_arrays(
        chances.reshape(len(states), len(moves), len(states)),
        RENT * (first_rentals[at_first] + second_rentals[at_second]) - MOVING_COST * np.abs(moves),
        gamma=0.9,
        states=states,
        actions=moves.tolist(),
        legal=legal,
        layout="state-first",
    )
    model.state_columns = "first_site", "second_site"
    return model
