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

_LAYOUTS = "dense (S, A, S), sparse (S·A, S), or a list of A matrices (S, S)"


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
) -> MDP:
    matrix = _compressed(_stacked("P", P))
    shape = matrix.shape[1], matrix.shape[0] // matrix.shape[1]
    states, actions = _labels(states, shape[0], "state"), _labels(actions, shape[1], "action")
    own = _copy if matrix.nnz <= SHARED_FROM else np.ascontiguousarray
    pair_rewards, entry_rewards = _rewards(R, matrix, shape)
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


def _stacked(name: str, given: Any) -> Any:
    """Any of the three layouts as a dense or sparse (S·A, S)."""
    if sparse.issparse(given):
        rows, columns = given.shape if given.ndim == 2 else (0, 0)
        if rows == 0 or columns == 0 or rows % columns or np.iscomplexobj(given):
            raise QlearnError(f"A sparse {name} must be real and (S·A, S), not {given.shape}.")
        return given
    listed = isinstance(given, list | tuple)
    if listed and any(map(sparse.issparse, given)):
        return _interleaved(name, [sparse.csr_array(matrix) for matrix in given])
    dense = _numbers(name, given)
    if dense.ndim == 3 and dense.size > 0:
        by_state, by_action = dense.shape[0] == dense.shape[2], dense.shape[1] == dense.shape[2]
        if listed and by_action and by_state and isinstance(given[0], list) and len(given) > 1:
            raise QlearnError(
                f"{name} is nested lists with as many actions as states, so its layout is unclear. "
                "Pass one NumPy array (S, A, S), or a list of NumPy arrays, one for each action."
            )
        if listed and by_action:
            return dense.transpose(1, 0, 2).reshape(-1, dense.shape[2])
        if by_state:
            return dense.reshape(-1, dense.shape[2])
        if by_action:
            raise QlearnError(
                f"{name} has shape {dense.shape}. If that is (A, S, S), pass list({name})."
            )
    raise QlearnError(f"{name} must be {_LAYOUTS}; it has shape {dense.shape}.")


def _interleaved(name: str, matrices: list[Any]) -> Any:
    size = matrices[0].shape[0]
    if size == 0 or any(matrix.shape != (size, size) for matrix in matrices):
        shapes = reprlib.repr([matrix.shape for matrix in matrices])
        raise QlearnError(f"The matrices in {name} must all be (S, S); they are {shapes}.")
    order = np.arange(size * len(matrices)).reshape(len(matrices), size).T.ravel()
    return sparse.vstack(matrices, format="csr")[order]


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


def _rewards(R: Any, matrix: Any, shape: tuple[int, int]) -> tuple[Floats | None, Floats | None]:
    """Rewards by pair or by transition; the other is None."""
    if sparse.issparse(R) and R.shape == shape:
        R = R.toarray()
    if not (sparse.issparse(R) or (isinstance(R, list | tuple) and any(map(sparse.issparse, R)))):
        dense = _numbers("R", R)
        if dense.shape == shape:
            return dense, None
        if dense.ndim != 3 and dense.shape != matrix.shape:
            raise QlearnError(f"R must be (S, A) = {shape} or shaped like P, not {dense.shape}.")
        stacked = dense if dense.ndim == 2 else _stacked("R", R)
    else:
        stacked = sparse.csr_array(_stacked("R", R))
    if stacked.shape != matrix.shape:
        raise QlearnError(f"R must be (S, A) = {shape} or shaped like P, but its size differs.")
    rows: Ints = np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))
    return None, np.asarray(stacked[rows, matrix.indices[: matrix.nnz]], dtype=float).ravel()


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
