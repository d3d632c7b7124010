"""The result of `fit` with features."""

import functools
import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from qlearn.engine.arrays import Ints
from qlearn.errors import DivergenceError, QlearnError
from qlearn.files.atomic import PathLike
from qlearn.offline.encoded_log import EncodedLog
from qlearn.offline.improving import Improved, action_values
from qlearn.offline.least_squares import Sample
from qlearn.offline.linear_estimate import LinearEstimate
from qlearn.offline.result import ASSUMPTION, describe_log, describe_start
from qlearn.policies.policy import Policy
from qlearn.policies.weighted import WeightedValues
from qlearn.problems.labels import MISSING
from qlearn.views import text

_TITLES = {"lspi": "least-squares policy iteration", "fqi": "fitted Q-iteration", "lstd": "LSTD-Q"}
_ROUGH = (
    ". Each state has few rows, so the value is only as right as the features, and the interval "
    "allows only roughly for what they miss"
)


class LinearFit:
    """`value` and `interval` (95%) come from rows that had no say in the policy, and are worked out
    when first asked for. With "lstd" they are the given policy's, and `policy` holds its values."""

    def __init__(
        self,
        encoded: EncodedLog,
        gamma: float,
        method: str,
        ridge: float | None,
        held_out: Ints,
        improved: Improved | None,
        given: Callable[[Any], Any] | None,
    ) -> None:
        log = encoded.log
        self._encoded, self._held_out, self._given = encoded, held_out, given
        self._given_ridge, self._improved = ridge, improved
        self.gamma, self.method, self.rows = gamma, method, len(log)
        self.episodes = log.episodes
        if improved is None:
            assert self._estimate is not None
            improved = Improved(self._estimate.weights, self._estimate.ridge, 1, True)
        weights, self.ridge, self.iterations, self.converged = improved
        if not np.isfinite(weights).all():
            raise DivergenceError(
                "The least-squares equations have no solution at this ridge. Raise it."
            )
        self.policy = Policy(WeightedValues(encoded.basis.frozen(), encoded.all_weights(weights)))

    def _logged_actions(self, states: Ints, previous: Ints | None) -> Ints:
        """The action that the log took next or, where it does not say, in the nearest state."""
        log = self._encoded.log
        if previous is None:
            return log.action if log.first_rows is None else log.action[log.first_rows]
        rows = np.minimum(previous + 1, len(log) - 1)
        unknown = (log.state[rows] != states) | (rows == previous)
        unknown |= True if log.first_rows is None else np.isin(rows, log.first_rows)
        if unknown.any():
            rows[unknown] = self._encoded.nearest_rows(states[unknown], np.arange(len(log)))
        legal = self._encoded.legal[self._encoded.looks[states]]
        return np.where(
            legal[np.arange(len(rows)), log.action[rows]], log.action[rows], legal.argmax(axis=1)
        )

    def _given_actions(self, states: Ints, previous: Ints | None) -> Ints:
        assert self._given is not None
        encoded, chosen = self._encoded, np.empty(len(states), np.int64)
        for place, state in enumerate(states.tolist()):
            action = self._given(encoded.label(state))
            chosen[place] = number = encoded.log.actions.find(action)
            if number == MISSING or not encoded.legal[encoded.looks[state], number]:
                raise QlearnError(
                    f"The policy chose {action!r} in state {encoded.label(state)!r}, which is "
                    f"illegal there or never logged. The log's actions are {encoded.log.actions!r}."
                )
        return chosen

    @functools.cached_property
    def _logged(self) -> LinearEstimate:
        sample = Sample(self._encoded, np.arange(self.rows), self.gamma)
        return LinearEstimate(sample, self._logged_actions, self._given_ridge)

    @functools.cached_property
    def _estimate(self) -> LinearEstimate | None:
        if self._improved is None and self._given is None:
            return self._logged
        if len(self._held_out) == 0:
            return None
        sample = Sample(self._encoded, self._held_out, self.gamma)
        if self._improved is None:
            return LinearEstimate(sample, self._given_actions, self._given_ridge)
        choices = action_values(sample, self._improved.weights).argmax(axis=1)[self._encoded.looks]
        return LinearEstimate(sample, lambda states, _: choices[states], self._given_ridge)

    @property
    def value(self) -> float:
        return math.nan if self._estimate is None else self._estimate.value

    @property
    def interval(self) -> tuple[float, float]:
        return (-math.inf, math.inf) if self._estimate is None else self._estimate.interval

    @property
    def logged_value(self) -> float:
        return self._logged.value

    @property
    def gain(self) -> float:
        return self.value - self.logged_value

    @property
    def weights(self) -> Mapping[str, float]:
        return self.policy.weights

    def save(self, path: PathLike) -> None:
        self.policy.save(path)

    def _describe_method(self) -> str:
        how = f"{_TITLES[self.method]}, with ridge {self.ridge:g}"
        if self._improved is None:
            return f"{how}, of the {'logged behaviour' if self._given is None else 'given policy'}"
        rounds = text.count(self.iterations, "iteration")
        if self.converged:
            return f"{how}; it converged in {rounds}"
        kept = (
            "the weights with the least Bellman error"
            if self.method == "lspi"
            else "the last weights"
        )
        return f"{how}; it still went back and forth after {rounds}, so {kept} were kept"

    def __repr__(self) -> str:
        value = "not estimated, as no rows were held out"
        if self._estimate is not None:
            rows = "" if self._improved is None else f", by {len(self._held_out):,} held-out rows"
            value = f"{text.figure(self.value)} ({text.interval(self.interval)})"
            value += f", {describe_start(self.episodes)}{rows}"
            value += "" if self._estimate.groups.are_states else _ROUGH
        facts = [
            ("Value", value),
            ("Logged", text.figure(self.logged_value)),
            ("Method", self._describe_method()),
            ("Features", self._encoded.basis.describe()),
            (
                "Generalises",
                "the policy answers for any state, and may choose an action that the log never "
                "shows there",
            ),
            ("Assumes", ASSUMPTION),
        ]
        title = describe_log(self._encoded.log.name, self.rows, self.episodes, self.gamma)
        return text.report(title, facts, repr(self.weights))
