"""`train` for one agent: learn a policy by acting in a problem."""

import warnings
import weakref
from typing import Any

from qlearn import checks
from qlearn.engine.arrays import Bools
from qlearn.errors import QlearnError, QlearnWarning
from qlearn.files.atomic import PathLike
from qlearn.learning import checkpoints
from qlearn.learning.agents import Agent, require_agent
from qlearn.learning.assembly import assemble, keeping_for
from qlearn.learning.defaults import CertaintyEquivalence, default_agent
from qlearn.learning.feature_run import FeatureRun
from qlearn.learning.feature_workspace import FeatureWorkspace
from qlearn.learning.methods import QLearning
from qlearn.learning.run import Run
from qlearn.learning.trainer import ENDLESS, INTERRUPTED, Trainer
from qlearn.problems.mdp import MDP
from qlearn.problems.problem import Problem, require_problem

_known_finite: weakref.WeakSet[MDP] = weakref.WeakSet()


def train_alone(
    problem: Problem,
    agent: Agent | None,
    steps: int | None,
    episodes: int | None,
    seed: int | None,
    resume: Run | PathLike | None,
    progress: bool,
) -> Run:
    require_problem(problem)
    unbudgeted = steps is None and episodes is None
    if isinstance(agent, CertaintyEquivalence) and (unbudgeted or resume is not None):
        agent = None  # an earlier run's
    agent = None if agent is None else require_agent(agent)
    steps, episodes = (
        checks.optional_whole("steps", steps),
        checks.optional_whole("episodes", episodes),
    )
    seed = None if seed is None else checks.seed(seed)
    require_an_answer(problem, steps, episodes)
    if resume is None:
        seed = seed or 0
        trainer = start(problem, agent, seed, self_stopping=unbudgeted)
    else:
        saved = resume.checkpoint() if isinstance(resume, Run) else checks.path(resume)
        trainer, seed = checkpoints.resume(saved, problem, agent, seed, steps, episodes)

    run = result_of(trainer, seed, trainer.run(steps, episodes, progress))
    run.freeze()
    if run.stopped != INTERRUPTED:
        _compare_along_policy(trainer, run)
    if run.stopped in (INTERRUPTED, ENDLESS):
        message = f"Stopped early, after {run.steps:,} steps: {run.describe_stop()}."
        warnings.warn(message, QlearnWarning, stacklevel=5)
    return run


def _compare_along_policy(trainer: Trainer, run: Run) -> None:
    """A last check of compiled code against Python, where it matters most."""
    if (comparison := trainer.sampler.comparison()) is None:
        return
    actions = trainer.problem.actions

    def choose(state: Any, legal: Bools) -> int:
        return actions.index(run.policy.act(state, default=actions[int(legal.argmax())]))

    comparison.follow_policy(choose)


def result_of(trainer: Trainer, seed: int, stopped: str) -> Run:
    if stopped != INTERRUPTED:
        trainer.milestones.finish()
    return (FeatureRun if isinstance(trainer.workspace, FeatureWorkspace) else Run)(
        trainer, seed, stopped
    )


def require_an_answer(problem: Problem, steps: int | None, episodes: int | None) -> None:
    if not isinstance(problem, MDP):
        return
    if episodes and steps is None and problem.max_steps is None and not problem.ends().any():
        raise QlearnError(
            f"No episode of {problem.name} ever ends, so a budget in episodes would never be used "
            "up. Give steps, or set max_steps on the problem."
        )
    if problem.gamma == 1 and problem not in _known_finite:
        from qlearn.planning.undiscounted import require_finite

        require_finite(problem)
        _known_finite.add(problem)


def start(problem: Problem, agent: Agent | None, seed: int, *, self_stopping: bool) -> Trainer:
    """A trainer that has not yet taken a step."""
    keeping, named = keeping_for(problem, agent or QLearning()), agent is not None
    agent = agent or default_agent(problem, keeping, self_stopping)
    return assemble(problem, agent, keeping, seed, self_stopping=self_stopping, named=named)
