"""`solve`: the optimal values and policy of a model, with a proved bound on their error."""

import warnings
from dataclasses import dataclass

import numpy as np

from qlearn import checks
from qlearn.engine.arrays import Floats, Ints
from qlearn.engine.bellman import Model
from qlearn.errors import DivergenceError, QlearnError, QlearnWarning
from qlearn.planning.discounted import Optimum
from qlearn.planning.exact import ExactValues
from qlearn.planning.exploring import exploring_optimum
from qlearn.planning.models import (
    EPSILON,
    back_up,
    first_within,
    largest,
    model_of,
    rounding_factor,
)
from qlearn.planning.optimum import optimum_of
from qlearn.planning.policy_plots import PolicyPlots
from qlearn.planning.time_limit import time_limit_caveats
from qlearn.policies.policy import Policy
from qlearn.policies.value_table import ValueTable
from qlearn.problems.labels import Label
from qlearn.problems.mdp import MDP
from qlearn.problems.problem import Problem, require_problem
from qlearn.views import text

MAX_HORIZON = 1_000_000


@dataclass(frozen=True, eq=False, repr=False)
class Solution(PolicyPlots):
    """`q` is states × actions, −inf where illegal. All values are within `error_bound` of the
    truth."""

    problem: MDP
    policy: Policy
    q: Floats
    v: Floats
    value: float
    error_bound: float
    method: str
    epsilon: float
    horizon: int | None

    def optimal_actions(self, state: Label) -> list[Label]:
        """Every action that the error bound cannot tell from the best."""
        row = self.q[self.problem.states.index(state)]
        return [
            self.problem.actions[a] for a in np.flatnonzero(row >= row.max() - 2 * self.error_bound)
        ]

    def __repr__(self) -> str:
        facts = [
            ("Value", f"{text.figure(self.value, 7)} at the start"),
            ("Error", f"at most {self.error_bound:.2g} in any value, by {self.method}"),
        ]
        if self.epsilon > 0:
            facts.append(
                ("Exploring", f"the best that an agent can do at epsilon {self.epsilon:g}")
            )
        if self.horizon is not None:
            facts.append(("Horizon", f"{text.count(self.horizon, 'step')}; the first is shown"))
        elif self.problem.max_steps is not None and self.method != "minimax":
            own = ExactValues(self.problem, self.policy, self.epsilon, None)
            facts += time_limit_caveats(self.problem, self.value, own.limited_value(self.v))
        picture = self.policy.table.picture(np.flatnonzero(~self.problem.terminal))
        return text.report(f"Solution of {self.problem!r}", facts, picture)


def solve(
    problem: Problem, *, tolerance: float = 1e-6, epsilon: float = 0.0, horizon: int | None = None
) -> Solution:
    """The optimal policy of a problem with a model; for two players, perfect play.

    `epsilon` gives the best ε-greedy policy's values, which Sarsa converges to. `horizon=k` gives
    the depth-k values, and a policy for each number of steps left.
    """
    tolerance = checks.number("tolerance", tolerance, 0, above=True)
    if require_problem(problem).takes_turns:
        from qlearn.planning.minimax import solve_game

        if epsilon or horizon:
            raise QlearnError("For epsilon or a horizon, solve game.against(opponent).")
        return solve_game(problem, tolerance)
    if not isinstance(problem, MDP):
        raise QlearnError(
            f"{problem.name} can only be sampled, so it cannot be solved exactly. Use train."
        )
    epsilon = checks.number("epsilon", epsilon, 0, 1)
    model, gamma, stages = model_of(problem), problem.gamma, {}
    if horizon is not None:
        horizon = checks.whole("horizon", horizon, 1, MAX_HORIZON)
        optimum, choices, values = _backward_induction(model, gamma, epsilon, horizon)
        stages = {"stage_choices": choices, "stage_values": values}
        ahead = np.append(values[-2], 0.0) if horizon > 1 else np.zeros_like(optimum.values)
    elif epsilon > 0:
        optimum = exploring_optimum(model, epsilon, gamma, tolerance, problem.states)
        ahead = optimum.values
    else:
        optimum = optimum_of(model, gamma, tolerance, problem.states)
    q, v, choices, bound = optimum.q, optimum.values[:-1], optimum.choices, optimum.error_bound
    if epsilon > 0:  # an action's value is that of really taking it, and exploring only afterwards
        q = back_up(model, gamma, ahead).q
        bound += rounding_factor(model) * largest(q.ravel())
        if epsilon == 1:
            choices = first_within(q, q.max(axis=1), 2 * bound)
    if bound > tolerance:
        message = (
            f"float64 could not reach the tolerance {tolerance:g}: the error bound is {bound:.2g}."
        )
        warnings.warn(message, QlearnWarning, stacklevel=2)
    policy = Policy(ValueTable.on(problem, problem.states, q, choices, **stages))
    value = float(np.einsum("i,i", problem.start, v))  # BLAS would wake its threads for this
    return Solution(problem, policy, q, v, value, bound, optimum.method, epsilon, horizon)


def value_at_start(problem: MDP) -> float:
    """The optimal value. Infinite values in states that cannot be reached do not matter to it."""
    if problem.gamma < 1:
        return solve(problem).value
    from qlearn.planning.undiscounted import reachable_part, solve_undiscounted

    return float(
        problem.start @ solve_undiscounted(reachable_part(problem), problem.states).values[:-1]
    )


def _backward_induction(
    model: Model, gamma: float, epsilon: float, horizon: int
) -> tuple[Optimum, Ints, Floats]:
    states = len(model.terminal)
    checks.fits_in_memory(f"A policy for each of {horizon:,} steps", 12 * horizon * states)
    choices, stage_values = np.empty((horizon, states), np.int32), np.empty((horizon, states))
    q, values, bound = np.empty((states, model.actions)), np.zeros(states + 1), 0.0
    rounding, reward_size = rounding_factor(model), largest(model.rewards)
    rounding += EPSILON * (model.actions + 3) * (epsilon > 0)
    legal = model.rewards.reshape(q.shape) > -np.inf
    for stage in range(horizon):
        noise = rounding * (reward_size + largest(values))
        values = back_up(model, gamma, values, q).values
        bound = gamma * bound + noise
        choices[stage] = first_within(q, values, 4 * noise)
        if epsilon > 0:
            values[:-1] += epsilon * (q.mean(axis=1, where=legal) - values[:-1])
        stage_values[stage] = values[:-1]
    if not np.isfinite(values).all():
        raise DivergenceError("The rewards are so large that the values overflow float64.")
    return Optimum(q, values, choices[-1], bound, "Q-value iteration"), choices, stage_values
