"""Starting a call again in Python, when compiled code turns out not to be able to finish it.

Going on from the failed step would not do: its state has lost the classes of its numbers, and
after a mismatch the earlier steps are in doubt too. The compiled part took next to no time.
"""

import contextvars
import functools
from collections.abc import Callable
from typing import ParamSpec, TypeVar

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")

_restartable = contextvars.ContextVar("restartable", default=False)
_in_python = contextvars.ContextVar("in_python", default=False)


class RestartInPython(BaseException):
    """No `Exception`, so that nothing takes it for an error of the user's."""


def can_restart() -> bool:
    return _restartable.get()


def was_restarted() -> bool:
    """If so, nothing of the user's is compiled."""
    return _in_python.get()


def restartable(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """For a function that changes nothing before it is done."""

    @functools.wraps(function)
    def with_restart(*arguments: Parameters.args, **keywords: Parameters.kwargs) -> Result:
        def attempt(flag: contextvars.ContextVar[bool]) -> Result:
            (context := contextvars.copy_context()).run(flag.set, True)
            return context.run(function, *arguments, **keywords)

        try:
            return attempt(_restartable)
        except RestartInPython:
            pass  # outside the handler, a user's error has no confusing context
        return attempt(_in_python)

    return with_restart
