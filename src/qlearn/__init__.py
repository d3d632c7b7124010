"""Tabular and linear reinforcement learning and exact solvers, at the speed of C."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from qlearn.errors import DivergenceError as DivergenceError
    from qlearn.errors import QlearnError as QlearnError
    from qlearn.errors import QlearnWarning as QlearnWarning
    from qlearn.errors import UnknownStateError as UnknownStateError
    from qlearn.explaining.page import Page as Page
    from qlearn.explaining.page import explain as explain
    from qlearn.features.own import Features as Features
    from qlearn.features.own import OneHot as OneHot
    from qlearn.features.smooth import Fourier as Fourier
    from qlearn.features.smooth import Polynomial as Polynomial
    from qlearn.features.smooth import RadialBasis as RadialBasis
    from qlearn.features.tiles import Bins as Bins
    from qlearn.features.tiles import Tiles as Tiles
    from qlearn.features.tuples import NTuples as NTuples
    from qlearn.games.result import GameRun as GameRun
    from qlearn.games.training import train as train
    from qlearn.learning.agents import Agent as Agent
    from qlearn.learning.learner import Learner as Learner
    from qlearn.learning.memories import Dyna as Dyna
    from qlearn.learning.memories import PrioritisedSweeping as PrioritisedSweeping
    from qlearn.learning.memories import Replay as Replay
    from qlearn.learning.methods import ExpectedSarsa as ExpectedSarsa
    from qlearn.learning.methods import QLearning as QLearning
    from qlearn.learning.methods import Sarsa as Sarsa
    from qlearn.learning.run import Run as Run
    from qlearn.learning.schedules import Decay as Decay
    from qlearn.learning.schedules import PerVisit as PerVisit
    from qlearn.loading import load as load
    from qlearn.offline.fitting import fit as fit
    from qlearn.offline.recording import record as record
    from qlearn.offline.result import Fit as Fit
    from qlearn.planning.evaluating import evaluate as evaluate
    from qlearn.planning.evaluation import Evaluation as Evaluation
    from qlearn.planning.solution import Solution as Solution
    from qlearn.planning.solution import solve as solve
    from qlearn.playing import play as play
    from qlearn.policies.policy import Policy as Policy
    from qlearn.problems.game import Game as Game
    from qlearn.problems.mdp import MDP as MDP
    from qlearn.problems.problem import Problem as Problem
    from qlearn.problems.simulator import Simulator as Simulator
    from qlearn.problems.turns import TurnBased as TurnBased
    from qlearn.searching.methods import CrossEntropy as CrossEntropy
    from qlearn.searching.methods import HillClimbing as HillClimbing
    from qlearn.searching.reinforce import Reinforce as Reinforce
    from qlearn.searching.search import search as search
    from qlearn.studies.study import Study as Study
    from qlearn.studies.sweeping import sweep as sweep

# Imported on first use, so that `qlearn --help` need not wait for Numba.
_EXPORTS = {
    "errors": ["DivergenceError", "QlearnError", "QlearnWarning", "UnknownStateError"],
    "explaining.page": ["Page", "explain"],
    "learning.agents": ["Agent"],
    "learning.methods": ["ExpectedSarsa", "QLearning", "Sarsa"],
    "features.own": ["Features", "OneHot"],
    "features.smooth": ["Fourier", "Polynomial", "RadialBasis"],
    "features.tiles": ["Bins", "Tiles"],
    "features.tuples": ["NTuples"],
    "problems.turns": ["TurnBased"],
    "learning.learner": ["Learner"],
    "learning.memories": ["Dyna", "PrioritisedSweeping", "Replay"],
    "learning.run": ["Run"],
    "learning.schedules": ["Decay", "PerVisit"],
    "games.training": ["train"],
    "games.result": ["GameRun"],
    "problems.game": ["Game"],
    "loading": ["load"],
    "offline.fitting": ["fit"],
    "offline.recording": ["record"],
    "playing": ["play"],
    "searching.methods": ["CrossEntropy", "HillClimbing"],
    "searching.reinforce": ["Reinforce"],
    "searching.search": ["search"],
    "offline.result": ["Fit"],
    "planning.evaluating": ["evaluate"],
    "planning.evaluation": ["Evaluation"],
    "planning.solution": ["Solution", "solve"],
    "policies.policy": ["Policy"],
    "problems.mdp": ["MDP"],
    "problems.problem": ["Problem"],
    "problems.simulator": ["Simulator"],
    "studies.study": ["Study"],
    "studies.sweeping": ["sweep"],
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'qlearn' has no attribute {name!r}")
    globals()[name] = getattr(importlib.import_module(f"qlearn.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
