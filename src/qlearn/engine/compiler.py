"""Every compiler option of the engine, and the private interfaces of Numba that they need.

`kernel` is an entry point that Python calls, `inline` a helper of kernels, and `part` a named
tuple whose methods compiled code can call. None of them may allocate memory.
"""

import copy
import functools
import hashlib
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

from numba.core import types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.typing.templates import infer_getattr, make_overload_method_template
from numba.extending import intrinsic, overload, register_jitable

from qlearn.engine.caching import Function, cached

Class = TypeVar("Class", bound=type)


class _LinkOnlyLibrary(JITCodeLibrary):  # type: ignore[misc]
    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalize_dynamic_globals()
        self._finalized = True


class LinkOnly(Compiler):  # type: ignore[misc]
    """For helpers, which only ever run inlined in a kernel. Numba would also optimise each on its
    own and turn it into machine code, which takes longer than all the rest."""

    def compile_extra(self, function: Any) -> Any:
        context = self.state.targetctx = copy.copy(self.state.targetctx)
        context.get_executable = lambda *_: object().__sizeof__  # a unique key, never called
        self.state.library = _LinkOnlyLibrary(context.codegen(), function.__qualname__)
        return super().compile_extra(function)


# Reference counting makes the learning loop several times slower, so it is off (`_nrt`).
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy"}
LINK_ONLY = {"forceinline": True, "no_cfunc_wrapper": True, "pipeline_class": LinkOnly}
_INLINE_OPTIONS = _OPTIONS | LINK_ONLY


_PARTS_IN = "engine", "learning/methods"
"""A part from anywhere else would leave stale code in the cache."""


@functools.cache
def _source_digest() -> str:
    package = Path(__file__).parents[1]
    sources = sorted(path for folder in _PARTS_IN for path in (package / folder).rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:12]


def kernel(function: Function, *, addressable: bool = False) -> Function:
    """Compile on first use, cache on disk, and release the GIL while running."""
    # Numba's cache only watches the kernel's own file; the name makes it watch the whole engine.
    function.__qualname__ += f"_{_source_digest()}"
    return cached(nogil=True, no_cfunc_wrapper=not addressable, **_OPTIONS)(function)


def address_of(addressable: Any, *parameters: Any) -> int:
    """Where other compiled code can call a kernel, as it would a C function."""
    addressable.compile(parameters)
    compiled = addressable.overloads[parameters]
    return int(compiled.library.get_pointer_to_function(compiled.fndesc.llvm_cfunc_wrapper_name))


def inline(function: Function) -> Function:
    """Make a plain function callable from compiled code."""
    return cast(Function, register_jitable(**_INLINE_OPTIONS)(function))


def vectorised(function: Function) -> Function:
    """Like `inline`, but a sum may be taken in any order, which lets it use vector instructions."""
    return cast(Function, register_jitable(fastmath={"reassoc"}, **_INLINE_OPTIONS)(function))


def primitive(definition: Callable[..., Any]) -> Callable[..., Any]:
    """A helper that is written in LLVM's own instructions."""
    return cast(Callable[..., Any], intrinsic(definition))


_methods: dict[str, dict[type, Callable[..., Any]]] = {}


def part(cls: Class) -> Class:
    """Make a named tuple's public methods callable from compiled code.

    Methods of one name must have the same parameters in all parts.
    """
    for name, method in vars(cls).items():
        if inspect.isfunction(method) and not name.startswith("_"):
            if name not in _methods:
                _methods[name] = {}
                _expose(name, method)
            _methods[name][cls] = method
    return cls


def _expose(name: str, example: Callable[..., Any]) -> None:
    def select(self: Any, *arguments: Any) -> Callable[..., Any] | None:
        return _methods[name].get(self.instance_class)

    select.__signature__ = inspect.signature(example)  # type: ignore[attr-defined]
    overload(select, jit_options=_INLINE_OPTIONS, strict=False)(select)
    template = make_overload_method_template(types.BaseNamedTuple, name, select, inline="never")
    resolve = template._resolve

    # This is `overload_method`, except that it would claim the name on every named tuple,
    # hiding fields of that name, in users' own Numba code too.
    def resolve_on_owners(self: Any, owner: Any, attribute: str) -> Any:
        return resolve(self, owner, attribute) if owner.instance_class in _methods[name] else None

    template._resolve = resolve_on_owners
    infer_getattr(template)
