"""`search`: tune a policy's weights by the return itself."""

import warnings
from typing import Any

import numpy as np

from qlearn import checks
from qlearn.engine.arrays import Floats
from qlearn.errors import QlearnError, QlearnWarning
from qlearn.features.basis import Basis
from qlearn.features.defaults import basis_for
from qlearn.features.kinds import FeatureSet, require_features
from qlearn.features.own import OneHot
from qlearn.features.smooth import Polynomial
from qlearn.policies.policy import Policy
from qlearn.policies.weighted import WeightedValues
from qlearn.policies.weights import weights_from
from qlearn.problems.problem import Problem, require_problem
from qlearn.searching.arena import Arena
from qlearn.searching.methods import CrossEntropy, HillClimbing, Method, best_of
from qlearn.searching.reinforce import Reinforce
from qlearn.searching.result import Search
from qlearn.usercode.restarts import restartable
from qlearn.views.progress import ProgressBar

METHODS = {"cross-entropy": CrossEntropy, "hill-climbing": HillClimbing, "reinforce": Reinforce}

_MANY_WEIGHTS = 1000
_COMPILED_STEPS, _PYTHON_STEPS = 100_000_000, 3_000_000
_FINALISTS, _FINAL_EPISODES = 8, 1000


@restartable
def search(
    problem: Problem,
    features: FeatureSet | None = None,
    *,
    method: str | Method = "cross-entropy",
    seed: int = 0,
    initial: Any = None,
    afterstates: bool = False,
    stochastic: bool = False,
    rounds: int | None = None,
    steps: int | None = None,
    progress: bool = True,
) -> Search:
    """The best linear policy found by playing episodes. Ctrl-C returns the best so far.

    method: "cross-entropy", "hill-climbing" or "reinforce", or one of their settings objects.
    initial: weights to start from, as a policy, a list or a dict by name.
    stochastic: draw actions by the softmax of their values, as REINFORCE always does.
    rounds, steps: it stops after the round that reaches either; with neither, when it settles.
    """
    if require_problem(problem).takes_turns:
        raise QlearnError(
            "A search needs a fixed opponent to score against: use game.against(opponent)."
        )
    method, seed = _method_from(method), checks.seed(seed)
    rounds, steps = checks.optional_whole("rounds", rounds), checks.optional_whole("steps", steps)
    stochastic = checks.flag("stochastic", stochastic) or method.stochastic
    basis, weights = _start(problem, features, checks.flag("afterstates", afterstates), initial)
    arena, rng = method.arena(basis, stochastic), np.random.default_rng([seed, len(METHODS)])
    patience = method.patience if rounds is None and steps is None else None
    if rounds is None:
        rounds = method.rounds
        steps = steps or (_COMPILED_STEPS if arena.compiled else _PYTHON_STEPS)

    leaders, curves, stopped = [(-np.inf, weights)], [], "budget"
    guesses = method.improve(arena, weights, rounds, rng)
    try:
        with ProgressBar("Searching", progress) as bar:
            for weights, value in guesses:
                curves.append((value, arena.steps))
                leaders = sorted([*leaders, (value, weights)], key=lambda x: -x[0])
                del leaders[_FINALISTS - 1 :]
                bar.update(
                    max(len(curves) / rounds, arena.steps / (steps or np.inf)), f"{value:,.4g}"
                )
                if patience and len(curves) - 1 - np.argmax(np.array(curves)[:, 0]) >= patience:
                    stopped = "settled"
                if stopped == "settled" or arena.steps >= (steps or np.inf):
                    break
        if not method.stochastic:  # a gradient's steps shrink to 0, so its last weights are best
            weights = _winner(arena, [weights, *(x for _, x in leaders)], rng)
    except KeyboardInterrupt:
        stopped, weights = "interrupted", weights if method.stochastic else leaders[0][1]
        message = f"Stopped early, after {len(curves):,} rounds: it was interrupted."
        warnings.warn(message, QlearnWarning, stacklevel=2)
    policy = Policy(WeightedValues(basis.frozen(), weights.astype(basis.dtype), stochastic))
    return Search(problem, method, policy, np.reshape(curves, (-1, 2)), arena.steps, seed, stopped)


def _winner(arena: Arena, finalists: list[Floats], rng: np.random.Generator) -> Floats:
    """A round's value is noisy, so the leading rounds play again, for a fifth of the steps so
    far."""
    episodes = int(np.clip(arena.steps / arena.latest_length / 20, 8, _FINAL_EPISODES))
    return finalists[int(best_of(arena, np.array(finalists), 1, episodes, rng)[0])]


def _method_from(given: object) -> Method:
    if isinstance(given, Method):
        return given
    if (name := str(given).lower().replace("_", "-")) not in METHODS:
        raise QlearnError(
            f"There is no method {given!r}.{checks.suggestion(name, METHODS)} The methods are "
            f"{', '.join(METHODS)}."
        )
    method: Method = METHODS[name]()
    return method


def _start(
    problem: Problem, features: FeatureSet | None, afterstates: bool, initial: Any
) -> tuple[Basis, Floats]:
    initial = getattr(initial, "policy", initial)
    if isinstance(initial, Policy):
        if not isinstance(start := initial.backing, WeightedValues):
            raise QlearnError(
                "The initial policy is a table, and a search tunes weights on features."
            )
        basis = start.basis_on(problem, features and require_features(features), afterstates)
        return basis, start.weights_for(basis).astype(float)
    basis = _basis(problem, features, afterstates)
    weights = np.zeros(basis.size) if initial is None else weights_from(initial, basis)
    return basis, weights.astype(float)


def _basis(problem: Problem, features: FeatureSet | None, afterstates: bool) -> Basis:
    """By default few weights, as a search must feel its way along each."""
    if features is not None or problem.features is not None:
        basis = basis_for(problem, features, afterstates)
        assert basis is not None
        if features is not None or basis.size <= _MANY_WEIGHTS:
            return basis
        afterstates = basis.afterstates
    listed = problem.states is not None and not afterstates
    return Basis.on(problem, OneHot() if listed else Polynomial(1), afterstates)
