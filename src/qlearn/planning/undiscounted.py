"""Optimal values for gamma = 1, where a small residual proves nothing.

Where the agent can idle for ever at no reward, it may STOP for 0. Policy iteration then runs over
policies that end or stop. The bound comes from two certificates: values below the policy's own,
and values above that no action can raise.
"""

import numpy as np

from qlearn.engine.arrays import Bools, Floats, Ints, any_in_row
from qlearn.engine.bellman import STOP, Model
from qlearn.errors import DivergenceError, QlearnError
from qlearn.planning.cycles import find_cycles
from qlearn.planning.discounted import Optimum
from qlearn.planning.exact import reachable
from qlearn.planning.iteration import EndlessGainError, policy_iteration
from qlearn.planning.linear import Equations
from qlearn.planning.models import (
    back_up,
    chain_of,
    choosable,
    first_within,
    largest,
    matrix_of,
    model_of,
    rounding_factor,
)
from qlearn.planning.structure import Structure
from qlearn.problems.labels import Labels
from qlearn.problems.mdp import MDP

_ADVICE = "Use a gamma below 1, or a horizon."


def _with_sinks_as_ends(model: Model) -> Model:
    """A state that only ever leads to itself, for nothing, is an ending written another way."""
    widths = np.diff(model.starts)
    owners = np.arange(len(widths)) // model.actions
    loops = (widths == 1) & (model.rewards == 0)
    loops[loops] = model.successors[model.starts[:-1][loops]] == owners[loops]
    sinks = (loops | (model.rewards == -np.inf)).reshape(-1, model.actions).all(axis=1)
    return model._replace(terminal=model.terminal | sinks)


def solve_undiscounted(model: Model, states: Labels) -> Optimum:
    model = _with_sinks_as_ends(model)
    structure, allowed = Structure(model), choosable(model)
    rewards = model.rewards.reshape(allowed.shape)
    idle_pairs, idle_groups = structure.end_components(allowed & (rewards == 0))
    restful = structure.ends | np.append(idle_groups >= 0, False)
    choices = structure.heading_for(allowed, restful)
    if (trapped := (choices == STOP) & ~restful[:-1]).any():
        cycles = find_cycles(
            chain_of(model, np.where(trapped, rewards.argmax(axis=1), STOP).astype(np.int32))
        )
        raise DivergenceError(
            "With gamma = 1 the value is not finite: from state "
            f"{states[int(cycles.inside.argmax())]!r} "
            f"the episode can never end, and rewards never stop. {_ADVICE}"
        )
    try:
        values, choices = policy_iteration(model, 1.0, choices)
    except EndlessGainError as gain:
        raise DivergenceError(
            f"With gamma = 1 the value is infinite: a cycle through state {states[gain.state]!r} "
            f"gains reward for ever. {_ADVICE}"
        ) from None

    _level(values, idle_groups)
    last = back_up(model, 1.0, values)
    size = largest(values) + largest(model.rewards)
    noise = rounding_factor(model) * size
    advantages = np.where(allowed, last.q - values[:-1, None], -np.inf)
    free_pairs, free_groups = structure.end_components(advantages >= -16 * noise)
    for state in np.flatnonzero((free_groups >= 0) & (values[:-1] < -1e-9 * size))[:1]:
        raise DivergenceError(
            f"With gamma = 1 the value is undefined: on a cycle through state {states[state]!r} "
            f"the rewards cancel but never stop, so their sum has no limit. {_ADVICE}"
        )

    below = _margin_below(model, advantages, choices, noise)
    above = _margin_above(model, advantages, choices, free_pairs | idle_pairs, free_groups, noise)
    bound = max(below, above) + noise
    if not np.isfinite(bound):
        raise QlearnError(f"Episodes can last too long for float64 to prove any values. {_ADVICE}")
    tied = advantages >= -min(2 * bound, max(1e-10 * size, 16 * noise))
    acting = np.flatnonzero(choices != STOP)
    tied[acting, choices[acting]] = True
    idling = idle_pairs & (choices == STOP)[:, None]
    best = quickest_choices(model, tied | idling, idling)
    fallback = first_within(last.q, last.values, 0.0)
    return Optimum(
        last.q, last.values, np.where(best == STOP, fallback, best), bound, "policy iteration"
    )


