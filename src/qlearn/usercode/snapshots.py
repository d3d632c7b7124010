"""Deep copies that include the user's code, with the globals and closures that it refers to.

`copy.deepcopy` shares functions, classes and modules. So its copy sees later edits to a global,
and a copied wrapper's lambda still reads the original environment.
"""

import abc
import copyreg
import enum
import functools
import io
import itertools
import logging
import pickle
import random
import threading
import types
from collections.abc import Iterable
from typing import Any, NamedTuple

import numba
import numpy as np

from qlearn.usercode.modules import imports, is_users, names_in
from qlearn.usercode.reductions import faithful_reduction

_STATELESS = (
    types.CodeType,
    enum.Enum,
    np.ufunc,
    np.memmap,
    numba.core.dispatcher.Dispatcher,
    io.TextIOWrapper,
    logging.Logger,
    type(threading.Lock()),
    type(threading.RLock()),
)
"""Sharing these changes no step of a problem."""

_GLOBAL_GENERATORS = random.random.__self__, np.random.random.__self__  # type: ignore[attr-defined]
_METHODS = types.FunctionType, property, staticmethod, classmethod, functools.cached_property
_CACHED_FUNCTION = type(functools.cache(len))


_ANY_GLOBAL, _ENVIRONMENT = {"globals", "eval", "exec"}, {"environ", "getenv"}
"""Code with these names reads values that cannot be copied in advance."""


class NotCopyableError(Exception):
    """The message names the kind of object."""


class Copy(NamedTuple):
    """What could not be copied is shared with the original."""

    value: Any
    uncopied: list[Any]
    live: list[Any]
    """Classes and functions of the user's that still see later edits."""

    @property
    def is_frozen(self) -> bool:
        return not (self.uncopied or self.live)


def copy_of(thing: Any, shared: Iterable[Any] = ()) -> Copy:
    """The `shared` objects, and instances of the `shared` classes that can be hashed, keep their
    identity. If any other object has to, `thing` itself is the copy's value."""
    pickler = _Pickler(stream := io.BytesIO(), shared)
    try:
        pickler.dump(thing)
        if not pickler.uncopied:
            value = _Unpickler(stream.getvalue(), pickler.held).load()
            return Copy(value, [], pickler.live)
    except Exception:  # users' classes may raise anything
        pickler.uncopied.append(thing)
    return Copy(thing, pickler.uncopied, pickler.live)


def snapshot(thing: Any) -> Any:
    """A copy that shares no state with `thing`. Raises NotCopyableError."""
    copy = copy_of(thing)
    if copy.uncopied:
        raise NotCopyableError(f"it holds a {type(copy.uncopied[0]).__name__}")
    return copy.value


def _held(place: int) -> Any:
    """Only its name is pickled: the unpickler looks the place up."""


class _Unpickler(pickle.Unpickler):
    def __init__(self, pickled: bytes, held: list[Any]) -> None:
        super().__init__(io.BytesIO(pickled))
        self._held = held

    def find_class(self, module: str, name: str) -> Any:
        return self._held.__getitem__  # `_held` is the only name in the pickle


class _Pickler(pickle.Pickler):
    def __init__(self, stream: io.BytesIO, shared: Iterable[Any]) -> None:
        super().__init__(stream, protocol=4)
        self.held: list[Any] = []
        self.uncopied: list[Any] = []
        self.live: list[Any] = []
        self._shared = {id(x): x for x in (*shared, *_GLOBAL_GENERATORS)}
        self._namespaces: dict[int, _Namespace] = {}

    def reducer_override(self, thing: Any) -> Any:
        if thing is _held:
            return NotImplemented
        if isinstance(thing, type):
            return self._class(thing)
        if id(thing) in self._shared or isinstance(thing, _STATELESS) or type(thing) is object:
            return self._hold(thing)
        if isinstance(thing, types.FunctionType):
            return self._function(thing)
        if isinstance(thing, types.ModuleType):
            return self._module(thing)
        if id(type(thing)) in self._shared and type(thing).__hash__ is not None:
            return self._hold(thing)
        try:
            recipe = _recipe(thing)
        except Exception:  # any object may raise anything
            self.uncopied.append(thing)
            return self._hold(thing)
        return self._hold(thing) if isinstance(recipe, str) else recipe

    def _hold(self, thing: Any) -> Any:
        self.held.append(thing)
        return _held, (len(self.held) - 1,)

    def _namespace(self, names: dict[str, Any]) -> "_Namespace":
        """Functions of one module share the copy of its globals."""
        return self._namespaces.setdefault(id(names), _Namespace(names))

    def _module(self, module: types.ModuleType) -> Any:
        if not is_users(module.__name__):
            return self._hold(module)
        members = {name: x for name, x in vars(module).items() if not name.startswith("__")}
        return _same, (self._namespace(vars(module)),), members, None, None, _set_attributes

    def _function(self, function: types.FunctionType) -> Any:
        names, used = function.__globals__, {}
        if users := is_users(names.get("__name__")):
            mentioned = names_in(function.__code__)
            if mentioned & (_ANY_GLOBAL | _ENVIRONMENT) or imports(function.__code__):
                self.live.append(function)
            if mentioned & _ANY_GLOBAL:
                return self._hold(function)
            used = {name: names[name] for name in mentioned if name in names}
        elif not function.__closure__:
            return self._hold(function)
        home = self._namespace(names) if users else _Reference(names, self)
        settings = ("__name__", "__qualname__", "__module__", "__defaults__", "__kwdefaults__")
        state = used, {name: getattr(function, name) for name in settings} | vars(function)
        arguments = function.__code__, home, function.__closure__
        return _new_function, arguments, state, None, None, _fill_function

    def _class(self, kind: type) -> Any:
        if not is_users(kind.__module__):
            return self._hold(kind)
        members = {
            name: member
            for name, member in vars(kind).items()
            if isinstance(member, _METHODS) or not _is_machinery(name, member)
        }
        if id(kind) in self._shared or not self._can_be_made_again(kind):
            if any(map(_is_written_by_user, members.values())):
                self.live.append(kind)
            return self._hold(kind)
        arguments = _Reference(kind, self), kind.__bases__
        return _new_class, arguments, members, None, None, _set_attributes

    def _can_be_made_again(self, kind: type) -> bool:
        """Enums and named tuples are states, which must stay equal to the originals."""
        hooks = (x for x in kind.__mro__[1:] if "__init_subclass__" in vars(x))
        registers = any(is_users(x.__module__) for x in hooks)
        return type(kind) in (type, abc.ABCMeta) and not (issubclass(kind, tuple) or registers)


