"""`train` for one agent: learn a policy by acting in a problem."""

import warnings
import weakref

from qlearn import checks
from qlearn.errors import QlearnError, QlearnWarning
from qlearn.features.basis import Basis
from qlearn.files.atomic import PathLike
from qlearn.learning import checkpoints
from qlearn.learning.agents import Agent, require_agent
from qlearn.learning.assembly import Keeping, assemble, keeping_for
from qlearn.learning.feature_run import FeatureRun
from qlearn.learning.feature_workspace import FeatureWorkspace
from qlearn.learning.memories import Dyna
from qlearn.learning.methods import QLearning, Sarsa
from qlearn.learning.run import Run
from qlearn.learning.trainer import ENDLESS, INTERRUPTED, Trainer
from qlearn.problems.mdp import MDP
from qlearn.problems.problem import Problem, require_problem

REPLAY_FOR_COSTLY_STEPS = Dyna(128, explore=True)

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
    agent = None if agent is None else require_agent(agent)
    steps, episodes = (
        checks.optional_whole("steps", steps),
        checks.optional_whole("episodes", episodes),
    )
    seed = None if seed is None else checks.seed(seed)
    require_an_answer(problem, steps, episodes)
    if resume is None:
        seed = seed or 0
        trainer = start(problem, agent, seed, self_stopping=steps is None and episodes is None)
    else:
        saved = resume.checkpoint() if isinstance(resume, Run) else checks.path(resume)
        trainer, seed = checkpoints.resume(saved, problem, agent, seed, steps, episodes)

    run = result_of(trainer, seed, trainer.run(steps, episodes, progress))
    if run.stopped in (INTERRUPTED, ENDLESS):
        message = f"Stopped early, after {run.steps:,} steps: {run.describe_stop()}."
        warnings.warn(message, QlearnWarning, stacklevel=3)
    return run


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
    keeping = keeping_for(problem, agent or QLearning())
    agent = agent or _default_agent(problem, keeping, self_stopping)
    return assemble(problem, agent, keeping, seed, self_stopping=self_stopping)


def _default_agent(problem: Problem, keeping: Keeping, self_stopping: bool) -> Agent:
    if isinstance(keeping, Basis):
        return Sarsa(trace=0.0 if keeping.afterstates else 0.8)
    if problem.costly_steps:
        return QLearning(replay=REPLAY_FOR_COSTLY_STEPS)
    return QLearning(replay=Dyna(0)) if self_stopping and not problem.takes_turns else QLearning()
