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
from typing import Any, NamedTuple

import numba
import numpy as np

from qlearn.usercode.arithmetic import EXACT
from qlearn.usercode.pipeline import dispatcher
from qlearn.usercode.refusals import Line, NotCompilableError
from qlearn.usercode.subset import FrozenList

_LONGEST_LIST = 500
_GENERATORS = np.random.RandomState, np.random.Generator, random.Random
_CONSTANTS = bool, int, float, str, type(None), range
_LIBRARIES = "builtins", "math", "numpy"
_REFUSED_INSTRUCTIONS = {
    "PUSH_EXC_INFO": "try and with are not compiled",
    "STORE_GLOBAL": "it changes a global",
    "IMPORT_NAME": "it imports a module",
    "YIELD_VALUE": "generators are not compiled; write a list",
    **dict.fromkeys(("DELETE_FAST", "DELETE_DEREF", "DELETE_GLOBAL"), "del is not compiled"),
}
_GENERATED_METHODS = "__new__", "__repr__", "__getnewargs__", "__replace__"


class _Use(NamedTuple):
    """Of a global or enclosing name, with the attributes read from it: np, random, rand."""

    names: list[str]
    line: Line


@functools.lru_cache(maxsize=1024)
def _uses(code: types.CodeType, outer: frozenset[str]) -> list[_Use]:
    """`outer` has the enclosing names that lie outside the function that is compiled."""
    uses, open_use, line = list[_Use](), False, Line(code.co_filename, code.co_firstlineno)
    if code.co_flags & (inspect.CO_VARARGS | inspect.CO_VARKEYWORDS):
        raise line.refusal(f"{code.co_name} takes any number of arguments")
    for instruction in dis.get_instructions(code):
        name, operation = instruction.argval, instruction.opname
        line = line._replace(number=getattr(instruction.positions, "lineno", None) or line.number)
        if operation in _REFUSED_INSTRUCTIONS:
            raise line.refusal(_REFUSED_INSTRUCTIONS[operation])
        if operation == "STORE_DEREF" and name in code.co_freevars:
            raise line.refusal(f"it changes the nonlocal {name}")
        if open_use and operation in ("LOAD_ATTR", "LOAD_METHOD"):
            uses[-1].names.append(name)
        elif operation != "EXTENDED_ARG":
            open_use = operation == "LOAD_GLOBAL" or (operation == "LOAD_DEREF" and name in outer)
            uses += [_Use([name], line)] * open_use
    for inner in (x for x in code.co_consts if isinstance(x, types.CodeType)):
        uses += _uses(inner, outer & set(inner.co_freevars))
    return uses


@functools.cache
def _frozen_list(length: int, widened: bool) -> Any:
    items = collections.namedtuple("Items", [f"item_{n}" for n in range(length)])  # type: ignore[misc]
    return type(f"List{length}", (items, FrozenList), {"widened": widened})


def _require_plain_class(kind: type, name: str) -> None:
    """Compiled code would ignore a method such as `__eq__`."""
    if issubclass(kind, Exception):
        return
    is_named_tuple = kind.__bases__ == (tuple,) and hasattr(kind, "_fields")
    is_enum = kind.__bases__ in ((enum.Enum,), (enum.IntEnum,))
    methods = (x for x, member in vars(kind).items() if inspect.isfunction(member))
    special = (x for x in methods if x[:2] == "__" and vars(kind)[x].__module__ != "enum")
    if not (is_named_tuple or is_enum) or set(special) - set(_GENERATED_METHODS):
        raise NotCompilableError(f"it uses {name}, which is no plain named tuple or enum")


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
            self._clones[original] = dispatcher(copy) if self._to_compile else copy
        if self._clones[original] is None:
            raise NotCompilableError(f"{name} calls itself")
        code = original.__code__  # which equals the same code in another file
        self.fingerprint.append((code, code.co_filename))
        return self._clones[original]

    def _copy(self, original: types.FunctionType) -> types.FunctionType:
        code = original.__code__
        try:
            cells = zip(code.co_freevars, original.__closure__ or (), strict=True)
            enclosed = {name: cell.cell_contents for name, cell in cells}
        except ValueError:
            raise NotCompilableError(f"{code.co_name} uses a name that has no value yet") from None
        if original.__kwdefaults__:
            raise NotCompilableError(f"{code.co_name} has keyword-only defaults")
        visible = collections.ChainMap(enclosed, original.__globals__, vars(builtins))
        bound: dict[str, Any] = {}
        for names, line in _uses(code, frozenset(code.co_freevars)):
            if names[0] not in visible:
                raise line.refusal(f"{names[0]} is not defined")
            try:
                self._bind(bound, visible[names[0]], names, names[0])
            except NotCompilableError as error:
                raise (error if error.has_line else line.refusal(str(error))) from None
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
            raise NotCompilableError(f"it draws from {name}, not from rng")
        if type(value) in _CONSTANTS or isinstance(value, np.generic | np.dtype):
            self.fingerprint.append((type(value), repr(value)))
            return value
        if type(value) is np.ndarray and value.dtype.kind in "biuf":
            self.fingerprint.append(
                (value.dtype, value.shape, hashlib.sha256(value.tobytes()).digest())
            )
            return value.copy()
        if type(value) in (tuple, list) or (isinstance(value, tuple) and hasattr(value, "_make")):
            return self._sequence(value, name)
        is_library = callable(value) and self._is_library(value)
        if is_library or isinstance(value, type | enum.Enum):  # the subset says what each may do
            if not is_library:
                _require_plain_class(value if isinstance(value, type) else type(value), name)
            self.fingerprint.append((type(value), value))
            return value
        if callable(value):
            return self.function(value, name)
        raise NotCompilableError(
            f"it uses {name}, a {type(value).__name__}; numbers, tuples and arrays compile"
        )

    @staticmethod
    def _is_library(value: Any) -> bool:
        home = getattr(value, "__module__", None) or ""
        return isinstance(value, np.ufunc) or home.partition(".")[0] in _LIBRARIES

    def _sequence(self, items: Any, name: str) -> Any:
        """A list becomes a tuple. Code that would change it then fails to compile, as it should."""
        if len(items) > _LONGEST_LIST:
            raise NotCompilableError(
                f"{name} is a long {type(items).__name__}; make it a NumPy array"
            )
        self.fingerprint.append((type(items), len(items)))
        converted = [self._value(item, name) for item in items]
        if hasattr(items, "_make"):
            _require_plain_class(type(items), name)
            return items._make(converted)
        if isinstance(items, tuple):
            return tuple(converted)
        if not items:
            raise NotCompilableError(f"{name} is an empty list")
        mixed = {type(item) for item in converted} == {int, float}
        widened = mixed and max(map(abs, converted)) < EXACT
        return _frozen_list(len(items), widened)._make(
            map(float, converted) if widened else converted
        )
