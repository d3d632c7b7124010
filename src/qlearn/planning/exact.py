"""A policy's exact value on a model."""

import functools

import numpy as np

from qlearn.engine.arrays import Bools, Floats, Ints
from qlearn.engine.bellman import Model
from qlearn.errors import DivergenceError, QlearnError
from qlearn.planning import deciders
from qlearn.planning.cycles import Cycles, find_cycles, total_rewards
from qlearn.planning.deciders import Decider, Tabulated
from qlearn.planning.discounted import solve_discounted
from qlearn.planning.linear import Equations
from qlearn.planning.models import (
    back_up,
    chain_of,
    choosable,
    follow,
    largest,
    mixed_chain,
    model_of,
)
from qlearn.planning.structure import Structure
from qlearn.policies.policy import Policy
from qlearn.problems.mdp import MDP

_TOLERANCE = 1e-10
_SLIGHT = 0.01


def chain_values(chain: Model, gamma: float) -> Floats:
    if gamma < 1:
        return solve_discounted(chain, gamma, _TOLERANCE).values
    return total_rewards(chain, find_cycles(chain))


@np.errstate(invalid="ignore")
def mean_at(start: Floats, values: Floats) -> float:
    """The mean value at the start. An infinite value elsewhere does not spoil it."""
    return float((start[start > 0] * values[:-1][start > 0]).sum())


class ExactValues:
    """Each figure is worked out when first asked for."""

    def __init__(
        self,
        problem: MDP,
        decider: Decider,
        epsilon: float,
        horizon: int | None,
        role: str = "policy",
    ) -> None:
        self.problem, self.epsilon, self.horizon = problem, epsilon, horizon
        self.model = model_of(problem)
        self._stages: list[Ints] = []
        own = self._tabulate(decider, role)
        self.unknown, self._failures = own.unknown, own.failures
        if own.shares is None:
            self.chain = self._chain(own.choices)
        else:
            uniform = problem.legal / problem.legal.sum(axis=1, keepdims=True)
            self.chain = mixed_chain(self.model, (1 - epsilon) * own.shares + epsilon * uniform)
        # A rule need not cover states that it never leads to.
        for state, failure in self._failures.items():
            if self.visited[state]:
                raise failure

    def _tabulate(self, decider: Decider, role: str) -> Tabulated:
        """The policy for the first step."""
        states, actions = self.problem.states, self.problem.actions
        terms = role, states, actions, self.problem.legal, ~self.problem.terminal
        staged = decider.table.stage_choices if isinstance(decider, Policy) else None
        if self.horizon is None or staged is None:
            return deciders.tabulate(decider, *terms)
        assert isinstance(decider, Policy)
        failures: dict[int, Exception] = {}
        for stage in deciders.table_choices(decider, actions, states, staged[: self.horizon]):
            first = deciders.checked(stage, *terms, failures)
            self._stages.append(first.choices)
        return first

    def _chain(self, choices: Ints) -> Model:
        return chain_of(self.model, choices, self.epsilon)

    @functools.cached_property
    def visited(self) -> Bools:
        """The states that the policy can reach from the start."""
        return reachable(self.chain, self.problem)

    @functools.cached_property
    def cycles(self) -> Cycles:
        return find_cycles(self.chain)

    def _at_start(self, values: Floats) -> float:
        return mean_at(self.problem.start, values)

    def _within(self, steps: int, gamma: float) -> Floats:
        """The values with `steps` steps left."""
        values, spare = np.zeros((2, len(self.problem.states) + 1))
        staged = self._stages[self._skipped(steps) :]
        for step in range(steps):
            chain = self._chain(staged[step]) if step < len(staged) else self.chain
            unchanged = follow(chain, gamma, values, spare) == (0.0, 0.0)
            values, spare = spare, values
            if unchanged and step >= len(staged):
                break
        return values

    def _skipped(self, steps: int) -> int:
        """A time limit inside the horizon cuts off the last stages, not the first."""
        limit = self.problem.max_steps
        return self.horizon - steps if self.horizon is not None and steps == limit else 0

    @functools.cached_property
    def _values(self) -> Floats:
        gamma = self.problem.gamma
        if self.horizon is not None:
            return self._within(self.horizon, gamma)
        return chain_values(self.chain, gamma)

    @functools.cached_property
    def value(self) -> float:
        value = self._at_start(self._values)
        if np.isnan(value):
            state = self.problem.states[int((self.visited & (self.cycles.totals != 0)).argmax())]
            raise DivergenceError(
                f"With gamma = 1 this policy's value is undefined: it can cycle through state "
                f"{state!r} for ever, and its rewards have no sum. Use a gamma below 1, or a "
                "horizon."
            )
        return value

    @functools.cached_property
    def v(self) -> Floats:
        """NaN from where a function that was given would fail."""
        values = self._values[:-1].copy()
        if self._failures:
            failing = np.isin(np.arange(len(values) + 1), list(self._failures))
            distances = Structure(self.chain).distances_to(choosable(self.chain), failing)
            values[np.isfinite(distances[:-1])] = np.nan
        return values

    @functools.cached_property
    def q(self) -> Floats:
        gamma = self.problem.gamma
        if self.horizon is None:
            return back_up(self.model, gamma, np.append(self.v, 0.0)).q
        return back_up(self.model, gamma, self._within(self.horizon - 1, gamma)).q

    @functools.cached_property
    def score(self) -> float:
        limits = [limit for limit in (self.horizon, self.problem.max_steps) if limit is not None]
        if limits:
            return self._at_start(self._within(min(limits), 1.0))
        if self.problem.gamma == 1:
            return self.value
        return self._at_start(total_rewards(self.chain, self.cycles))

    def limited_value(self, v: Floats) -> float:
        """The value within `max_steps`. That costs a sweep a step, so where the states' values `v`
        show that the rest is slight, it is the whole value."""
        limit, gamma, v = self.problem.max_steps, self.problem.gamma, np.append(v, 0.0)
        value = self._at_start(v)
        if limit is None or (gamma < 1 and gamma**limit * largest(v) <= _SLIGHT * abs(value)):
            return value
        return self._at_start(self._within(limit, gamma))

    @functools.cached_property
    def end_chance(self) -> float:
        endless = self.cycles.inside
        if not (endless & self.visited).any():
            return 1.0
        ends = np.append(self.chain.terminal, True).astype(float)
        ending = self.chain._replace(
            terminal=self.chain.terminal | endless, rewards=Structure(self.chain).matrix @ ends
        )
        try:
            return min(max(self._at_start(Equations().values(ending, 1.0)), 0.0), 1.0)
        except QlearnError:
            return float("nan")


def reachable(model: Model, problem: MDP) -> Bools:
    """The states in which an episode of `model` can have to act."""
    found = Structure(model).reachable_from(choosable(model), np.append(problem.start > 0, False))
    return found[:-1] & ~problem.terminal
