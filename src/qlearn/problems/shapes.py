"""Giving a state's label back the form that a simulator's functions take."""

import itertools
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from qlearn.problems.labels import Label, flattened, plain


def shaped_like(example: Any, label: Label) -> Any:
    """The label in the example's form, however its parts were nested."""
    if isinstance(example, dict) and isinstance(label, dict):
        return {key: shaped_like(example.get(key), part) for key, part in label.items()}
    if not isinstance(example, tuple | list | np.ndarray):
        return label
    parts = flattened(label)
    # Parts of varying length, such as two queues, must keep the nesting that they came with.
    if len(parts) == len(flattened(example)) and (
        parts == plain(label) or isinstance(example, np.ndarray)
    ):
        return _filled(example, iter(parts))
    if isinstance(example, np.ndarray):
        return _array_like(example, label)
    label = tuple(label) if isinstance(label, list | np.ndarray) else label
    if (
        isinstance(label, tuple)
        and label
        and isinstance(label[0], np.ndarray)
        and plain(example) == flattened(example)
    ):
        return shaped_like(example, parts)  # a board, for a state that lists its cells
    if (
        isinstance(example, tuple | list)
        and isinstance(label, tuple)
        and len(example) == len(label)
    ):
        return _assembled(example, map(shaped_like, example, label))
    return list(label) if isinstance(example, list) and isinstance(label, tuple) else label


def _filled(example: Any, parts: Iterator[Any]) -> Any:
    if isinstance(example, np.ndarray):
        return _array_like(example, list(itertools.islice(parts, example.size))).reshape(
            example.shape
        )
    if isinstance(example, tuple | list):
        return _assembled(example, [_filled(part, parts) for part in example])
    inner = plain(example)  # such as a data class, which only its label can stand in for
    return _filled(inner, parts) if isinstance(inner, tuple) else next(parts)


def _array_like(example: Any, numbers: Any) -> Any:
    array = np.array(numbers)
    fits = array.dtype.kind in "biuf" and (array.astype(example.dtype) == array).all()
    return array.astype(example.dtype) if fits else array


def _assembled(example: Any, parts: Iterable[Any]) -> Any:
    return example._make(parts) if hasattr(example, "_make") else type(example)(parts)
