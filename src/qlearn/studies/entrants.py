"""The agents of a study, each with its name: as given, or crossed with a grid of settings."""

import collections
import itertools
import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from qlearn import checks
from qlearn.errors import QlearnError
from qlearn.learning.agents import Agent, require_agent
from qlearn.policies.policy import Policy

Agents = Agent | Iterable[Agent] | Mapping[Any, Agent]
Grid = Mapping[str, Iterable[Any]]

MAX_AGENTS = 100_000


class Entrant(NamedTuple):
    """`family` is what it is apart from the settings that the study varies."""

    name: str
    family: str
    agent: Agent


def shown(value: Any) -> str:
    if isinstance(value, np.ndarray | Policy):
        return "array" if isinstance(value, np.ndarray) else "policy"
    return f"{value:.6g}" if isinstance(value, float) else getattr(value, "__name__", str(value))


def entrants_of(
    agents: Any, grid: Grid | None, checked: Callable[[Any], Any] = require_agent
) -> list[Entrant]:
    """`checked` makes an agent, or a game's lineup, of each that is given."""
    given = _named(agents, checked)
    if not given:
        raise QlearnError("A sweep needs at least one agent, such as [ql.QLearning()].")
    entrants = _crossed(given, _checked(grid)) if grid else given
    totals, seen = collections.Counter(x.name for x in entrants), collections.Counter[str]()

    def numbered(entrant: Entrant) -> Entrant:
        seen[entrant.name] += 1
        suffix = f" #{seen[entrant.name]}" if totals[entrant.name] > 1 else ""
        return entrant._replace(name=entrant.name + suffix)

    return list(map(numbered, entrants))


def _named(agents: Any, checked: Callable[[Any], Any]) -> list[Entrant]:
    if isinstance(agents, Mapping):
        return [Entrant(str(name), checked(x).title, checked(x)) for name, x in agents.items()]
    many = isinstance(agents, Iterable) and not isinstance(agents, str)
    listed = [checked(x) for x in (agents if many else [agents])]
    varying = set(varying_settings(listed)) - {"target"}  # that is its title
    return [
        Entrant(
            _titled(x.title, {k: v for k, v in x.chosen_settings().items() if k in varying}),
            x.title,
            x,
        )
        for x in listed
    ]


def varying_settings(agents: list[Agent]) -> list[str]:
    names = dict.fromkeys(name for agent in agents for name in agent.chosen_settings())
    given = [agent.chosen_settings() for agent in agents]
    return [name for name in names if len({shown(x.get(name)) for x in given}) > 1]


def _titled(title: str, settings: Mapping[str, Any]) -> str:
    parts = (
        name if value is True else f"{name}={shown(value)}" for name, value in settings.items()
    )
    return ", ".join([title, *parts])


def _checked(grid: Grid) -> dict[str, list[Any]]:
    example = "such as {'alpha': [0.1, 0.5]}"
    if not isinstance(grid, Mapping):
        raise QlearnError(f"grid maps settings to lists of values, {example}, unlike {grid!r}.")
    lists = {}
    for name, values in grid.items():
        lists[name] = list(values) if isinstance(values, Iterable) else []
        if isinstance(values, str) or not lists[name]:
            raise QlearnError(f"The grid needs a list of values for {name}, {example}.")
    return lists


def _crossed(given: list[Entrant], grid: dict[str, list[Any]]) -> list[Entrant]:
    size = len(given) * math.prod(map(len, grid.values()))
    checks.whole("The number of agents in the grid", size, 1, MAX_AGENTS)
    entrants = []
    for family, _, agent in given:
        known = agent.all_settings()
        for name in (name for name in grid if name not in known):
            raise QlearnError(
                f"{agent.title} has no setting {name!r}.{checks.suggestion(str(name), known)} Its "
                f"settings are {', '.join(known)}."
            )
        for values in itertools.product(*grid.values()):
            settings = dict(zip(grid, values, strict=True))
            varied = agent.varied(**settings)
            entrants.append(Entrant(_titled(family, settings), family, varied))
    return entrants


def setting_column(agents: list[Agent], name: str) -> list[Any]:
    """Each agent's setting: all numbers or all flags if they are, and else all text. None stands
    for a default that has no value, or a setting that the agent lacks."""
    values = [agent.all_settings().get(name) for agent in agents]
    kinds = {type(value) for value in values if value is not None}
    if kinds in ({bool}, {int}, {float}):
        return values
    return [None if value is None else shown(value) for value in values]
