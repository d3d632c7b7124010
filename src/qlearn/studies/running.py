"""Running one piece of a study, wherever it has been sent."""

import contextlib
import copy
import threading
from typing import Any

import numpy as np

from qlearn.engine import ledger as ledgers
from qlearn.engine.arrays import Floats
from qlearn.engine.ledger import Ledger
from qlearn.errors import DivergenceError
from qlearn.learning import trainer as trainers
from qlearn.learning import training
from qlearn.learning.agents import Agent
from qlearn.learning.trainer import Trainer
from qlearn.planning.moments import moments_of
from qlearn.problems.problem import Problem
from qlearn.studies import slots
from qlearn.studies.matches import GamePlan, run_matches
from qlearn.studies.plan import CURVES, Figures, Piece, Plan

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


def with_own_environment(problem: Problem) -> Problem:
    """An environment has a state, which runs must not share. One that cannot be copied cannot be
    pickled either, and so only ever has one worker."""
    if not hasattr(problem, "env"):
        return problem
    own: Any = copy.copy(problem)
    with contextlib.suppress(Exception):
        own.env = copy.deepcopy(own.env)
    return own  # type: ignore[no-any-return]


def _run_one_by_one(plan: Plan, piece: Piece, values: Floats, cancelled: threading.Event) -> Ledger:
    ledger = plan.ledger(len(piece.seeds))
    for row, seed in enumerate(piece.seeds.tolist()):
        if cancelled.is_set():
            break
        problem = with_own_environment(plan.problem)
        trainer = training.start(problem, piece.agent, seed, self_stopping=False)
        try:
            stopped = _train(plan, trainer, seed, values[row], cancelled)
        except DivergenceError:
            stopped = STOPS[ledgers.DIVERGED]
        except Exception as error:
            error.add_note(f"In the run of {piece.agent!r} with seed {seed}.")
            raise
        ledger.account[0] = 0
        ledger.account["row"] = row
        workspace = trainer.workspace
        life, ended = workspace.life, slice(workspace.episodes)
        so_far = workspace.steps, workspace.position["score"]
        ledgers.enter_run(
            ledger, life.returns[ended], life.lengths[ended], *so_far, _CODES[stopped]
        )
    return ledger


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
