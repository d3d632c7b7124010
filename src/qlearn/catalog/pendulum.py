"""The inverted pendulum of Lagoudakis and Parr (2003), stepped by Euler's method."""

import itertools
import math

import numpy as np

from qlearn.features.smooth import RadialBasis
from qlearn.problems.simulator import Simulator

_GRAVITY, _POLE_MASS, _CART_MASS, _LENGTH, _SECONDS = 9.8, 2.0, 8.0, 0.5, 0.1
_NOISE, _START = 10.0, 0.2

State = tuple[float, float]


def reset(rng: np.random.Generator) -> State:
    return rng.uniform(-_START, _START), rng.uniform(-_START, _START)


def step(state: State, push: int, rng: np.random.Generator) -> tuple[State, float, bool]:
    angle, spin = state
    force, share = push + rng.uniform(-_NOISE, _NOISE), 1 / (_POLE_MASS + _CART_MASS)
    moment, cosine = share * _POLE_MASS * _LENGTH, math.cos(angle)
    torque = _GRAVITY * math.sin(angle) - moment * spin * spin * math.sin(2 * angle) / 2
    spin_rate = (torque - share * force * cosine) / (4 * _LENGTH / 3 - moment * cosine * cosine)
    angle += _SECONDS * spin
    fallen = abs(angle) > math.pi / 2
    return (angle, spin + _SECONDS * spin_rate), -1.0 if fallen else 0.0, fallen


def pendulum() -> Simulator:
    """An action is a push in newtons. Falling costs 1. The features are the paper's."""
    centres = list(itertools.product((-math.pi / 4, 0.0, math.pi / 4), (-1.0, 0.0, 1.0)))
    return Simulator(
        reset,
        step,
        [-50, 0, 50],
        gamma=0.95,
        max_steps=3000,
        bounds=[(-math.pi / 2, math.pi / 2), (-6.0, 6.0)],
        features=RadialBasis(centres, sigma=1.0),
        names=["angle", "spin"],
    )
