"""Bringing a saved run of an earlier format up to date."""

import warnings

from qlearn.errors import QlearnWarning
from qlearn.files.archive import Section
from qlearn.learning.agents import Agent
from qlearn.learning.defaults import default_agent
from qlearn.learning.workspace import NEVER
from qlearn.problems.problem import Problem


def upgraded_agent(run: Section, problem: Problem, keeping: object) -> Agent:
    """Format 2 did not record whether the user named the agent of a run with no budget, and steered
    it either way. This changes `run` to today's method, and says if that is another."""
    agent: Agent = run.facts["agent"]
    log = run.facts["pilot"]
    if log is None or "named" in log:
        return agent
    default = default_agent(problem, keeping, self_stopping=True)
    log["named"] = not (isinstance(default, type(agent)) and agent.settings() == default.settings())
    if not log["named"]:
        if default.needs_own_stopping and log["costly"] and not log["finished"]:
            _warn("it now takes more steps to confirm its policy before it stops")
        return default
    for name in ("scouting", "novelty", "novelty_rankings"):
        run.arrays.pop(name, None)
    run.arrays["position"]["max_steps"] = problem.max_steps or NEVER
    _warn(
        f"with no budget, an agent was steered and its result refined. From here on it is plain "
        f"{agent!r}, whose policy may differ. ql.Policy.load gives the policy that was saved"
    )
    return agent


def _warn(change: str) -> None:
    message = f"This run's method has changed since it was saved: {change}."
    warnings.warn(message, QlearnWarning, stacklevel=2)
