"""Comparing and printing settings that may hold arrays, policies and functions."""

import hashlib
import types
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from qlearn.policies.policy import Policy
from qlearn.policies.weighted import WeightedValues


@dataclass(frozen=True, eq=False, repr=False)
class ComparedBySettings:
    def settings(self) -> dict[str, Any]:
        """The keywords that differ from their defaults."""
        given = ((field, getattr(self, field.name)) for field in fields(self))
        return {f.name: x for f, x in given if isinstance(x, np.ndarray) or x != f.default}

    def _identity(self) -> tuple[Any, ...]:
        return type(self), *((name, _comparable(value)) for name, value in self.settings().items())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ComparedBySettings) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self._identity())

    def __repr__(self) -> str:
        shown = (f"{name}={_brief(value)}" for name, value in self.settings().items())
        return f"{type(self).__name__}({', '.join(shown)})"


def _comparable(value: Any) -> Any:
    if isinstance(value, Policy) and isinstance(value.backing, WeightedValues):
        return _comparable(value.backing.weights)
    if isinstance(value, dict):
        return tuple(sorted(value.items()))
    if isinstance(value, Policy):
        return _comparable(value.table.q), value.table.choices.tobytes()
    if isinstance(value, np.ndarray):
        return value.shape, hashlib.sha256(value.tobytes()).digest()
    return value


def _brief(value: Any) -> str:
    if isinstance(value, np.ndarray):
        return f"<{'×'.join(map(str, value.shape))} {'table' if value.ndim == 2 else 'weights'}>"
    if isinstance(value, types.FunctionType):
        return value.__name__
    return "<policy>" if isinstance(value, Policy) else repr(value)
