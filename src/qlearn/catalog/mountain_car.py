"""Moore's mountain car, as in Sutton and Barto and in Gymnasium."""

import math

import numpy as np

from qlearn.features.tiles import Tiles
from qlearn.problems.simulator import Simulator

LEFT_WALL, GOAL, RIGHT_WALL, TOP_SPEED = -1.2, 0.5, 0.6, 0.07
_FORCE, _GRAVITY = 0.001, 0.0025
_COLUMNS, _ROWS = 60, 9

State = tuple[float, float]


def reset(rng: np.random.Generator) -> State:
    return rng.uniform(-0.6, -0.4), 0.0


def step(state: State, action: int, rng: np.random.Generator) -> tuple[State, float, bool]:
    position, velocity = state
    velocity += (action - 1) * _FORCE - _GRAVITY * math.cos(3 * position)
    velocity = min(max(velocity, -TOP_SPEED), TOP_SPEED)
    position = min(max(position + velocity, LEFT_WALL), RIGHT_WALL)
    if position == LEFT_WALL and velocity < 0:
        velocity = 0.0
    return (position, velocity), -1.0, position >= GOAL and velocity >= 0


def draw(state: State) -> str:
    places = np.linspace(LEFT_WALL, RIGHT_WALL, _COLUMNS)
    depths = np.rint((1 - np.sin(3 * places)) / 2 * (_ROWS - 1)).astype(int)
    picture = np.full((_ROWS, _COLUMNS), " ")
    picture[depths, range(_COLUMNS)] = "."
    for place, mark in ((GOAL, "F"), (state[0], "@")):
        column = np.abs(places - place).argmin()
        picture[depths[column], column] = mark
    return "\n".join("".join(row).rstrip() for row in picture)


def mountain_car() -> Simulator:
    """Actions 0, 1 and 2 push left, coast and push right. Each step costs 1, with no time limit."""
    return Simulator(
        reset,
        step,
        3,
        gamma=1.0,
        bounds=[(LEFT_WALL, RIGHT_WALL), (-TOP_SPEED, TOP_SPEED)],
        features=Tiles(8, 8),
        names=["position", "velocity"],
        draw=draw,
    )
