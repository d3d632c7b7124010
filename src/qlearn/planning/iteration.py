"""Policy iteration with exact evaluation, for problems on which sweeps alone are too slow."""

import numpy as np

from qlearn.engine import bellman
from qlearn.engine.arrays import Floats, Ints
from qlearn.engine.bellman import Model
from qlearn.planning.cycles import find_cycles
from qlearn.planning.linear import Equations
from qlearn.planning.models import chain_of, largest, rounding_factor
from qlearn.planning.structure import Structure

_MAX_ROUNDS = 2_000
_SWEEPS_PER_ROUND = 30


class EndlessGainError(Exception):
    def __init__(self, state: int) -> None:
        self.state = state


def policy_iteration(
    model: Model, gamma: float, choices: Ints, slack: float = 0.0
) -> tuple[Floats, Ints]:
    """Improve `choices` until no action is better by more than `slack` or rounding.

    Returns the last policy and its values; callers prove how good they are. With gamma = 1,
    `choices` must end or STOP from every state, and so does the result.
    """
    equations, rounding = Equations(), rounding_factor(model)
    values = equations.values(chain_of(model, choices), gamma)
    for _ in range(_MAX_ROUNDS):
        sweep = np.argsort(-values[:-1], kind="stable").astype(np.uint32)
        hoped, better = values.copy(), choices.copy()
        margin = max(slack, 4 * rounding * largest(values))
        # A solve costs as much as dozens of sweeps, and sweeps spread an improvement further.
        for _ in range(_SWEEPS_PER_ROUND):
            if bellman.improve_in_place(model, gamma, sweep, hoped, better, margin)[1] == 0:
                break
        if gamma == 1:
            _keep_ending(model, better, choices)
        if np.array_equal(better, choices):
            break
        new_values = equations.values(chain_of(model, better), gamma)
        if not (new_values - values).sum() > 0:  # rounding, not progress
            break
        values, choices = new_values, better
    return values, choices


def _keep_ending(model: Model, better: Ints, earlier: Ints) -> None:
    """An improvement that never ends has found a cycle that gains for ever, or is rounding."""
    chain = chain_of(model, better)
    structure = Structure(chain)
    endless = np.isinf(structure.distances_to(~chain.terminal[:, None], structure.ends))[:-1]
    if endless.any():
        for state in np.flatnonzero(find_cycles(chain).totals > 0)[:1]:
            raise EndlessGainError(int(state))
        better[endless] = earlier[endless]
