"""From an experiment to its page, and to the Python that makes the same page."""

import re
from collections.abc import Sequence
from typing import Any

from pydantic import ValidationError

from qlearn.errors import QlearnError
from qlearn.explaining.live import maps
from qlearn.explaining.live.experiment import METHODS, AgentSettings, Experiment, limits
from qlearn.explaining.page import DEFAULT_EPISODES, Page, explain
from qlearn.explaining.tracks import method_of
from qlearn.explaining.updates import Json
from qlearn.learning.agents import Agent
from qlearn.learning.methods import AGENTS, QLearning
from qlearn.learning.schedules import Decay, PerVisit
from qlearn.problems.grid_worlds import grid_world
from qlearn.problems.problem import Problem

MAX_STEPS, MAX_COSTLY_STEPS = 200_000, 20_000
_MAP_FILE = "edited.grid"
_NUMBERS = "alpha", "epsilon", "trace", "replay"


def describe_faults(errors: Sequence[Any]) -> str:
    return " ".join(f"{'.'.join(map(str, x['loc'][-1:]))}: {x['msg']}." for x in errors[:3])


class Workbench:
    """`ql.load(source, **options)` gave `problem`. The agents differ only in their method."""

    def __init__(
        self,
        source: str,
        options: dict[str, Any],
        problem: Problem,
        agents: Sequence[Agent],
        *,
        episodes: Any = None,
        steps: Any = None,
        seed: int = 0,
    ) -> None:
        self._source, self._options, self._problem = source, options, problem
        self._map = maps.editable_map(source, problem)
        self._steps = steps or (MAX_COSTLY_STEPS if problem.costly_steps else MAX_STEPS)
        agents = agents or [QLearning()]
        self._settings = agents[0].settings()
        grid = self._map and {name: getattr(self._map, name) for name in ("rows", "move", "slip")}
        given = {"grid": grid, "gamma": problem.gamma, "agents": list(map(_form_of, agents))}
        episodes = DEFAULT_EPISODES if episodes is None else episodes
        try:
            self.first = Experiment.model_validate({**given, "episodes": episodes, "seed": seed})
        except ValidationError as error:
            raise QlearnError(
                f"These settings do not suit --live. {describe_faults(error.errors())}"
            ) from None

    def form(self) -> Json:
        return {
            "experiment": self.first.model_dump(),
            "limits": limits(),
            "methods": METHODS,
            "legend": self._map and self._map.legend,
        }

    def run(self, experiment: Experiment) -> tuple[Page, str]:
        """The page, and its Python."""
        problem, loading = self._load(experiment)
        agents = list(map(self._agent, experiment.agents))
        budget: Json = {
            "episodes": experiment.episodes,
            "steps": self._steps,
            "seed": experiment.seed,
        }
        listed = "".join(f"    {_as_python(agent)},\n" for agent in agents)
        python = (
            f"{loading}\nagents = [\n{listed}]\n"
            f"page = ql.explain(problem, *agents, {_keywords(budget)})\n"
            'page.save("explain.html")\n'
        )
        return explain(problem, *agents, **budget), python

    def _load(self, experiment: Experiment) -> tuple[Problem, str]:
        gamma, max_steps = experiment.gamma, self._problem.max_steps
        if experiment.grid is None:
            options = _keywords({"gamma": gamma, "max_steps": max_steps} | self._options)
            python = f"import qlearn as ql\n\nproblem = ql.load({self._source!r}, {options})"
            return self._problem.replace(gamma=gamma), python
        if self._map is None:
            raise QlearnError(f"{self._problem.name} has no grid that can be edited.")
        text = maps.map_text(self._map, experiment.grid, gamma, max_steps)
        quoted = text.replace("\\", "\\\\").replace('"', '\\"')
        python = (
            "from pathlib import Path\n\nimport qlearn as ql\n\n"
            f'Path("{_MAP_FILE}").write_text("""\n{quoted}""", "utf-8")\n'
            f'problem = ql.load("{_MAP_FILE}")'
        )
        return grid_world(text, _MAP_FILE), python

    def _agent(self, form: AgentSettings) -> Agent:
        settings = self._settings | form.model_dump(exclude={"method"}, exclude_none=True)
        if form.epsilon is not None:
            settings.pop("temperature", None)
        return AGENTS[form.method](**settings)


def _form_of(agent: Agent) -> Json:
    numbers = {name: getattr(agent, name) for name in _NUMBERS}
    plain = {name: x if isinstance(x, int | float) else None for name, x in numbers.items()}
    return {"method": method_of(agent), "double": agent.double, **plain}


def _as_python(agent: Agent) -> str:
    settings = (f"{name}={_unrounded(value)}" for name, value in agent.settings().items())
    return re.sub(r"\b(?=[A-Z]\w*\()", "ql.", f"{type(agent).__name__}({', '.join(settings)})")


def _unrounded(setting: object) -> str:
    """A schedule's own text rounds its numbers."""
    if isinstance(setting, Decay | PerVisit):
        return f"{type(setting).__name__}({_keywords(vars(setting))})"
    return repr(setting)


def _keywords(values: dict[str, Any]) -> str:
    return ", ".join(f"{name}={value!r}" for name, value in values.items() if value is not None)
