"""Putting a run together: where its values are kept, and the parts that go with that."""

from typing import Any

from qlearn.errors import QlearnError
from qlearn.features.basis import Basis, require_afterstates
from qlearn.features.defaults import basis_for, states_recur
from qlearn.features.kinds import kinds_in
from qlearn.features.own import Features, OneHot
from qlearn.features.sampling import RingSampler, encoded_sampler
from qlearn.features.sharing import Sharing
from qlearn.features.space import Space
from qlearn.learning.agents import Agent
from qlearn.learning.feature_workspace import FeatureWorkspace
from qlearn.learning.growth import GrowthWatch
from qlearn.learning.memories import Replay
from qlearn.learning.met_workspace import MetWorkspace
from qlearn.learning.pilot import Logbook, Pilot
from qlearn.learning.ring import Ring
from qlearn.learning.selector import Scorebook, Selector
from qlearn.learning.settling import Milestones
from qlearn.learning.shared_workspace import SharedWorkspace
from qlearn.learning.trainer import Trainer
from qlearn.learning.workspace import NEVER, Workspace
from qlearn.policies.policy import Policy
from qlearn.policies.weighted import WeightedValues
from qlearn.problems.digests import digest
from qlearn.problems.labels import Labels
from qlearn.problems.problem import Problem
from qlearn.problems.samplers import Sampler
from qlearn.problems.state_index import StateIndex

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


def ring_slots(agent: Agent, keeping: Keeping) -> int | None:
    """How many recent states' features to keep; None where each state has a row of its own."""
    if not isinstance(keeping, Basis) or keeping.has_model:
        return None
    memory = agent.memory
    if agent.fixed_policy is None and isinstance(memory, Replay | None):
        return 2 if memory is None else 2 * memory.capacity + 4  # a step may be a whole episode
    if keeping.problem is None or not states_recur(keeping.problem.rules):
        setting = type(memory).__name__ if agent.fixed_policy is None else "target_policy"
        raise QlearnError(
            f"{setting} keeps a record for each state, so it needs a problem whose states recur. "
            "Among real numbers no state is met twice: use replay=n."
        )
    return None


def sampler_for(problem: Problem, agent: Agent, keeping: Keeping, seed: int) -> Sampler:
    if (slots := ring_slots(agent, keeping)) is None:
        return problem.sampler(seed)
    assert isinstance(keeping, Basis)
    return encoded_sampler(keeping, seed, slots)[0]


def workspace_for(
    agent: Agent,
    keeping: Keeping,
    states: Sampler | Ring | StateIndex,
    gamma: float,
    actions: Labels,
    seed: int,
    **options: Any,
) -> Workspace:
    """`states` is whatever numbers them. `options` are those of every `Workspace`."""
    index = states if isinstance(states, StateIndex) else states.index
    common = agent, gamma, index, actions, seed
    if keeping is None:
        return Workspace(*common, **options)
    if isinstance(keeping, Sharing):
        return SharedWorkspace(keeping, *common, **options)
    if isinstance(states, RingSampler | Ring):
        return FeatureWorkspace(keeping, states.sheet.rows, states.sheet, *common, **options)
    if keeping.has_model:
        return FeatureWorkspace(keeping, keeping.model_rows, None, *common, **options)
    return MetWorkspace(keeping, *common, **options)


def code_digest(problem: Problem, agent: Agent) -> str:
    """Of the functions that give a run's values their meaning, and that a file cannot hold."""
    kinds = kinds_in(agent.features or problem.features)
    functions = [kind.function for kind in kinds if isinstance(kind, Features)]
    functions += filter(None, [agent.target_function])
    return digest(agent.target, agent.explore, agent.symmetry, problem.after, functions)


def milestones_for(workspace: Workspace, notes: list[list[float]] | None = None) -> GrowthWatch:
    kind = GrowthWatch if isinstance(workspace, FeatureWorkspace) else Milestones
    return kind(workspace, notes)


def pilot_for(
    problem: Problem, sampler: Sampler, workspace: Workspace, seed: int, log: dict[str, Any]
) -> Pilot | Selector:
    log = {"costly": not sampler.compiled} | log
    if isinstance(workspace, FeatureWorkspace):
        return Selector(problem, sampler, workspace, seed, Scorebook(**log))
    return Pilot(workspace, sampler, problem.max_steps, Logbook(**log))


def assemble(
    problem: Problem, agent: Agent, keeping: Keeping, seed: int, *, self_stopping: bool, named: bool
) -> Trainer:
    """An agent that the user `named` is only stopped, and never steered."""
    sampler = sampler_for(problem, agent, keeping, seed)
    scouting = self_stopping and not named and not isinstance(keeping, Basis)
    options = {"scouting": scouting, "problem": problem}
    workspace = workspace_for(
        agent, keeping, sampler, problem.gamma, problem.actions, seed, **options
    )
    workspace.position["max_steps"] = problem.max_steps or NEVER
    pilot = None
    if self_stopping:
        pilot = pilot_for(problem, sampler, workspace, seed, {"named": named})
    return Trainer(problem, sampler, workspace, milestones_for(workspace), pilot)
