"""A log whose states are rows of features, with the states that look alike merged."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from qlearn.engine.arrays import Floats, Ints
from qlearn.engine.randomness import scramble
from qlearn.engine.rows import FeatureRows
from qlearn.errors import QlearnError
from qlearn.features.basis import Basis, with_states
from qlearn.features.bulk import row_signatures, rows_of_points, rows_of_states
from qlearn.features.kinds import BuiltIn, FeatureSet
from qlearn.features.own import OneHot
from qlearn.features.space import Space, point_of, state_names
from qlearn.offline.logs import CUT_OFF, Log, read_log, read_points
from qlearn.policies.coding import StateCoding
from qlearn.problems.labels import MISSING, Label, Labels, flattened
from qlearn.problems.problem import Problem


class EncodedLog:
    """A `look` is a distinct set of features. `matrix` has a row for each look and action, and a
    column for each weight in `cells`: those that some logged pair has."""

    def __init__(
        self,
        source: Any,
        features: FeatureSet,
        columns: Mapping[str, Any] | None,
        decimal: str | None,
        legal: Callable[[Any, Any], bool] | None,
        problem: Problem | None,
    ) -> None:
        built_in = [isinstance(kind, BuiltIn) for kind in features.members()]
        self._points: Floats | None = None
        if all(built_in) and legal is None and problem is None:
            log, self._points = read_points(source, columns, decimal)
        else:
            log = read_log(source, columns, None, decimal)
            log = log if problem is None else _in_terms_of(problem, log)
            if OneHot() in features.members():
                features = with_states(features, log.states)
        self.log, self.actions = log, len(log.actions)
        in_play = np.zeros(len(log.states), bool)
        in_play[log.state] = True
        in_play[log.next_state[~log.terminated & (log.next_state != CUT_OFF)]] = True

        names = [column.name for column in log.coding.columns]
        spread = np.zeros((1, len(names))) if self._points is None else self._points
        if any(built_in) and self._points is None:
            spread = np.array([point_of(log.states[n]) for n in np.flatnonzero(in_play)])
        self.basis = Basis(
            features, Space.around(names, spread, is_open=False), log.actions, legal=legal
        )
        if problem is not None:
            afterstates = features is problem.features and problem.after is not None
            self.basis = replace(Basis.on(problem, features, afterstates), legal=legal)
        if self._points is None:
            self._merge(rows_of_states(self.basis, log.states, ~in_play))
        else:
            self._merge(rows_of_points(self.basis, self._points))

    def _merge(self, rows: FeatureRows) -> None:
        log, known = self.log, rows.known.reshape(-1, self.actions)
        signatures = row_signatures(rows).reshape(len(known), -1)
        parts = [
            *signatures.T,
            *(known.view(np.uint64).T if self.basis.restricts or self.basis.afterstates else ()),
        ]
        hashes = functools.reduce(lambda so_far, part: scramble(so_far) + part, parts)
        _, firsts, self.looks = np.unique(hashes, return_index=True, return_inverse=True)
        self.legal = known[firsts] > -np.inf
        self.known = np.where(self.legal, known[firsts], 0.0).ravel()
        """For each pair, the part of its value that needs no weights."""
        self.pairs = self.pairs_of(log.state, log.action)
        for row in np.flatnonzero(~self.legal.ravel()[self.pairs])[:1]:
            raise QlearnError(
                f"{log.name} has action {log.actions[log.action[row]]!r} in state "
                f"{self.label(log.state[row])!r}, where legal rules it out."
            )
        matrix = _pair_matrix(rows, firsts, self.basis.size)
        logged = np.bincount(self.pairs, minlength=matrix.shape[0]) > 0
        self.cells: Ints = np.unique(matrix[logged].indices)
        if len(self.cells) == 0:
            raise QlearnError(f"No feature is ever active in {log.name}.")
        self.beyond = np.diff(matrix.indptr) > np.diff((matrix := matrix[:, self.cells]).indptr)
        """For each pair, whether it has a feature that no logged pair has."""
        # With each feature at most 1, one ridge suits them all.
        self.scales = np.ones(len(self.cells))
        if not self.basis.binary:
            self.scales = abs(matrix).max(axis=0).toarray().ravel()
            matrix.data /= self.scales[matrix.indices]
        self.matrix = matrix

    def pairs_of(self, states: Ints, actions: Ints) -> Ints:
        """Their rows of `matrix`."""
        pairs: Ints = self.looks[states] * self.actions + actions
        return pairs

    def label(self, state: int) -> Label:
        if self._points is None:
            return self.log.states[state]
        point = self._points[state].tolist()
        return tuple(point) if point[1:] else point[0]

    def all_weights(self, weights: Floats) -> Floats:
        spread: Floats = np.zeros(self.basis.size, self.basis.dtype)
        spread[self.cells] = weights / self.scales
        return spread

    @functools.cached_property
    def places(self) -> Floats:
        """For finding the nearest state. Texts that differ are far apart."""
        if (points := self._points) is None:
            columns = list(zip(*map(flattened, self.log.states), strict=True))
            texts = [column.is_text for column in self.log.coding.columns]
            numbers = (
                np.unique(x, return_inverse=True)[1] if text else x
                for x, text in zip(columns, texts, strict=True)
            )
            points = np.column_stack(list(numbers)).astype(float)
            return np.asarray(
                points / np.where(texts, 0.01, np.maximum(points.std(axis=0), 1e-300))
            )
        return np.asarray(points / np.maximum(points.std(axis=0), 1e-300))

    def nearest_rows(self, states: Ints, among: Ints) -> Ints:
        """For each state, a row of `among` whose state is nearest; any one of those that look
        alike."""
        from scipy.spatial import KDTree

        looks = self.looks[self.log.state[among]]
        among = among[np.argsort(looks, kind="stable")]
        _, firsts, counts = np.unique(np.sort(looks), return_index=True, return_counts=True)
        places = self.places
        nearest = KDTree(places[self.log.state[among[firsts]]]).query(places[states])[1]
        rows: Ints = among[firsts[nearest] + np.random.default_rng(0).integers(counts[nearest])]
        return rows

    def next_states(self, rows: Ints) -> Ints:
        """CUT_OFF after an ending. A row that the export cut off has not ended: it goes on as the
        nearest of these rows did that took its action, or else stays where it is."""
        log = self.log
        following = np.where(log.terminated[rows], CUT_OFF, log.next_state[rows])
        cut = (following == CUT_OFF) & ~log.terminated[rows]
        for action in np.unique(log.action[rows[cut]]).tolist():
            alike = log.action[rows] == action
            donors = rows[alike & ~cut & ~log.terminated[rows]]
            states = log.state[rows[alike & cut]]
            following[alike & cut] = (
                log.next_state[self.nearest_rows(states, donors)] if len(donors) else states
            )
        return following


def _in_terms_of(problem: Problem, log: Log) -> Log:
    """With the problem's own actions, and states in the form that its functions take."""
    places = np.array([problem.actions.find_written(action) for action in log.actions])
    for place in np.flatnonzero(places == MISSING)[:1]:
        raise QlearnError(f"{log.name}: {problem.actions.describe_missing(log.actions[place])}")
    names, own = [column.name for column in log.coding.columns], state_names(problem)
    if len(names) != len(own):
        raise QlearnError(
            f"{log.name} has {len(names)} state columns, and the problem's states {len(own)} parts."
        )
    order = [names.index(name) for name in own] if sorted(names) == sorted(own) else range(len(own))
    states = (problem.as_given(tuple(x[n] for n in order) if own[1:] else x) for x in log.states)
    coding = StateCoding(tuple(log.coding.columns[n] for n in order))
    return replace(
        log,
        states=Labels(states),
        actions=problem.actions,
        action=places[log.action],
        coding=coding,
    )


def _pair_matrix(rows: FeatureRows, states: Ints, size: int) -> Any:
    pairs = (states[:, None] * rows.actions + np.arange(rows.actions)).ravel()
    spans = rows.spans[pairs if rows.per_action else pairs // rows.actions]
    counts, bounds = spans["count"], np.append(0, np.cumsum(spans["count"]))
    entries = np.arange(bounds[-1]) + np.repeat(spans["start"] - bounds[:-1], counts)
    cells = rows.cells[entries] + (
        0 if rows.per_action else np.repeat(pairs % rows.actions, counts)
    )
    amounts = rows.amounts[entries] if len(rows.amounts) else np.ones(len(entries))
    matrix = sparse.csr_array(
        (amounts, cells.astype(np.int32), bounds.astype(np.int32)), shape=(len(pairs), size)
    )
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    return matrix