class _Namespace:
    """Pickles as an empty module, for the copies of these globals."""

    def __init__(self, names: dict[str, Any]) -> None:
        self._name = str(names.get("__name__"))

    def __reduce__(self) -> Any:
        return types.ModuleType, (self._name,)


class _Reference:
    """Pickles as the object itself, where that would otherwise be copied."""

    def __init__(self, thing: Any, pickler: _Pickler) -> None:
        self._recipe = pickler._hold(thing)

    def __reduce__(self) -> Any:
        return self._recipe


def _recipe(thing: Any) -> Any:
    if isinstance(thing, types.CellType):
        contents = {} if thing == types.CellType() else {"cell_contents": thing.cell_contents}
        return types.CellType, (), contents, None, None, _set_attributes
    if isinstance(thing, types.MethodType):
        return types.MethodType, (thing.__func__, thing.__self__)
    if isinstance(thing, property):
        return type(thing), (thing.fget, thing.fset, thing.fdel)
    if isinstance(thing, staticmethod | classmethod):
        return type(thing), (thing.__func__,)
    if isinstance(thing, types.MappingProxyType):
        return types.MappingProxyType, (dict(thing),)
    if isinstance(thing, _CACHED_FUNCTION):
        return functools.lru_cache(**thing.cache_parameters()), (thing.__wrapped__,)
    if (recipe := faithful_reduction(thing)) is not NotImplemented:
        return recipe
    return copyreg.dispatch_table.get(type(thing), lambda x: x.__reduce_ex__(4))(thing)


def _is_machinery(name: str, member: Any) -> bool:
    return name.startswith(("__", "_abc_")) or isinstance(member, types.MemberDescriptorType)


def _is_written_by_user(member: Any) -> bool:
    """Unlike the methods that are generated for a data class, a named tuple or an enum."""
    function = getattr(member, "fget", None) or getattr(member, "__func__", member)
    return (
        isinstance(function, types.FunctionType)
        and function.__code__.co_qualname == function.__qualname__
        and is_users(function.__globals__.get("__name__"))
    )


def _same(thing: Any) -> Any:
    return thing


def _set_attributes(thing: Any, attributes: dict[str, Any]) -> None:
    for name, value in attributes.items():
        setattr(thing, name, value)


def _new_function(code: types.CodeType, home: Any, closure: Any) -> types.FunctionType:
    return types.FunctionType(code, getattr(home, "__dict__", home), closure=closure)


def _fill_function(function: types.FunctionType, state: tuple[Any, Any]) -> None:
    function.__globals__.update(state[0])
    _set_attributes(function, state[1])


def _new_class(original: type, bases: tuple[type, ...]) -> Any:
    """It has the original's members until their copies are made, which may need instances."""
    slots = types.MemberDescriptorType, types.GetSetDescriptorType
    members = {name: x for name, x in vars(original).items() if not isinstance(x, slots)}
    first = dict(itertools.takewhile(lambda x: x[0] in members, vars(original).items()))
    kind = type(original)(original.__name__, bases, first | {"__qualname__": original.__qualname__})
    _set_attributes(kind, {name: x for name, x in members.items() if name not in first})
    return kind  # with its members in the same order, which a digest depends on
