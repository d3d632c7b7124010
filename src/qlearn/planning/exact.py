"""A policy's exact value on a model."""

import functools

import numpy as np

from qlearn.engine.arrays import Bools, Floats, Ints
from qlearn.engine.bellman import Model
from qlearn.errors import DivergenceError, QlearnError
from qlearn.planning import deciders
from qlearn.planning.cycles import Cycles, find_cycles, total_rewards
from qlearn.planning.deciders import Decider
from qlearn.planning.discounted import solve_discounted
from qlearn.planning.linear import Equations
from qlearn.planning.models import back_up, chain_of, choosable, follow, mixed_chain, model_of
from qlearn.planning.structure import Structure
from qlearn.policies.policy import Policy
from qlearn.policies.value_table import UNKNOWN
from qlearn.policies.weighted import WeightedValues, softmax
from qlearn.problems.mdp import MDP

_TOLERANCE = 1e-10
_REPEATS = 64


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

    def __init__(self, problem: MDP, decider: Decider, epsilon: float, horizon: int | None) -> None:
        self.problem, self.epsilon, self.horizon = problem, epsilon, horizon
        self.model = model_of(problem)
        self._failures: dict[int, Exception] = {}
        self._stages: Ints | None = None
        choices = self._choices_of(decider) if isinstance(decider, Policy) else self._ask(decider)
        self.unknown = (choices == UNKNOWN) & ~problem.terminal
        self.chain = self._chain(choices)
        backing = decider.backing if isinstance(decider, Policy) else None
        if isinstance(backing, WeightedValues) and backing.stochastic:
            uniform = problem.legal / problem.legal.sum(axis=1, keepdims=True)
            shares = (1 - epsilon) * softmax(backing.table.q) + epsilon * uniform
            self.chain = mixed_chain(self.model, shares)
        # A rule need not cover states that it never leads to.
        for state, failure in self._failures.items():
            if self.visited[state]:
                raise failure

    def _choices_of(self, policy: Policy) -> Ints:
        problem, table = self.problem, policy.table
        staged = self.horizon is not None and table.stage_choices is not None
        own = (
            table.stage_choices
            if staged and table.stage_choices is not None
            else table.choices[None]
        )
        stages = deciders.table_choices(
            policy, problem.actions, problem.states, own[: self.horizon]
        )
        illegal = (stages != UNKNOWN) & ~problem.legal[np.arange(len(problem.states)), stages]
        for stage, state in np.argwhere(illegal).tolist():
            action, legal = problem.actions[stages[stage, state]], problem.legal[state]
            self._failures[state] = deciders.illegal_choice(
                problem, problem.states[state], action, legal
            )
        stages[illegal] = UNKNOWN
        self._stages = stages if staged else None
        choices: Ints = stages[-1]
        return choices

    def _ask(self, rule: Decider) -> Ints:
        problem = self.problem
        choices = np.full(len(problem.states), UNKNOWN, np.int32)
        for state in np.flatnonzero(~problem.terminal).tolist():
            try:
                choices[state] = deciders.decide(
                    rule, problem, problem.states[state], problem.legal[state]
                )
            except Exception as failure:
                self._failures[state] = failure
        open_choices = np.flatnonzero((choices != UNKNOWN) & (problem.legal.sum(axis=1) > 1))
        for state in np.resize(open_choices, _REPEATS if len(open_choices) else 0).tolist():
            label, legal = problem.states[state], problem.legal[state]
            deciders.require_repeatable(rule, problem, label, legal, choices[state])
        return choices

    def _chain(self, choices: Ints) -> Model:
        """Where the policy knows nothing, it takes the first legal action."""
        if (unknown := choices == UNKNOWN).any():
            choices = np.where(unknown, self.problem.legal.argmax(axis=1), choices).astype(np.int32)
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
        staged = () if self._stages is None else self._stages[self._skipped(steps) :]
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
