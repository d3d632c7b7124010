"""Copies of a user's function and its helpers, bound to the values that their globals have now.

Numba freezes globals when it compiles. So every run takes a new copy, and compiled code is reused
only while `fingerprint` stays the same.
"""

import builtins
import collections
import dis
import enum
import functools
import hashlib
import inspect
import random
import types
from collections.abc import Iterator
from typing import Any

import numba
import numpy as np

from qlearn.usercode.arithmetic import STAND_INS, FrozenList, NotCompilableError
from qlearn.usercode.guards import GuardedCompiler

_LONGEST_LIST = 500
_GENERATORS = np.random.RandomState, np.random.Generator, random.Random
_CONSTANTS = int, float, str, bytes, type(None), range, enum.Enum, np.generic, np.dtype
_TRUSTED_LIBRARIES = "builtins", "math", "numpy", "numba"
_UNLIKE_PYTHON = {"print", "set", "hash", "id", "isinstance", "type"}


@functools.lru_cache(maxsize=1024)
def _remembered_chains(code: types.CodeType) -> list[list[str]]:
    return list(_chains(code))


def _chains(code: types.CodeType) -> Iterator[list[str]]:
    """Each use of a global or enclosing name, with the attributes read from it: np, random,
    rand."""
    chain: list[str] = []
    for instruction in dis.get_instructions(code):
        if chain and instruction.opname in ("LOAD_ATTR", "LOAD_METHOD"):
            chain.append(instruction.argval)
            continue
        if instruction.opname == "EXTENDED_ARG":
            continue
        if chain:
            yield chain
        chain = [instruction.argval] if instruction.opname in ("LOAD_GLOBAL", "LOAD_DEREF") else []
        if instruction.opname in ("STORE_GLOBAL", "IMPORT_NAME"):
            raise NotCompilableError(f"{code.co_name} sets or imports {instruction.argval}")
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _chains(constant)


@functools.cache
def _frozen_list(length: int) -> Any:
    items = collections.namedtuple("Items", [f"item_{n}" for n in range(length)])  # type: ignore[misc]
    return type(f"List{length}", (items, FrozenList), {})


def _dispatcher(function: types.FunctionType) -> Any:
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "forceinline": True}
    return numba.njit(boundscheck=True, pipeline_class=GuardedCompiler, **options)(function)


class Cloner:
    """Dispatchers are slow to make, so they are left out if only the `fingerprint` is wanted."""

    def __init__(self, *, to_compile: bool) -> None:
        self.fingerprint: list[Any] = []
        self._to_compile = to_compile
        self._clones: dict[Any, Any] = {}

    def function(self, original: Any, name: str) -> Any:
        """The function as a Numba dispatcher, not yet compiled."""
        if numba.extending.is_jitted(original):
            self.fingerprint.append(original)
            return original
        if not isinstance(original, types.FunctionType):
            raise NotCompilableError(f"{name} is a {type(original).__name__}, not a plain function")
        if original not in self._clones:
            self._clones[original] = None
            copy = self._copy(original)
            self._clones[original] = _dispatcher(copy) if self._to_compile else copy
        if self._clones[original] is None:
            raise NotCompilableError(f"{name} calls itself")
        self.fingerprint.append(original.__code__)
        return self._clones[original]

    def _copy(self, original: types.FunctionType) -> types.FunctionType:
        code = original.__code__
        try:
            cells = zip(code.co_freevars, original.__closure__ or (), strict=True)
            enclosed = {name: cell.cell_contents for name, cell in cells}
        except ValueError:
            raise NotCompilableError(f"{code.co_name} uses a name that has no value yet") from None
        visible = collections.ChainMap(enclosed, original.__globals__, vars(builtins))
        bound: dict[str, Any] = {}
        for chain in _remembered_chains(code):
            if chain[0] in visible and chain[0] not in code.co_cellvars:
                self._bind(bound, visible[chain[0]], chain, chain[0])
        closure = tuple(types.CellType(bound.get(name)) for name in code.co_freevars)
        defaults = tuple(self._value(x, "a default argument") for x in original.__defaults__ or ())
        return types.FunctionType(
            code, bound | {"__name__": original.__module__}, None, defaults, closure
        )

    def _bind(self, names: dict[str, Any], value: Any, chain: list[str], shown: str) -> None:
        """A module is replaced by one that has just the attributes in use, each converted."""
        name, *attributes = chain
        if isinstance(value, types.ModuleType) and attributes and hasattr(value, attributes[0]):
            stand_in = names.setdefault(name, types.ModuleType(f"copy_of_{name}"))
            self._bind(
                vars(stand_in),
                getattr(value, attributes[0]),
                attributes,
                f"{shown}.{attributes[0]}",
            )
        else:
            names[name] = self._value(value, shown)

    def _value(self, value: Any, name: str) -> Any:
        if (
            isinstance(getattr(value, "__self__", value), _GENERATORS)
            or value is np.random.default_rng
        ):
            raise NotCompilableError(f"it draws from {name}, which also ignores the seed: use rng")
        if isinstance(value, _CONSTANTS):
            self.fingerprint.append((type(value), repr(value)))
            return value
        if isinstance(value, np.ndarray) and not value.dtype.hasobject:
            self.fingerprint.append(
                (value.dtype, value.shape, hashlib.sha256(value.tobytes()).digest())
            )
            return value.copy()
        if isinstance(value, tuple | list):
            return self._sequence(value, name)
        if callable(value) and (self._is_library(value) or inspect.isclass(value)):
            if (
                getattr(value, "__module__", None) == "builtins"
                and value.__name__ in _UNLIKE_PYTHON
            ):
                raise NotCompilableError(f"it calls {name}")
            self.fingerprint.append(value)
            return STAND_INS.get(value, value)
        if callable(value):
            return self.function(value, name)
        raise NotCompilableError(
            f"it uses {name}, a {type(value).__name__}; numbers, tuples and arrays compile"
        )

    @staticmethod
    def _is_library(value: Any) -> bool:
        home = getattr(value, "__module__", None) or ""
        return isinstance(value, np.ufunc) or home.partition(".")[0] in _TRUSTED_LIBRARIES

    def _sequence(self, items: Any, name: str) -> Any:
        """A list becomes a tuple. Code that would change it then fails to compile, as it should."""
        if len(items) > _LONGEST_LIST:
            raise NotCompilableError(
                f"{name} is a long {type(items).__name__}; make it a NumPy array"
            )
        self.fingerprint.append((type(items), len(items)))
        converted = [self._value(item, name) for item in items]
        if hasattr(items, "_make"):
            return items._make(converted)
        if isinstance(items, tuple) or not items:
            return tuple(converted)
        mixed = {type(item) for item in converted} == {int, float}
        return _frozen_list(len(items))._make(map(float, converted) if mixed else converted)
