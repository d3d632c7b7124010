"""Reading the layouts of arrays that `MDP.from_arrays` accepts."""

import reprlib
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from scipy import sparse

from qlearn.engine.arrays import Bools, Floats, Ints
from qlearn.engine.threads import in_slices
from qlearn.errors import QlearnError
from qlearn.problems.labels import MISSING, Labels
from qlearn.problems.mdp import MDP
from qlearn.problems.transitions import Transitions

SHARED_FROM = 50_000_000
"""A copy protects the model from later edits, but from this many entries it costs too much."""

STATE_FIRST, ACTION_FIRST = "state-first", "action-first"


def build(
    P: Any,
    R: Any,
    gamma: float,
    start: Any,
    terminal: Any,
    legal: Any,
    max_steps: int | None,
    states: Any,
    actions: Any,
    reward_noise: Any,
    layout: str | None,
) -> MDP:
    if not isinstance(layout, str | None) or layout not in (None, STATE_FIRST, ACTION_FIRST):
        raise QlearnError(f'layout must be "{STATE_FIRST}" or "{ACTION_FIRST}", not {layout!r}.')
    matrix = _compressed(_agreed("P", _readings("P", P, layout)))
    shape = matrix.shape[1], matrix.shape[0] // matrix.shape[1]
    states, actions = _labels(states, shape[0], "state"), _labels(actions, shape[1], "action")
    own = _copy if matrix.nnz <= SHARED_FROM else np.ascontiguousarray
    pair_rewards, entry_rewards = _rewards(R, matrix, shape, layout)
    transitions = Transitions(
        own(matrix.indptr),
        own(matrix.indices[: matrix.nnz]),
        own(matrix.data[: matrix.nnz].astype(float, copy=False)),
        entry_rewards,
        # The check reads every entry, and only long rows gain from it.
        ascending=matrix.nnz >= 16 * matrix.shape[0] and bool(matrix.has_canonical_format),
    )
    if reward_noise is not None:
        reward_noise = _per_pair("reward_noise", reward_noise, shape).copy()
        if not (np.isfinite(reward_noise) & (reward_noise >= 0)).all():
            raise QlearnError("reward_noise must be finite and at least 0.")
    return MDP(
        states,
        actions,
        transitions,
        gamma=gamma,
        terminal=_terminal(terminal, states),
        legal=np.ones(shape, bool) if legal is None else _legal(legal, shape),
        start=_start(start, states),
        rewards=None if pair_rewards is None else own(pair_rewards.ravel()),
        reward_noise=reward_noise,
        max_steps=max_steps,
    )