def _level(values: Floats, groups: Ints) -> None:
    """Give all states of a group its highest value: moving among them is free."""
    members = np.flatnonzero(groups >= 0)
    highest = np.full(len(values), -np.inf)
    np.maximum.at(highest, groups[members], values[members])
    values[members] = highest[groups[members]]


def _margin_below(model: Model, advantages: Floats, choices: Ints, noise: float) -> float:
    """How far the policy's true values can be below those computed: its residuals, summed."""
    chain = chain_of(model, choices)
    residuals = np.where(
        chain.terminal, 0.0, np.abs(advantages[np.arange(len(choices)), choices]) + noise
    )
    margins = Equations().values(chain._replace(rewards=2 * residuals), 1.0)
    holds = margins.min() >= 0 and (margins[:-1] - matrix_of(chain) @ margins >= residuals).all()
    return float(margins.max()) if holds else np.inf


def _margin_above(
    model: Model, advantages: Floats, choices: Ints, free: Bools, groups: Ints, noise: float
) -> float:
    """The size of a margin that, added to the values, leaves no action able to raise them.

    The margin is itself an optimal value: that of collecting advantages, plus a bonus a step.
    """
    for bonus in noise * np.array([4.0, 15.0]):
        rewards = np.where(free, 0.0, advantages + bonus)
        rewards[model.terminal] = 0.0
        try:
            margins, _ = policy_iteration(
                model._replace(rewards=rewards.ravel()), 1.0, choices, slack=noise / 64
            )
        except (EndlessGainError, QlearnError):
            continue
        _level(margins, groups)
        ahead = (matrix_of(model) @ margins).reshape(free.shape)
        rounding = noise + rounding_factor(model) * largest(margins)
        if ((advantages + ahead - margins[:-1, None] <= -rounding) | free).all():
            return largest(margins)
    return np.inf


def quickest_choices(model: Model, tied: Bools, idling: Bools | None = None) -> Ints:
    """Among `tied` actions, the first with the fewest expected steps to the end.

    Where ending is not certain, one that heads for the end, or else for a state that may go on
    `idling`. STOP where there is none of these.
    """
    model = _with_sinks_as_ends(model)
    structure, tied = Structure(model), tied & choosable(model)
    safe = structure.surely_ending(tied)
    sure = any_in_row(safe)
    choices = structure.heading_for(tied, structure.ends | np.append(sure, False))
    if idling is not None:
        idling = idling & (choices == STOP)[:, None]
        toward = structure.heading_for(tied, np.append(idling.any(axis=1), False))
        choices = np.where(choices == STOP, toward, choices)
        choices = np.where(idling.any(axis=1), idling.argmax(axis=1), choices).astype(np.int32)
    if safe.sum(axis=1).max() <= 1:
        choices[sure] = safe.argmax(axis=1)[sure]
        return choices
    costs = np.where(safe, -1.0, -np.inf)
    costs[~sure] = 0.0
    timing = model._replace(rewards=costs.ravel(), terminal=~sure)
    steps, _ = policy_iteration(timing, 1.0, structure.heading_for(safe, structure.ends))
    last = back_up(timing, 1.0, steps)
    choices[sure] = first_within(last.q, last.values, min(1e-12 * largest(steps), 0.25))[sure]
    return choices


def reachable_part(problem: MDP) -> Model:
    model = model_of(problem)
    unreached = ~reachable(model, problem)
    rewards = np.where(unreached[:, None], 0.0, problem.rewards).ravel()
    return model._replace(terminal=unreached, rewards=rewards)


def require_finite(problem: MDP) -> None:
    """Raise if learning at gamma = 1 could meet infinite values. Most models need no solving for
    it."""
    model = reachable_part(problem)
    structure, allowed = Structure(model), choosable(model)
    repeatable, _ = structure.end_components(allowed)
    can_end = np.isfinite(structure.distances_to(allowed, structure.ends)).all()
    if not can_end or (model.rewards[repeatable.ravel()] > 0).any():
        solve_undiscounted(model, problem.states)
