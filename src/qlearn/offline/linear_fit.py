"""`fit` with features."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from qlearn import checks
from qlearn.errors import QlearnError
from qlearn.features.kinds import FeatureSet, require_features
from qlearn.offline import evidence
from qlearn.offline.encoded_log import EncodedLog
from qlearn.offline.improving import policy_iteration, value_iteration
from qlearn.offline.least_squares import Sample
from qlearn.offline.linear_result import LinearFit
from qlearn.problems.problem import Problem, optional_function, require_problem

METHODS = {"lspi": policy_iteration, "fqi": value_iteration, "lstd": None}


def fit_features(
    source: Any,
    gamma: float,
    features: FeatureSet,
    columns: Mapping[str, Any] | None,
    decimal: str | None,
    seed: int,
    *,
    method: str = "lspi",
    policy: Callable[[Any], Any] | None = None,
    ridge: float | None = None,
    hold_out: float = 0.25,
    legal: Callable[[Any, Any], bool] | None = None,
    problem: Problem | None = None,
) -> LinearFit:
    if not isinstance(method, str) or method.lower() not in METHODS:
        raise QlearnError(f"There is no method {method!r}. The methods are {', '.join(METHODS)}.")
    improve = METHODS[method.lower()]
    if optional_function("policy", policy) is not None and improve is not None:
        raise QlearnError(
            'policy is the one to estimate by method="lstd"; the other methods choose their own.'
        )
    ridge = None if ridge is None else checks.number("ridge", ridge, 0, above=True)
    share = checks.number("hold_out", hold_out, 0, 0.9)
    encoded = EncodedLog(
        source,
        require_features(features),
        columns,
        decimal,
        optional_function("legal", legal),
        problem and require_problem(problem),
    )
    log = encoded.log
    if gamma == 1 and not log.terminated.any():
        raise QlearnError(evidence.NO_ENDING)
    if improve is None:
        return LinearFit(encoded, gamma, "lstd", ridge, np.arange(len(log)), None, policy)

    held_out = np.zeros(len(log), bool)
    if share > 0 and len(log) >= evidence.FEWEST_ROWS_TO_SPLIT:
        held_out = evidence.hold_out(log, seed, share)
    improved = improve(Sample(encoded, np.flatnonzero(~held_out), gamma), ridge)
    return LinearFit(
        encoded, gamma, method.lower(), ridge, np.flatnonzero(held_out), improved, None
    )