def _copy(source: Any) -> Any:
    copy = np.empty(len(source), source.dtype)
    in_slices(lambda a, b: np.copyto(copy[a:b], source[a:b]), len(copy), len(copy) // 4)
    return copy


def _numbers(name: str, given: Any) -> Floats:
    try:
        if np.iscomplexobj(given):
            raise TypeError("it is complex")
        return np.asarray(given, dtype=float)
    except (TypeError, ValueError) as error:
        raise QlearnError(f"{name} must be a regular array of real numbers ({error}).") from None


def _readings(name: str, given: Any, layout: str | None) -> list[Any]:
    """As a dense or sparse (S·A, S), in each order that the shape and `layout` allow."""
    if sparse.issparse(given):
        rows, columns = given.shape if given.ndim == 2 else (0, 0)
        if rows == 0 or columns == 0 or rows % columns or np.iscomplexobj(given):
            raise QlearnError(f"A sparse {name} must be real and (S·A, S), not {given.shape}.")
        return [_by_state(given, layout)]
    listed = isinstance(given, list | tuple)
    if listed and any(map(sparse.issparse, given)):
        matrices = [sparse.csr_array(matrix) for matrix in given]
        if len({matrix.shape for matrix in matrices}) > 1:
            shapes = reprlib.repr([matrix.shape for matrix in matrices])
            raise QlearnError(f"The matrices in {name} must all be (S, S); they are {shapes}.")
        shape, stacked = (len(matrices), *matrices[0].shape), sparse.vstack(matrices, format="csr")
    else:
        shape = (stacked := _numbers(name, given)).shape
    if not (orders := _orders(shape)):
        raise QlearnError(
            f"{name} must be dense (S, A, S) or (A, S, S), sparse (S·A, S), or a list of A "
            f"matrices (S, S); it has shape {shape}."
        )
    if layout not in (None, *orders):
        raise QlearnError(f"{name} has shape {shape}, which is {orders[0]} and not {layout}.")
    if layout is not None:
        orders = [layout]
    elif listed and np.ndim(given[0]) == 2 and not isinstance(given[0], list | tuple):
        orders = orders[-1:]  # a list of matrices has one for each action, if it can
    return [_by_state(stacked.reshape(-1, shape[2]), order) for order in orders]


def _orders(shape: tuple[int, ...]) -> list[str]:
    if len(shape) != 3 or 0 in shape:
        return []
    return [STATE_FIRST] * (shape[0] == shape[2]) + [ACTION_FIRST] * (shape[1] == shape[2])


def _by_state(stacked: Any, layout: str | None) -> Any:
    if layout != ACTION_FIRST:
        return stacked
    order = np.arange(stacked.shape[0]).reshape(-1, stacked.shape[1]).T.ravel()
    return (stacked.tocsr() if sparse.issparse(stacked) else stacked)[order]


def _agreed(name: str, readings: list[Any]) -> Any:
    if len(readings) > 1 and not np.array_equal(readings[0], readings[1], equal_nan=True):
        raise QlearnError(
            f"There are as many actions as states, so {name} can be read in two ways. Give "
            f'layout="{STATE_FIRST}" for {name}[state][action][next_state], or '
            f'layout="{ACTION_FIRST}" for {name}[action][state][next_state].'
        )
    return readings[0]


def _compressed(stacked: Any) -> Any:
    if sparse.issparse(stacked):
        matrix = stacked.tocsr()
        if matrix.indptr[0] != 0 or (matrix.indptr[1:] < matrix.indptr[:-1]).any():
            raise QlearnError("P is not a valid CSR matrix: its indptr does not rise from 0.")
        return matrix
    possible = stacked != 0  # much faster than SciPy's conversion, which goes through coordinates
    columns = np.broadcast_to(np.arange(stacked.shape[1], dtype=np.int32), stacked.shape)
    if possible.all():
        widths, entries = (
            np.full(len(stacked), stacked.shape[1]),
            (stacked.ravel(), columns.ravel()),
        )
    else:
        widths, entries = np.count_nonzero(possible, axis=1), (stacked[possible], columns[possible])
    starts = np.concatenate([[0], np.cumsum(widths)]).astype("i4" if widths.sum() < 2**31 else "i8")
    matrix = sparse.csr_array((*entries, starts), shape=stacked.shape)
    matrix.has_canonical_format = True
    return matrix


def _rewards(
    R: Any, matrix: Any, shape: tuple[int, int], layout: str | None
) -> tuple[Floats | None, Floats | None]:
    """Rewards by pair or by transition; the other is None."""
    if sparse.issparse(R) and R.shape == shape:
        R = R.toarray()
    if not (sparse.issparse(R) or (isinstance(R, list | tuple) and any(map(sparse.issparse, R)))):
        dense = _numbers("R", R)
        if dense.shape == shape:
            return dense, None
        if dense.ndim != 3 and dense.shape != matrix.shape:
            raise QlearnError(f"R must be (S, A) = {shape} or shaped like P, not {dense.shape}.")
        readings = [_by_state(dense, layout)] if dense.ndim == 2 else _readings("R", R, layout)
    else:
        readings = list(map(sparse.csr_array, _readings("R", R, layout)))
    if readings[0].shape != matrix.shape:
        raise QlearnError(f"R must be (S, A) = {shape} or shaped like P, but its size differs.")
    rows: Ints = np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))
    possible = rows, matrix.indices[: matrix.nnz]
    return None, _agreed("R", [np.asarray(x[possible], dtype=float).ravel() for x in readings])


def _labels(given: Any, count: int, noun: str) -> Labels:
    labels = Labels.of(count if given is None else given, noun)
    if len(labels) != count:
        raise QlearnError(f"P has {count:,} {noun}s, but {len(labels):,} labels were given.")
    return labels


def _per_pair(name: str, given: Any, shape: tuple[int, int]) -> Floats:
    array = _numbers(name, given)
    if array.shape != shape:
        raise QlearnError(f"{name} must be (S, A) = {shape}, not {array.shape}.")
    return array


def _legal(given: Any, shape: tuple[int, int]) -> Bools:
    array = _per_pair("legal", given, shape)
    if not ((array == 0) | (array == 1)).all():
        raise QlearnError("legal must hold only True and False.")
    return np.ascontiguousarray(array, dtype=bool)


def _terminal(given: Any, states: Labels) -> Bools:
    listed = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    listed = listed if isinstance(listed, np.ndarray) else list(listed)
    if len(listed) and isinstance(listed[0], bool | np.bool_):
        if len(listed) != len(states):
            raise QlearnError(f"terminal has {len(listed):,} flags for {len(states):,} states.")
        return np.array(listed, dtype=bool)
    terminal = np.zeros(len(states), bool)
    terminal[[states.index(state) for state in listed]] = True
    return terminal


def _start(given: Any, states: Labels) -> Floats | None:
    if given is None:
        return None
    if isinstance(given, np.ndarray | list | tuple) and np.ndim(given) == 1:
        is_label = isinstance(given, tuple) and states.find(given) != MISSING
        if not is_label:
            vector = _numbers("start", given)
            if len(vector) != len(states):
                raise QlearnError(f"start has {len(vector):,} entries for {len(states):,} states.")
            return vector
    chances = given if isinstance(given, Mapping) else {states[states.index(given)]: 1.0}
    start = np.zeros(len(states))
    start[[states.index(state) for state in chances]] = _numbers("start", list(chances.values()))
    return start
