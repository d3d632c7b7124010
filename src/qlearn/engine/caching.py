"""Keeping compiled code on disk. The cache only saves time, so no trouble with it stops a run."""

import contextlib
import functools
import logging
import pickle
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from filelock import FileLock
from numba.core.caching import FunctionCache, NullCache
from numba.core.compiler_lock import global_compiler_lock

Function = TypeVar("Function", bound=Callable[..., Any])

_TROUBLE = OSError, EOFError, pickle.UnpicklingError
_NOT_KEPT = "cannot keep compiled code ({}). Set NUMBA_CACHE_DIR to a folder that can take it."


@functools.cache
def _say_once(message: str) -> None:
    logging.getLogger("qlearn").warning("qlearn: %s", message)


class _NoCache(NullCache):  # type: ignore[misc]
    def load_overload(self, *arguments: Any) -> None:
        _say_once(_NOT_KEPT.format("no folder for it is writable"))


class _SharedCache(FunctionCache):  # type: ignore[misc]
    """Numba rewrites the index without a lock, and before the code that the index names."""

    def _lock(self) -> FileLock:
        return FileLock(Path(self.cache_path) / "compile.lock")

    def _forget(self) -> None:
        with contextlib.suppress(OSError):
            Path(self._cache_file._index_path).unlink()

    def load_overload(self, *arguments: Any) -> Any:
        try:
            with self._lock():
                if (compiled := super().load_overload(*arguments)) is not None:
                    return compiled
        except _TROUBLE:
            self._forget()
        _say_once("compiling for this machine; later runs skip this.")
        return None

    def save_overload(self, *arguments: Any) -> None:
        try:
            with self._lock():
                super().save_overload(*arguments)
        except _TROUBLE as error:
            self._forget()
            _say_once(_NOT_KEPT.format(getattr(error, "strerror", None) or "the cache is damaged"))


@contextlib.contextmanager
def replaced(owner: Any, **values: Any) -> Iterator[None]:
    """For Numba's global settings, which its lock guards while it compiles."""
    before = {name: getattr(owner, name) for name in values}
    vars(owner).update(values)
    try:
        yield
    finally:
        vars(owner).update(before)


def cached(**options: Any) -> Callable[[Function], Function]:
    """In place of `numba.njit(cache=True, **options)`. It is compiled even under
    NUMBA_DISABLE_JIT, which people set to debug their own functions."""

    def decorate(function: Function) -> Function:
        enabled = replaced(numba.config, DISABLE_JIT=False)
        dispatcher = enabled(numba.njit(**options))(function)
        dispatcher.compile = global_compiler_lock(enabled(dispatcher.compile))
        try:
            dispatcher._cache = _SharedCache(function)
        except RuntimeError:  # Numba found no folder that it may write to
            dispatcher._cache = _NoCache()
        return cast(Function, dispatcher)

    return decorate
