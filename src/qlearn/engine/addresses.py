"""Reaching code and data by address, which keeps their types out of the cached kernels."""

import functools
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba._dispatcher import compute_fingerprint
from numba.core import cgutils, types
from numba.extending import intrinsic

from qlearn.engine.arrays import wide
from qlearn.engine.compiler import inline, kernel

_PACKED_BYTES = 4096


@intrinsic
def call_at(typing_context: Any, address: Any, arguments: Any) -> Any:
    """Call a C function that takes and returns 64-bit whole numbers."""
    count = len(arguments)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        word = ir.IntType(64)
        function = builder.inttoptr(values[0], ir.FunctionType(word, [word] * count).as_pointer())
        return builder.call(function, [builder.extract_value(values[1], i) for i in range(count)])

    return types.int64(address, types.UniTuple(types.int64, count)), generate


@intrinsic
def pointer_at(typing_context: Any, address: Any, kind: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], context.get_value_type(signature.return_type))

    return types.CPointer(kind.instance_type)(types.int64, kind), generate


@inline
def address_in(array: Any, index: int) -> int:
    return wide(array.ctypes.data) + index * wide(array.itemsize)


@intrinsic
def prefetch(typing_context: Any, address: Any) -> Any:
    """Start bringing memory into the cache, and go on without waiting for it."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        number = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, number, number, number])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        for_reading, to_keep, as_data = number(0), number(3), number(1)
        pointer = builder.inttoptr(arguments[0], cgutils.voidptr_t)
        builder.call(function, [pointer, for_reading, to_keep, as_data])
        return context.get_dummy_value()

    return types.none(types.int64), generate


@intrinsic
def _store_at(typing_context: Any, address: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        layout = context.get_value_type(value)
        assert context.get_abi_sizeof(layout) <= _PACKED_BYTES
        builder.store(arguments[1], builder.inttoptr(arguments[0], layout.as_pointer()))
        return context.get_dummy_value()

    return types.none(address, value), generate


@intrinsic
def unpack(typing_context: Any, address: Any, kind: Any) -> Any:
    """The part that was `Packed` at this address."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        layout = context.get_value_type(kind.instance_type)
        return builder.load(builder.inttoptr(arguments[0], layout.as_pointer()), typ=layout)

    return kind.instance_type(address, kind), generate


@kernel
def _pack(address: int, value: Any) -> None:
    _store_at(address, value)


_kinds: dict[bytes, Any] = {}


def _kind_of(value: Any) -> Any:
    """`numba.typeof` takes far longer than the fingerprint by which Numba itself dispatches."""
    if (key := compute_fingerprint(value)) not in _kinds:
        _kinds[key] = types.TypeRef(numba.typeof(value))
    return _kinds[key]


class Packed:
    """A part in a buffer. Numba takes microseconds to type and unpack nested tuples, and none to
    pass on an address."""

    def __init__(self, value: Any) -> None:
        self._value = value  # the buffer points into its arrays
        self._buffer = np.zeros(_PACKED_BYTES // 8, np.int64)
        self.address: int = self._buffer.ctypes.data
        self.kind = _kind_of(value)
        _pack(self.address, value)

    def bind(self, function: Any, *parameters: Any) -> Callable[..., Any]:
        """A fast callable for the kernel `function(address, kind, …)`, valid while this lives."""
        entry_point = function.compile((types.int64, self.kind, *parameters))
        return functools.partial(entry_point, self.address, None)
