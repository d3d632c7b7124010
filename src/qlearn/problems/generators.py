"""Noticing that a user's code draws random numbers, however seldom they change its answer."""

import collections
import contextlib
import functools
import itertools
import os
import pickle
import random
import sys
import types
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from qlearn.engine.randomness import Stream
from qlearn.problems.global_draws import global_states
from qlearn.usercode.modules import names_in

_MOST_OBJECTS, _MOST_ITEMS = 5000, 200
_INERT = type(None), int, float, str, bytes, range, np.generic, np.ndarray
_GENERATORS = np.random.Generator, np.random.RandomState, random.Random, Stream


class DrawDetector:
    """Watches the global generators, and those that `roots` refer to, from when it is made."""

    def __init__(self, *roots: Any) -> None:
        self._roots, self._used_entropy = roots, False
        found = list(_reachable(roots))
        self._before = _states_of(found)
        # The engine's own, as in a Learner. One cannot tell whether a new one has drawn.
        self._streams = [(x, int(x.word[0])) for x in found if isinstance(x, Stream)]

    def drew(self) -> bool:
        if self._used_entropy or any(x.word[0] != word for x, word in self._streams):
            return True
        return any(x not in self._before for x in _states_of(_reachable(self._roots)))

    @contextlib.contextmanager
    def tracing(self) -> Iterator[None]:
        """Also notice a generator that is made on the spot, with no seed. This slows calls down."""

        def note(frame: types.FrameType, event: str, called: Any) -> None:
            self._used_entropy |= called is os.urandom

        if sys.getprofile() is not None:  # the user's profiler could not be put back
            yield
            return
        sys.setprofile(note)
        try:
            yield
        finally:
            sys.setprofile(None)


def _states_of(generators: Iterable[Any]) -> list[Any]:
    states = map(_state_of, generators)
    return [global_states(), *(x for x in states if x is not None)]


def _state_of(generator: Any) -> Any:
    """None for one that has not drawn since it was seeded, as an environment's is at each reset."""
    if isinstance(generator, random.SystemRandom | Stream):
        return None
    if isinstance(generator, random.Random):
        return generator.getstate()
    if isinstance(generator, np.random.RandomState):
        return pickle.dumps(generator.get_state(legacy=False))
    bits = generator.bit_generator
    state = pickle.dumps(bits.state)
    return None if state == pickle.dumps(type(bits)(bits.seed_seq).state) else state


def _reachable(roots: tuple[Any, ...]) -> Iterator[Any]:
    """The generators that a bounded breadth-first search of references finds."""
    waiting, seen = collections.deque(roots), dict[int, Any]()
    while waiting and len(seen) < _MOST_OBJECTS:
        if isinstance(thing := waiting.popleft(), _INERT) or id(thing) in seen:
            continue
        seen[id(thing)] = thing
        if isinstance(thing, _GENERATORS):
            yield thing
        else:
            waiting.extend(itertools.islice(_referents(thing), _MOST_ITEMS))


def _referents(thing: Any) -> Iterator[Any]:
    if isinstance(thing, types.FunctionType):
        yield from _used_by(thing)
    elif isinstance(thing, types.MethodType | types.BuiltinMethodType):
        yield from (thing.__self__, getattr(thing, "__func__", None))
    elif isinstance(thing, functools.partial):
        yield from (thing.func, thing.args, thing.keywords)
    elif isinstance(thing, dict):
        yield from thing.values()
    elif isinstance(thing, tuple | list):
        yield from thing
    elif not isinstance(thing, types.ModuleType):
        yield from getattr(thing, "__dict__", {}).values()
        if not _is_ours(kind := thing if isinstance(thing, type) else type(thing)):
            yield from kind.__mro__[:-1]
            slots = (x for x in vars(kind).values() if isinstance(x, types.MemberDescriptorType))
            yield from (getattr(thing, slot.__name__, None) for slot in slots if kind is not thing)


def _is_ours(code: Any) -> bool:
    """This library and those that it builds on keep no generator in their code's globals."""
    return str(code.__module__).partition(".")[0] in ("qlearn", "numba", "numpy", "builtins")


def _used_by(function: types.FunctionType) -> Iterator[Any]:
    if _is_ours(function) and function.__closure__ is None:
        return
    used = [cell.cell_contents for cell in function.__closure__ or () if cell != types.CellType()]
    names = sorted(names_in(function.__code__))
    used += [function.__globals__.get(name) for name in names]
    yield from (*used, function.__defaults__, function.__kwdefaults__, vars(function))
    for module in (x for x in used if isinstance(x, types.ModuleType)):
        yield from (vars(module)[name] for name in names if name in vars(module))
