"""Running one piece of a study, wherever it has been sent."""

import contextlib
import threading

import numpy as np

from qlearn.engine import ledger as ledgers
from qlearn.engine.arrays import Floats
from qlearn.engine.ledger import Ledger
from qlearn.errors import DivergenceError
from qlearn.learning import trainer as trainers
from qlearn.learning import training
from qlearn.learning.agents import Agent
from qlearn.learning.trainer import Trainer
from qlearn.learning.workspace import Workspace
from qlearn.planning.moments import moments_of
from qlearn.studies import slots
from qlearn.studies.copies import own_copies
from qlearn.studies.matches import GamePlan, run_matches
from qlearn.studies.plan import CURVES, Figures, Piece, Plan
from qlearn.usercode.restarts import restartable

STOPS = {
    ledgers.UNFINISHED: trainers.INTERRUPTED,
    ledgers.BUDGET: trainers.BUDGET,
    ledgers.DIVERGED: "diverged",
    ledgers.ENDLESS: trainers.ENDLESS,
}
_CODES = {name: code for code, name in STOPS.items()}
_MOST_COPIED_PAIRS = 200_000


def is_batched(plan: Plan, agent: Agent) -> bool:
    """Whether the runs follow each other inside the engine. A large table is cheaper to get fresh
    from the system than to copy."""
    problem = plan.problem
    if plan.value_count or slots.obstacle(problem, agent):
        return False
    return len(problem.states or ()) * len(problem.actions) <= _MOST_COPIED_PAIRS


def run_piece(plan: Plan, piece: Piece, cancelled: threading.Event) -> Figures:
    """What it returns once `cancelled` is set is incomplete."""
    values = np.full((len(piece.seeds), plan.value_count), np.nan)
    if isinstance(plan, GamePlan):
        ledger = run_matches(plan, piece, values, cancelled)
    elif is_batched(plan, piece.agent):
        ledger = slots.run_in_one_slot(plan, piece, cancelled)
    else:
        ledger = _run_one_by_one(plan, piece, values, cancelled)
    figures: Figures = {"summaries": ledger.summaries, "values": values}
    curves = {"returns": ledger.mean_returns, "lengths": ledger.mean_lengths}
    if plan.keep == CURVES:
        return figures | curves
    return figures | {"moments": np.stack([moments_of(x) for x in curves.values()])}


def _run_one_by_one(plan: Plan, piece: Piece, values: Floats, cancelled: threading.Event) -> Ledger:
    ledger = plan.ledger(len(piece.seeds))
    for row, seed in enumerate(piece.seeds.tolist()):
        if cancelled.is_set():
            break
        try:
            stopped, workspace = _run(plan, piece.agent, seed, values[row], cancelled)
        except Exception as error:
            error.add_note(f"In the run of {piece.agent!r} with seed {seed}.")
            raise
        ledger.account[0] = 0
        ledger.account["row"] = row
        life, ended = workspace.life, slice(workspace.episodes)
        so_far = workspace.steps, workspace.position["score"]
        ledgers.enter_run(
            ledger, life.returns[ended], life.lengths[ended], *so_far, _CODES[stopped]
        )
    return ledger


@restartable
def _run(
    plan: Plan, agent: Agent, seed: int, values: Floats, cancelled: threading.Event
) -> tuple[str, Workspace]:
    problem, agent = own_copies(plan.problem, agent)
    trainer = training.start(problem, agent, seed, self_stopping=False)
    try:
        return _train(plan, trainer, seed, values, cancelled), trainer.workspace
    except DivergenceError:
        return STOPS[ledgers.DIVERGED], trainer.workspace


def _train(
    plan: Plan, trainer: Trainer, seed: int, values: Floats, cancelled: threading.Event
) -> str:
    for checkpoint, time in enumerate(plan.checkpoint_times()):
        steps, episodes = (plan.steps, time) if plan.episodes else (time, None)
        if (stopped := trainer.run(steps, episodes, False, cancelled)) != trainers.BUDGET:
            return stopped
        with contextlib.suppress(DivergenceError):  # at gamma = 1 a policy may have no value
            values[checkpoint] = training.result_of(trainer, seed, trainers.INTERRUPTED).value
    stopped = trainer.run(plan.steps, plan.episodes, False, cancelled)
    return training.result_of(trainer, seed, stopped).stopped  # its last look may find divergence
