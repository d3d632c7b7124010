"""Plots of any result that has a problem and a policy."""

import functools
import itertools
from typing import TYPE_CHECKING, Any

import numpy as np

from qlearn.engine.arrays import Floats, Ints
from qlearn.errors import QlearnError
from qlearn.policies.value_table import UNKNOWN, ValueTable, first_best
from qlearn.problems.labels import Labels
from qlearn.problems.mdp import MDP
from qlearn.views import maps, text

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_POINTS_ACROSS = 51


class PolicyPlots:
    """Each draws on `ax`, or on a new figure, and returns the axes."""

    problem: Any
    policy: Any

    @functools.cached_property
    def _table(self) -> ValueTable:
        """Weights on features are read off at points all over the problem's bounds."""
        policy, problem = self.policy, self.problem
        if isinstance(policy.backing, ValueTable) or policy.backing.has_table:
            table: ValueTable = policy.table
            return table
        if len(problem.bounds or ()) != 2 or not np.isfinite(problem.bounds).all():
            raise QlearnError(
                "Values on features can only be drawn with a model, or where a state is two "
                f"numbers with bounds. {problem.name} is neither."
            )
        sides = (np.linspace(low, high, _POINTS_ACROSS).tolist() for low, high in problem.bounds)
        states = Labels(itertools.product(*sides))
        q = np.array([policy.backing.row(problem.as_given(state)) for state in states])
        return ValueTable.on(problem, states, q, first_best(q))

    def _plane(self) -> maps.Plane | None:
        table = self._table
        return maps.plane_of(table.states, table.column_names(), table.layout)

    def _choices(self) -> Ints:
        choices, problem = self._table.choices, self.problem.rules
        return np.where(problem.terminal, UNKNOWN, choices) if isinstance(problem, MDP) else choices

    def _draw_numbers(
        self, ax: "Axes | None", by_state: Floats, title: str, logarithmic: bool = False
    ) -> "Axes":
        if (plane := self._plane()) is not None:
            return maps.draw_numbers(ax, plane, by_state, title, logarithmic=logarithmic)
        drawn = self._draw_in_a_row(ax, by_state, title)
        if logarithmic:
            drawn.set_yscale("log")
        return drawn

    def _draw_in_a_row(
        self, ax: "Axes | None", heights: Floats, title: str, levels: Any = None
    ) -> "Axes":
        table = self._table
        names = ", ".join(table.column_names()), title
        return maps.draw_in_a_row(ax, table.states, heights, names, levels)

    def plot_values(self, *, ax: "Axes | None" = None) -> "Axes":
        """The value of the chosen action in each state."""
        choices = self._choices()
        values = self._table.q[np.arange(len(choices)), choices]
        return self._draw_numbers(ax, np.where(choices == UNKNOWN, np.nan, values), "Value")

    def plot_policy(self, *, ax: "Axes | None" = None) -> "Axes":
        """The action in each state: as arrows, on a grid."""
        choices, actions = self._choices(), self._table.actions
        if (plane := self._plane()) is not None:
            return maps.draw_choices(ax, plane, choices, actions)
        return self._draw_in_a_row(
            ax, np.where(choices == UNKNOWN, np.nan, choices), "Action", actions
        )

    def plot_route(self, *, label: str = "Route", ax: "Axes | None" = None) -> "Axes":
        """The way across a grid from its first start, if each move has its likeliest outcome."""
        problem, plane = self.problem, self._plane()
        if plane is None or plane.layout is None or not isinstance(problem, MDP):
            raise QlearnError(f"A route needs a grid map, and {problem.name} has none.")
        states, ending = _likeliest_route(problem, self._table.choices)
        moves = text.count(len(states) - 1, "move")
        return maps.draw_route(ax, plane, states, f"{label}: {moves}{ending}")


def _likeliest_route(problem: MDP, choices: Ints) -> tuple[list[int], str]:
    """The states, and why they stop short of an ending, if they do."""
    rows, route = problem.transitions, [int(problem.start.argmax())]
    seen = set(route)
    while not problem.terminal[state := route[-1]]:
        if choices[state] == UNKNOWN:
            return route, ", then unknown"
        pair = state * len(problem.actions) + choices[state]
        entries = slice(rows.starts[pair], rows.starts[pair + 1])
        if rows.terminated is not None and rows.terminated[entries].all():
            break
        route.append(
            int(np.bincount(rows.next_states[entries], rows.probabilities[entries]).argmax())
        )
        if route[-1] in seen:
            return route, ", then round again"
        seen.add(route[-1])
    return route, ""
