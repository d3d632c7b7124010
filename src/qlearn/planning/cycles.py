"""The undiscounted total of a chain that may never end."""

from typing import NamedTuple

import numpy as np

from qlearn.engine.arrays import Bools, Floats, Ints
from qlearn.engine.bellman import Model
from qlearn.planning.linear import Equations
from qlearn.planning.models import matrix_of
from qlearn.planning.structure import Structure


class Cycles(NamedTuple):
    """The chain's closed classes: once in one, it stays for ever."""

    inside: Bools
    totals: Floats
    """For states inside: 0, ±inf, or NaN where rewards cancel on average but never stop."""


def find_cycles(chain: Model) -> Cycles:
    _, classes = Structure(chain).end_components(~chain.terminal[:, None])
    inside = classes >= 0
    totals = np.zeros(len(inside))
    if inside.any():
        _, roots, members = np.unique(classes[inside], return_index=True, return_inverse=True)
        gains, losses = (
            np.bincount(members, sign * chain.rewards[inside] > 0) > 0 for sign in (1, -1)
        )
        signs = gains.astype(float) - losses
        if (mixed := gains & losses).any():
            counted = inside.copy()
            counted[inside] = mixed[members]
            signs[mixed] = _sign_of_round_trip(chain, counted, np.flatnonzero(inside)[roots[mixed]])
        with np.errstate(invalid="ignore"):
            totals[inside] = np.where(gains | losses, signs * np.inf, 0.0)[members]
    return Cycles(inside, totals)


def _sign_of_round_trip(chain: Model, counted: Bools, roots: Ints) -> Floats:
    """The sign of the expected reward between two visits to each root; 0 if within rounding."""
    stopped = ~counted
    stopped[roots] = True

    def round_trip(rewards: Floats) -> Floats:
        until_root = Equations().values(chain._replace(terminal=stopped, rewards=rewards), 1.0)
        trip: Floats = rewards[roots] + matrix_of(chain)[roots] @ until_root
        return trip

    net, turnover = round_trip(chain.rewards), round_trip(np.abs(chain.rewards))
    signs: Floats = np.sign(net) * (np.abs(net) > 1e-12 * turnover)
    return signs


def total_rewards(chain: Model, cycles: Cycles) -> Floats:
    """Each node's expected sum of rewards: finite, ±inf, or NaN where it is undefined."""
    structure, moving = Structure(chain), ~chain.terminal[:, None]
    endless = np.zeros(len(chain.terminal) + 1)
    with np.errstate(invalid="ignore"):
        for total in np.unique(cycles.totals[cycles.totals != 0]):
            sources = np.isnan(cycles.totals) if np.isnan(total) else cycles.totals == total
            endless[np.isfinite(structure.distances_to(moving, np.append(sources, False)))] += total
    stopped = chain.terminal | cycles.inside | (endless[:-1] != 0)
    return Equations().values(chain._replace(terminal=stopped), 1.0) + endless
