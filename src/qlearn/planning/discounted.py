"""Optimal values for gamma < 1. Three methods in turn, each for what the one before is slow at.

1. Modified policy iteration on all cores. Where the chain mixes quickly, the changes of a sweep
   soon differ by little more than a constant, and that constant can be extrapolated.
2. In-place sweeps in upstream order, for grids and chains, where news has far to travel.
3. Exact policy iteration, for small models and for discounts very near 1.

Whatever found the values, one last sweep proves the bound (MacQueen, 1966): if it changes them by
between m and M, the truth is between γm/(1 − γ) and γM/(1 − γ) above its result.
"""

import math
from typing import NamedTuple

import numpy as np

from qlearn.engine import bellman
from qlearn.engine.arrays import Floats, Ints
from qlearn.engine.bellman import Model
from qlearn.errors import DivergenceError
from qlearn.planning.models import (
    TINY,
    Backup,
    back_up,
    can_end,
    chain_of,
    first_within,
    follow,
    largest,
    rounding_factor,
)

_SOLVED_TO_ROUNDING = 50_000
"""With up to this many transitions, full precision costs next to nothing, and shows true ties."""
_FEW_STATES = 1_000
_SLOW_CONTRACTION = 0.88
_ROUGH, _CONVERGED, _SLOW = range(3)
_MAX_ROUNDS = 100
_SETTLED_SHARE = 1e-3


class Optimum(NamedTuple):
    q: Floats
    values: Floats
    choices: Ints
    error_bound: float
    method: str


def solve_discounted(model: Model, gamma: float, tolerance: float) -> Optimum:
    return _Solver(model, gamma, tolerance).solve()


class _Solver:
    def __init__(self, model: Model, gamma: float, tolerance: float) -> None:
        self.model, self.gamma, self.states = model, gamma, len(model.terminal)
        self.reward_size, self.rounding = largest(model.rewards), rounding_factor(model)
        if not math.isfinite(4 * self.reward_size / (1 - gamma)):
            raise DivergenceError("The rewards are so large that the values overflow float64.")
        self.ends = can_end(model)
        small = len(model.successors) <= _SOLVED_TO_ROUNDING
        # With tiny rewards an absolute tolerance would accept any policy.
        self.tolerance = 0.0 if small else tolerance * min(1.0, self.reward_size)

    def solve(self) -> Optimum:
        if self.states <= TINY and self.tolerance == 0:  # one solve costs less than a few sweeps
            method, last = "policy iteration", self.back_up(np.zeros(self.states + 1))
        else:
            method, last = "modified policy iteration", self.modified_policy_iteration()
        if not self.is_proved(last) and self.states > _FEW_STATES:
            from qlearn.planning.sweeping import sweep_to_convergence

            goal = self.goal(last.values)
            del last  # its memory is needed
            method, last = (
                "in-place sweeps",
                self.back_up(sweep_to_convergence(self.model, self.gamma, goal)),
            )
        if not self.is_proved(last):
            from qlearn.planning.iteration import policy_iteration

            values, _ = policy_iteration(self.model, self.gamma, last.choices)
            method, last = "policy iteration", self.back_up(values)
        return self.conclude(last, method)

    def back_up(self, values: Floats) -> Backup:
        return back_up(self.model, self.gamma, values)

    def spread(self, least: float, greatest: float) -> float:
        """Half the width of the changes. The end's value is known, so then nothing is
        extrapolated."""
        return max(-least, greatest) if self.ends else (greatest - least) / 2

    def noise(self, values: Floats) -> float:
        return self.rounding * (self.reward_size + largest(values))

    def shift(self, least: float, greatest: float) -> float:
        return 0.0 if self.ends else self.gamma / (1 - self.gamma) * (least + greatest) / 2

    def bound(self, last: Backup) -> float:
        changes = last.least_change, last.greatest_change
        noise = self.noise(last.values) + self.rounding * (
            abs(self.shift(*changes)) + max(map(abs, changes))
        )
        return (self.gamma * self.spread(*changes) + noise) / (1 - self.gamma)

    def is_proved(self, last: Backup) -> bool:
        stalled = (
            self.gamma * self.spread(last.least_change, last.greatest_change)
            <= self.noise(last.values) / 4
        )
        return stalled or self.bound(last) <= self.tolerance

    def goal(self, values: Floats) -> float:
        """The change in a sweep at which the proof will succeed."""
        return max(0.5 * self.tolerance * (1 - self.gamma), self.noise(values) / 8)

    def modified_policy_iteration(self) -> Backup:
        """Returns early if it proves slow."""
        choices: Ints = self.model.rewards.reshape(self.states, -1).argmax(axis=1).astype(np.int32)
        values, chain = np.zeros(self.states + 1), chain_of(self.model, choices)
        switched = np.arange(self.states)
        for _ in range(_MAX_ROUNDS):
            # The fewer choices the last sweep changed, the more their values are worth knowing.
            share = len(switched) / self.states
            reduction = 0.1 * share if share > _SETTLED_SHARE else 0.0
            values, outcome = self.evaluate_roughly(chain, values, reduction)
            if outcome != _ROUGH:  # this sweep may be the last, so q is wanted
                del chain  # a large model has no memory for both
                last = self.back_up(values)
                if outcome == _SLOW or self.is_proved(last):
                    return last
                values, better = last.values, last.choices
                del last
                switched, chain = np.flatnonzero(better != choices), chain_of(self.model, better)
            else:
                _, values, better, _, _ = back_up(self.model, self.gamma, values, np.zeros(0))
                switched = np.flatnonzero(better != choices)
                if not bellman.patch_chain(self.model, switched, better, chain):
                    del chain
                    chain = chain_of(self.model, better)
            choices = better
        return self.back_up(values)

    def evaluate_roughly(
        self, chain: Model, values: Floats, reduction: float
    ) -> tuple[Floats, int]:
        """Sweep the chain until its changes shrink by `reduction`, or prove slow to."""
        spare = np.zeros(self.states + 1)
        spreads, goal = [], self.goal(values)
        while True:  # the spread shrinks geometrically, or the loop ends as slow
            changes = follow(chain, self.gamma, values, spare)
            values, spare = spare, values
            spreads.append(self.spread(*changes))
            racing = len(spreads) > 1 and spreads[-1] < 0.1 * spreads[-2]  # too cheap to stop
            if spreads[-1] <= goal or (spreads[-1] <= reduction * spreads[0] and not racing):
                values[:-1] += self.shift(*changes)
                return values, _CONVERGED if spreads[-1] <= goal else _ROUGH
            if len(spreads) > 6 and not spreads[-1] < spreads[-6] * _SLOW_CONTRACTION**5:
                return values, _SLOW

    def conclude(self, last: Backup, method: str) -> Optimum:
        bound, shift = self.bound(last), self.shift(last.least_change, last.greatest_change)
        choices = first_within(last.q, last.values, 4 * self.noise(last.values))
        if shift != 0:
            last.q[:] += shift
            last.values[:-1] += shift
        return Optimum(last.q, last.values, choices, bound, method)
