"""A digest of what a problem or an agent is made of, the user's code included.

It is the same in every process, which a pickle is not. It ignores comments and where code lies.
"""

import copyreg
import functools
import hashlib
import logging
import random
import types
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from qlearn.problems.problem import Problem
from qlearn.usercode.modules import is_users, names_in

_PLAIN = type(None), int, float, complex, str, bytes, range, np.generic, np.dtype
_INCIDENTAL = np.random.Generator, np.random.RandomState, random.Random, logging.Logger
_LOOKS = "name", "layout", "draw"
_CODE = types.FunctionType, property, staticmethod, classmethod, functools.cached_property


def digest(*things: Any) -> str:
    return _Walk().digest(things)


class _Walk:
    def __init__(self) -> None:
        self._known: dict[int, tuple[Any, str]] = {}

    def digest(self, thing: Any) -> str:
        if isinstance(thing, _PLAIN):
            return repr(thing)
        if id(thing) not in self._known:
            self._known[id(thing)] = thing, "cycle"  # also keeps its id from being used again
            parts = [type(thing).__name__, *map(self.digest, self._parts(thing))]
            self._known[id(thing)] = thing, hashlib.sha256(repr(parts).encode()).hexdigest()
        return self._known[id(thing)][1]

    def _parts(self, thing: Any) -> Iterator[Any]:
        if isinstance(thing, np.ndarray):
            objects = thing.dtype.hasobject
            yield thing.shape, thing.dtype
            yield thing.tolist() if objects else hashlib.sha256(thing.tobytes()).digest()
        elif isinstance(thing, tuple | list):
            yield from thing
        elif isinstance(thing, set | frozenset):
            yield from sorted(map(self.digest, thing))
        elif isinstance(thing, Mapping):
            yield from thing.items()
        elif isinstance(thing, types.CodeType):
            yield thing.co_code, thing.co_consts, thing.co_names
        elif isinstance(thing, types.FunctionType):
            yield from _function_parts(thing)
        elif isinstance(thing, type):
            yield from _class_parts(thing)
        elif isinstance(thing, Problem):
            yield from _problem_parts(thing)
        elif isinstance(thing, types.ModuleType):
            yield thing.__name__
        elif not isinstance(thing, _INCIDENTAL):
            yield from _object_parts(thing)


def _problem_parts(problem: Problem) -> Iterator[Any]:
    yield type(problem), None if problem.rules is problem else problem.rules
    for name, value in sorted(vars(problem).items()):
        if not name.startswith("_") and name not in _LOOKS:
            yield name, value


def _function_parts(function: types.FunctionType) -> Iterator[Any]:
    """A library's function is known by its name, and by the options that it closes over."""
    used = [cell.cell_contents for cell in function.__closure__ or () if cell != types.CellType()]
    if not is_users(function.__module__):
        yield function.__module__, function.__qualname__, used
        return
    yield function.__code__, function.__defaults__, function.__kwdefaults__
    names = sorted(names_in(function.__code__))
    used += [function.__globals__[name] for name in names if name in function.__globals__]
    yield from used
    modules = [x for x in used if isinstance(x, types.ModuleType)]
    for module in modules:  # grows, for package.module.name
        if is_users(module.__name__):
            members = [vars(module)[name] for name in names if name in vars(module)]
            modules += [x for x in members if isinstance(x, types.ModuleType) and x not in modules]
            yield from members


def _class_parts(kind: type) -> Iterator[Any]:
    yield kind.__qualname__
    if is_users(kind.__module__):
        yield kind.__bases__
        for name, member in vars(kind).items():
            if isinstance(member, _CODE) or not name.startswith(("__", "_abc")):
                yield name, member


def _object_parts(thing: Any) -> Iterator[Any]:
    """What it wraps, or else what pickling would save of it."""
    yield type(thing)
    inner = ("py_func", "__wrapped__", "fget", "func")  # Numba's, decorators', properties'
    wrapped = [getattr(thing, name) for name in inner if hasattr(thing, name)]
    if wrapped and not isinstance(thing, functools.partial | types.MethodType):
        yield wrapped[0]
    elif isinstance(thing, types.MethodType):
        yield thing.__func__, thing.__self__
    else:
        try:
            recipe = copyreg.dispatch_table.get(type(thing), lambda x: x.__reduce_ex__(4))(thing)
        except Exception:
            return  # such as a lock or an open file
        for part in recipe:
            if isinstance(part, dict):  # what has merely been worked out so far says nothing
                yield {name: x for name, x in part.items() if not _is_cached(type(thing), name)}
            else:
                yield list(part) if isinstance(part, Iterator) else part


def _is_cached(kind: type, name: object) -> bool:
    return isinstance(getattr(kind, str(name), None), functools.cached_property)
