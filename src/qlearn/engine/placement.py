"""Where a run's arrays lie, so that one assembled part can serve any number of runs.

A part's arrays are told apart by their fields' names. Those in `SHARED` serve all runs. The others
are the run's own, and lie in one block of memory, its slot.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numpy.typing import NDArray

from qlearn.engine.compiler import primitive

SHARED = {
    *("knots", "legal", "probabilities"),  # the agent's
    *("starts", "slots", "reward_noise"),  # the world's
    *("summaries", "mean_returns", "mean_lengths"),  # the ledger's
}
_SINGLE = {"word", "clock", "position", "account"}
_WORD = ir.IntType(64)


def collapsed(cell: NDArray[Any]) -> NDArray[Any]:
    """An array whose every index is the same cell, in place of one whose history nobody reads."""
    return np.lib.stride_tricks.as_strided(cell, (2,), (0,))


def with_arrays(whole: Any, change: Callable[[str, Any], Any]) -> Any:
    """The part with each array replaced by `change(its field's name, array)`."""

    def changed(name: str, member: Any) -> Any:
        if isinstance(member, tuple):
            return with_arrays(member, change)
        return change(name, member) if isinstance(member, np.ndarray) else member

    return whole._make(map(changed, whole._fields, whole))


def _members(kind: Any, path: tuple[int, ...] = ()) -> Iterator[tuple[str, Any, list[int]]]:
    """The name, type and place of everything in a part's type that is not itself a part."""
    for index, (name, member) in enumerate(zip(kind.fields, kind.types, strict=True)):
        if isinstance(member, types.BaseNamedTuple):
            yield from _members(member, (*path, index))
        else:
            yield name, member, [*path, index]


def _own_arrays(kind: Any) -> list[tuple[str, Any, list[int]]]:
    return [x for x in _members(kind) if isinstance(x[1], types.Array) and x[0] not in SHARED]


def _single_cells(kind: Any) -> list[tuple[Any, list[int]]]:
    """Only a collapsed array is not contiguous."""
    return [(x, path) for name, x, path in _own_arrays(kind) if name in _SINGLE or x.layout == "A"]


def _field(context: Any, array: Any, path: list[int], name: str) -> list[int]:
    return [*path, context.data_model_manager[array].get_field_position(name)]


def _words_in(context: Any, array: Any) -> int:
    return int(-(-context.get_abi_sizeof(context.get_data_type(array.dtype)) // 8))


def _copy_words(builder: Any, source: Any, target: Any, words: int) -> None:
    source, target = (builder.bitcast(x, _WORD.as_pointer()) for x in (source, target))
    for word in map(_WORD, range(words)):
        builder.store(builder.load(builder.gep(source, [word])), builder.gep(target, [word]))


@primitive
def held(typing_context: Any, whole: Any) -> Any:
    """The part with copies of its single cells on the caller's stack. The compiler can keep those
    in registers, where it must write a slot's own back after every step."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        value = arguments[0]
        for array, path in _single_cells(whole):
            place, words = _field(context, array, path, "data"), _words_in(context, array)
            data = builder.extract_value(value, place)
            copy = cgutils.alloca_once(builder, ir.ArrayType(_WORD, words))
            _copy_words(builder, data, copy, words)
            value = builder.insert_value(value, builder.bitcast(copy, data.type), place)
            stride = [*_field(context, array, path, "strides"), 0]
            value = builder.insert_value(value, _WORD(0), stride)
        return value

    return whole(whole), generate


@primitive
def put_back(typing_context: Any, copy: Any, whole: Any) -> Any:
    """Write what `held` copied back to the slot."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        for array, path in _single_cells(whole):
            place = _field(context, array, path, "data")
            source, target = (builder.extract_value(value, place) for value in arguments)
            _copy_words(builder, source, target, _words_in(context, array))
        return context.get_dummy_value()

    return types.none(copy, whole), generate
