"""Barto, Sutton and Anderson's pole on a cart, as in Gymnasium."""

import math

import numpy as np

from qlearn.problems.simulator import Simulator

TRACK, TILT = 2.4, math.radians(12)
"""The episode ends beyond these."""

_GRAVITY, _PUSH, _SECONDS = 9.8, 10.0, 0.02
_POLE_MASS, _TOTAL_MASS, _HALF_LENGTH = 0.1, 1.1, 0.5

State = tuple[float, float, float, float]


def reset(rng: np.random.Generator) -> State:
    position, velocity = rng.uniform(-0.05, 0.05), rng.uniform(-0.05, 0.05)
    return position, velocity, rng.uniform(-0.05, 0.05), rng.uniform(-0.05, 0.05)


def step(state: State, action: int, rng: np.random.Generator) -> tuple[State, float, bool]:
    position, velocity, angle, spin = state
    sine, cosine = math.sin(angle), math.cos(angle)
    moment = _POLE_MASS * _HALF_LENGTH
    shove = ((_PUSH if action == 1 else -_PUSH) + moment * spin * spin * sine) / _TOTAL_MASS
    inertia = _HALF_LENGTH * (4 / 3 - _POLE_MASS * cosine * cosine / _TOTAL_MASS)
    spin_rate = (_GRAVITY * sine - cosine * shove) / inertia
    acceleration = shove - moment * spin_rate * cosine / _TOTAL_MASS
    position, angle = position + _SECONDS * velocity, angle + _SECONDS * spin
    following = position, velocity + _SECONDS * acceleration, angle, spin + _SECONDS * spin_rate
    return following, 1.0, abs(position) > TRACK or abs(angle) > TILT


def draw(state: State) -> str:
    """The tilt is drawn far larger than it is."""
    cart = round(32 + 25 * state[0] / TRACK)
    pole = [" " * (cart + round(height * state[2] / TILT)) + "o" for height in range(5, 0, -1)]
    return "\n".join([*pole, " " * (cart - 2) + "[===]", " " * 5 + "-" * 55])


def cart_pole() -> Simulator:
    """Actions 0 and 1 push left and right. Each step pays 1."""
    bounds = [(-TRACK, TRACK), (-3.0, 3.0), (-TILT, TILT), (-3.5, 3.5)]
    names = ["position", "velocity", "angle", "spin"]
    return Simulator(
        reset, step, 2, gamma=0.99, max_steps=500, bounds=bounds, names=names, draw=draw
    )
