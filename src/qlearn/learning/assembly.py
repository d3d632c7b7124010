"""Putting a run together: where its values are kept, and the parts that go with that."""

from typing import Any

from numpy.typing import NDArray

from qlearn.engine.rows import FeatureRows
from qlearn.errors import QlearnError
from qlearn.features.basis import Basis, require_afterstates
from qlearn.features.defaults import basis_for
from qlearn.features.own import OneHot
from qlearn.features.sampling import RingSampler, encoded_sampler
from qlearn.features.sharing import Sharing
from qlearn.features.sheet import Sheet
from qlearn.features.space import Space
from qlearn.learning.agents import Agent
from qlearn.learning.feature_workspace import FeatureWorkspace, ring_slots
from qlearn.learning.growth import GrowthWatch
from qlearn.learning.pilot import Logbook, Pilot, wants_scout
from qlearn.learning.selector import Scorebook, Selector
from qlearn.learning.settling import Milestones
from qlearn.learning.shared_workspace import SharedWorkspace
from qlearn.learning.trainer import Trainer
from qlearn.learning.workspace import NEVER, Workspace
from qlearn.policies.policy import Policy
from qlearn.policies.weighted import WeightedValues
from qlearn.problems.mdp import MDP
from qlearn.problems.problem import Problem
from qlearn.problems.samplers import Sampler

Keeping = Basis | Sharing | None
"""Weights on features, a table whose pairs share values, or a plain table."""


def keeping_for(problem: Problem, agent: Agent, space: Space | None = None) -> Keeping:
    start = agent.initial.backing if isinstance(agent.initial, Policy) else None
    tabular = agent.symmetry is not None or agent.features == OneHot()
    if not tabular:
        if isinstance(start, WeightedValues):
            return start.basis_on(problem, agent.features, agent.afterstates)
        if (basis := basis_for(problem, agent.features, agent.afterstates, space)) is not None:
            return basis
    if problem.rules.real_valued:
        raise QlearnError(
            f"{problem.name} has real-valued states, which a table cannot hold. Use features."
        )
    if agent.afterstates:
        require_afterstates(problem)
    if tabular or agent.afterstates:
        return Sharing(problem, problem.actions, agent.afterstates, agent.symmetry)
    return None


def sampler_for(
    problem: Problem, agent: Agent, keeping: Keeping, seed: int
) -> tuple[Sampler, FeatureRows | None]:
    if not isinstance(keeping, Basis):
        return problem.sampler(seed), None
    return encoded_sampler(
        keeping, seed, 2 if isinstance(problem.rules, MDP) else ring_slots(agent)
    )


def workspace_for(
    problem: Problem,
    agent: Agent,
    keeping: Keeping,
    sampler: Sampler,
    rows: FeatureRows | None,
    seed: int,
    scouting: bool,
    arrays: dict[str, NDArray[Any]] | None = None,
) -> Workspace:
    common = agent, problem.gamma, sampler.index, problem.actions, seed
    sheet = sampler.sheet if isinstance(sampler, RingSampler) else None
    options = {"takes_turns": problem.takes_turns, "arrays": arrays}
    scouting &= not isinstance(keeping, Basis)
    return workspace_of(keeping, rows, sheet, common, scouting=scouting, **options)


def workspace_of(
    keeping: Keeping,
    rows: FeatureRows | None,
    ring: Sheet | None,
    common: tuple[Any, ...],
    **options: Any,
) -> Workspace:
    """`common` and `options` are what every `Workspace` takes."""
    if isinstance(keeping, Basis):
        assert rows is not None
        return FeatureWorkspace(keeping, rows, ring, *common, **options)
    if isinstance(keeping, Sharing):
        return SharedWorkspace(keeping, *common, **options)
    return Workspace(*common, **options)


def milestones_for(workspace: Workspace, notes: list[list[float]] | None = None) -> Milestones:
    if isinstance(workspace, FeatureWorkspace):
        return GrowthWatch(workspace, notes)
    return Milestones(workspace, notes)


def pilot_for(
    problem: Problem, sampler: Sampler, workspace: Workspace, seed: int, saved: Any = None
) -> Pilot | Selector:
    log = saved or {"costly": not sampler.compiled}
    if isinstance(workspace, FeatureWorkspace):
        return Selector(problem, sampler, workspace, seed, Scorebook(**log))
    return Pilot(workspace, problem.max_steps, Logbook(**log))


def assemble(
    problem: Problem, agent: Agent, keeping: Keeping, seed: int, *, self_stopping: bool
) -> Trainer:
    sampler, rows = sampler_for(problem, agent, keeping, seed)
    scouting = self_stopping and wants_scout(agent)
    workspace = workspace_for(problem, agent, keeping, sampler, rows, seed, scouting)
    workspace.position["max_steps"] = problem.max_steps or NEVER
    pilot = pilot_for(problem, sampler, workspace, seed) if self_stopping else None
    return Trainer(problem, sampler, workspace, milestones_for(workspace), pilot)
