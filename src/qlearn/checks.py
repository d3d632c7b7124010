"""Checks on users' settings. Each returns the setting as a plain Python value."""

import ast
import difflib
import math
import numbers
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from qlearn.errors import QlearnError

MAX_TABLE_BYTES = 8 * 2**30


def number(
    name: str, value: object, low: float = -math.inf, high: float = math.inf, *, above: bool = False
) -> float:
    """A finite number from `low` (or strictly `above` it) to `high`."""
    if isinstance(value, numbers.Real) and not isinstance(value, bool):
        result = math.inf if isinstance(value, int) and value.bit_length() > 1023 else float(value)
        if math.isfinite(result) and low <= result <= high and not (above and result == low):
            return result
    if high < math.inf:
        span = f" above {low:g} and at most {high:g}" if above else f" from {low:g} to {high:g}"
    else:
        span = "" if low == -math.inf else f" {'above' if above else 'of at least'} {low:g}"
    raise QlearnError(f"{name} must be a finite number{span}, not {value!r}.")


def whole(name: str, value: object, low: int = 1, high: int = 2**62) -> int:
    """A whole number from `low` to `high`. 1e6 counts as one."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if not isinstance(value, numbers.Integral) or isinstance(value, bool) or int(value) < low:
        raise QlearnError(f"{name} must be a whole number of at least {low}, not {value!r}.")
    if int(value) > high:
        raise QlearnError(f"{name} must be at most {high:,}, not {int(value):,}.")
    return int(value)


def optional_whole(name: str, value: object, low: int = 1) -> int | None:
    return None if value is None else whole(name, value, low)


def seed(value: object) -> int:
    return whole("seed", value, 0, 2**128)


def flag(name: str, value: object) -> bool:
    if getattr(value, "ndim", 0) or value not in (True, False):
        raise QlearnError(f"{name} must be True or False, not {value!r}.")
    return bool(value)


def path(value: object) -> Path:
    if not isinstance(value, str | os.PathLike) or "\0" in str(value):
        raise QlearnError(f"Expected a path, not {value!r}.")
    return Path(value)


def literal(text: str) -> Any:
    """The Python literal that a person typed; anything else stays text."""
    try:
        return ast.literal_eval(text.strip())
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return text


def fits_in_memory(what: str, size_in_bytes: float) -> None:
    if size_in_bytes > MAX_TABLE_BYTES:
        raise QlearnError(
            f"{what} would need {size_in_bytes / 2**30:,.1f} GiB. The limit is "
            f"{MAX_TABLE_BYTES / 2**30:g} GiB (qlearn.checks.MAX_TABLE_BYTES)."
        )


def suggestion(word: str, known: Iterable[str]) -> str:
    """' Did you mean …?' if a known word is close, else nothing."""
    by_folded = {name.casefold(): name for name in known}
    close = difflib.get_close_matches(word.casefold(), by_folded, n=1)
    return f" Did you mean {by_folded[close[0]]!r}?" if close else ""


def set_fields(frozen: object, **values: object) -> None:
    """Store checked settings in a frozen data class."""
    vars(frozen).update(values)
