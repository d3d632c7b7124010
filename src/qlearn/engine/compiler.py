"""Every compiler option, and every use of Numba's private interfaces by the engine.

`kernel` is an entry point that Python calls, `inline` a helper of kernels, and `part` a named
tuple whose methods compiled code can call. None of them may allocate memory.
"""

import copy
import functools
import hashlib
import inspect
import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, TypeVar, cast

import numba
from filelock import FileLock
from numba.core import types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.registry import CPUDispatcher
from numba.core.typing import templates
from numba.extending import intrinsic, overload

Function = TypeVar("Function", bound=Callable[..., Any])
Class = TypeVar("Class", bound=type)


class _LinkOnlyLibrary(JITCodeLibrary):  # type: ignore[misc]
    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalize_dynamic_globals()
        self._finalized = True


class _LinkOnly(Compiler):  # type: ignore[misc]
    """For helpers, which only ever run inlined in a kernel. Numba would also optimise each on its
    own and turn it into machine code, which takes longer than all the rest."""

    def compile_extra(self, function: Any) -> Any:
        context = self.state.targetctx = copy.copy(self.state.targetctx)
        context.get_executable = lambda *_: object().__sizeof__  # a unique key, never called
        self.state.library = _LinkOnlyLibrary(context.codegen(), function.__qualname__)
        return super().compile_extra(function)


# Reference counting makes the learning loop several times slower, so it is off (`_nrt`).
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy"}
_INLINE_OPTIONS = {
    **_OPTIONS,
    "forceinline": True,
    "no_cfunc_wrapper": True,
    "pipeline_class": _LinkOnly,
}


@functools.cache
def _announce_once() -> None:
    logging.getLogger("qlearn").warning("qlearn: compiling for this machine; later runs skip this.")


@functools.cache
def _source_digest() -> str:
    sources = sorted(Path(__file__).parent.rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:12]


def named_for_the_sources(function: Function) -> Function:
    """Numba's cache only watches a kernel's own file; this name makes it watch the whole engine."""
    function.__qualname__ += f"_{_source_digest()}"
    return function


def kernel(function: Function, *, addressable: bool = False) -> Function:
    """Compile on first use, cache on disk, and release the GIL while running."""
    options = _OPTIONS | {"cache": True, "nogil": True, "no_cfunc_wrapper": not addressable}
    dispatcher = numba.njit(**options)(named_for_the_sources(function))
    _guard_cache(dispatcher)
    return cast(Function, dispatcher)


def address_of(addressable: Any, *parameters: Any) -> int:
    """Where other compiled code can call a kernel, as it would a C function."""
    addressable.compile(parameters)
    compiled = addressable.overloads[parameters]
    return int(compiled.library.get_pointer_to_function(compiled.fndesc.llvm_cfunc_wrapper_name))


def _guard_cache(dispatcher: CPUDispatcher) -> None:
    """Announce cache misses, and lock the index, which Numba rewrites without a lock."""
    cache = dispatcher._cache
    load, save = cache.load_overload, cache.save_overload

    def load_or_announce(*arguments: Any) -> Any:
        compiled = load(*arguments)
        if compiled is None:
            _announce_once()
        return compiled

    def save_under_lock(*arguments: Any) -> None:
        with FileLock(Path(cache.cache_path) / "compile.lock"):
            save(*arguments)

    cache.load_overload, cache.save_overload = load_or_announce, save_under_lock


class Backend(NamedTuple):
    """What it takes to register helpers with one of Numba's targets."""

    name: str
    options: dict[str, Any]
    overload: Callable[..., Any]
    templates: Any


_CPU = Backend("cpu", _INLINE_OPTIONS, overload, templates)
_helpers: list[Callable[..., Any]] = []
_methods: dict[str, dict[type, Callable[..., Any]]] = {}


def inline(function: Function) -> Function:
    """Make a plain function callable from compiled code."""
    _helpers.append(function)
    _expose_function(_CPU, function)
    return function


def vectorised(function: Function) -> Function:
    """Like `inline`, but a sum may be taken in any order, which lets it use vector instructions."""
    _expose_function(_CPU._replace(options={"fastmath": {"reassoc"}, **_INLINE_OPTIONS}), function)
    return function


def primitive(definition: Callable[..., Any]) -> Callable[..., Any]:
    """A helper that is written in LLVM's own instructions, for every target."""
    return cast(Callable[..., Any], intrinsic(definition))


def part(cls: Class) -> Class:
    """Make a named tuple's public methods callable from compiled code.

    Methods of one name must have the same parameters in all parts.
    """
    for name, method in vars(cls).items():
        if inspect.isfunction(method) and not name.startswith("_"):
            if name not in _methods:
                _methods[name] = {}
                _expose_method(_CPU, name, method)
            _methods[name][cls] = method
    return cls


def expose_all(backend: Backend) -> None:
    """Let another target compile the helpers and parts that have been defined so far."""
    for function in _helpers:
        _expose_function(backend, function)
    for name, methods in _methods.items():
        _expose_method(backend, name, next(iter(methods.values())))


def _overload(backend: Backend, key: Any, select: Callable[..., Any]) -> None:
    backend.overload(key, jit_options=backend.options, strict=False, target=backend.name)(select)


def _expose_function(backend: Backend, function: Callable[..., Any]) -> None:
    _overload(backend, function, lambda *arguments, **keywords: function)


def _expose_method(backend: Backend, name: str, example: Callable[..., Any]) -> None:
    def select(self: Any, *arguments: Any) -> Callable[..., Any] | None:
        return _methods[name].get(self.instance_class)

    select.__signature__ = inspect.signature(example)  # type: ignore[attr-defined]
    _overload(backend, select, select)
    template = backend.templates.make_overload_method_template(
        types.BaseNamedTuple, name, select, inline="never", target=backend.name
    )
    resolve = template._resolve

    # This is `overload_method`, except that it would claim the name on every named tuple,
    # hiding fields of that name, in users' own Numba code too.
    def resolve_on_owners(self: Any, owner: Any, attribute: str) -> Any:
        return resolve(self, owner, attribute) if owner.instance_class in _methods[name] else None

    template._resolve = resolve_on_owners
    backend.templates.infer_getattr(template)
