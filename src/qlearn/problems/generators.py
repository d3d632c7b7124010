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
_STATELESS = random.SystemRandom, Stream
"""Or with a state that is read in another way."""
_MAKERS = {"default_rng", "RandomState", "Random", "spawn"}
_WATCHED_STEPS = 5000


class DrawDetector:
    """Watches the global generators, and those that `roots` refer to, from when it is made."""

    def __init__(self, *roots: Any) -> None:
        self._roots, self._used_entropy = roots, False
        self.made_generator = False
        """Whether traced code may have made one of its own, with a seed or without."""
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
            if event == "call" and not _MAKERS.isdisjoint(frame.f_code.co_names):
                self.made_generator |= not _is_our_module(frame.f_globals.get("__name__"))

        if sys.getprofile() is not None:  # the user's profiler could not be put back
            yield
            return
        sys.setprofile(note)
        try:
            yield
        finally:
            sys.setprofile(None)


class StepWatch:
    """Stands in for the `_step` of a `world` for a while, to see if it draws from a generator that
    `roots` refer to. A random start alone leaves no outcome to be missed."""

    def __init__(self, world: Any, *roots: Any) -> None:
        self._generators = [x for x in _reachable(roots) if not isinstance(x, _STATELESS)]
        self._world, self._step, self._calls_left = world, world._step, _WATCHED_STEPS
        self.drew, world._step = False, self._watched

    def _watched(self, *arguments: Any) -> Any:
        before, result = list(map(_exact_state, self._generators)), self._step(*arguments)
        if before != list(map(_exact_state, self._generators)):
            info = result[-1] if isinstance(result, tuple) else None
            # Environments with a table of outcomes draw even where there is one, and say so.
            self.drew = not (isinstance(info, dict) and info.get("prob") == 1)
        self._calls_left -= 1
        if self.drew or self._calls_left == 0:
            self._world._step = self._step
        return result


def _exact_state(generator: Any) -> Any:
    if isinstance(generator, random.Random):
        return generator.getstate()
    if isinstance(generator, np.random.RandomState):
        return pickle.dumps(generator.get_state(legacy=False))
    return pickle.dumps(generator.bit_generator.state)


def _states_of(generators: Iterable[Any]) -> list[Any]:
    states = map(_state_of, generators)
    return [global_states(), *(x for x in states if x is not None)]


def _state_of(generator: Any) -> Any:
    """None for one that has not drawn since it was seeded, as an environment's is at each reset."""
    if isinstance(generator, _STATELESS):
        return None
    state = _exact_state(generator)
    if isinstance(generator, np.random.Generator):
        bits: Any = generator.bit_generator
        return None if state == pickle.dumps(type(bits)(bits.seed_seq).state) else state
    return state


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
    elif isinstance(thing, types.GeneratorType) and thing.gi_frame is not None:
        yield from thing.gi_frame.f_locals.values()
    elif not isinstance(thing, types.ModuleType):
        with contextlib.suppress(Exception):  # a proxy may answer anything for its attributes
            yield from vars(thing).values()
        kind = thing if isinstance(thing, type) else type(thing)
        if not _is_our_module(kind.__module__):
            yield from kind.__mro__[:-1]
            slots = (x for x in vars(kind).values() if isinstance(x, types.MemberDescriptorType))
            yield from (getattr(thing, slot.__name__, None) for slot in slots if kind is not thing)


def _is_our_module(name: str | None) -> bool:
    """This library and those that it builds on keep no generator in their code's globals."""
    return str(name).partition(".")[0] in ("qlearn", "numba", "numpy", "builtins")


def _used_by(function: types.FunctionType) -> Iterator[Any]:
    if _is_our_module(function.__module__) and function.__closure__ is None:
        return
    used = [cell.cell_contents for cell in function.__closure__ or () if cell != types.CellType()]
    names = sorted(names_in(function.__code__))
    used += [function.__globals__.get(name) for name in names]
    yield from (*used, function.__defaults__, function.__kwdefaults__, vars(function))
    for module in (x for x in used if isinstance(x, types.ModuleType)):
        yield from (vars(module)[name] for name in names if name in vars(module))
