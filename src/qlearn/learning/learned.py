"""From learned values to a finished policy."""

import numpy as np

from qlearn.engine.arrays import Bools, Floats, Ints
from qlearn.engine.bellman import STOP
from qlearn.policies.policy import Policy
from qlearn.policies.shared_values import SharedValues
from qlearn.policies.value_table import UNKNOWN, ValueTable, first_best
from qlearn.problems.labels import Labels
from qlearn.problems.mdp import MDP
from qlearn.problems.problem import Problem


def finished_policy(
    problem: Problem | None,
    states: Labels,
    actions: Labels,
    q: Floats,
    visits: Ints,
    informed: Bools,
    solved: Ints | None = None,
    shared: SharedValues | None = None,
) -> Policy:
    """Greedy among the `informed` pairs: an untried action's starting value says nothing.

    `solved` holds choices that a solver made from these values, with their ties already broken.
    """
    informed = informed & (q > -np.inf)
    if problem is not None and isinstance(problem.rules, MDP):
        informed[problem.rules.terminal] = True  # nothing is at stake, so nothing is refused
    choices = first_best(q, informed)
    if solved is not None:
        choices = np.where(solved == UNKNOWN, choices, solved)
    elif isinstance(problem, MDP) and problem.gamma == 1:
        tied = informed & (q == q[np.arange(len(q)), choices][:, None]) & problem.choosable()
        if tied.sum(axis=1).max() > 1:
            from qlearn.planning.models import model_of
            from qlearn.planning.undiscounted import quickest_choices

            quickest = quickest_choices(model_of(problem), tied)
            choices = np.where(quickest == STOP, choices, quickest)
    untried = ~informed & (q > -np.inf)
    if problem is None:
        return Policy(ValueTable(states, actions, q, choices, visits, untried))
    rest = {"visits": visits, "untried": untried, "shared": shared}
    return Policy(ValueTable.on(problem, states, q, choices, **rest))
