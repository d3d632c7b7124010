"""A state as a row of 64-bit words: the source that compiled code uses, and the same from
Python."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numba.core import types

from qlearn.engine.arrays import Ints
from qlearn.usercode.arithmetic import EXACT, require, stand_in
from qlearn.usercode.refusals import NotCompilableError
from qlearn.usercode.subset import is_scalar

_KINDS = [types.boolean, types.int64, types.float64]


@stand_in
def _real_word(number: float) -> Any:
    require(abs(number) < EXACT)  # Python may be holding a whole number that a float cannot
    return np.float64(number + 0.0).view(np.int64)


@stand_in
def _are_apart(one: Any, other: Any) -> Any:
    """Whether two flat arrays lie in separate memory, as they will once they are read back."""
    first, second = np.int64(one.ctypes.data), np.int64(other.ctypes.data)
    last, final = (
        first + one.strides[0] * (len(one) - 1),
        second + other.strides[0] * (len(other) - 1),
    )
    apart = max(first, last) < min(second, final) or max(second, final) < min(first, last)
    return apart or len(one) == 0 or len(other) == 0


@dataclass(frozen=True)
class Shape:
    """A number (`kind` alone), an array of `length` of them, or a tuple of `parts`."""

    kind: Any = None
    length: int | None = None
    parts: tuple["Shape", ...] = ()
    named: type | None = None

    @classmethod
    def of(cls, numba_type: Any, example: Any) -> "Shape":
        numba_type = types.unliteral(numba_type)
        if numba_type in _KINDS:
            return cls(numba_type)
        is_flat = isinstance(numba_type, types.Array) and numba_type.ndim == 1 == np.ndim(example)
        if is_flat and is_scalar(numba_type.dtype):
            return cls(numba_type.dtype, len(example))
        is_tuple = isinstance(numba_type, types.BaseTuple) and isinstance(example, tuple)
        if is_tuple and len(numba_type) == len(example) > 0:
            parts = tuple(map(cls.of, numba_type, example))
            return cls(parts=parts, named=getattr(numba_type, "instance_class", None))
        raise NotCompilableError(
            "its states are not all numbers, tuples of numbers or flat arrays of one size"
        )

    def joined(self, other: "Shape") -> "Shape":
        """A shape that holds both."""
        if self.parts and (len(self.parts), self.named) == (len(other.parts), other.named):
            return Shape(parts=tuple(map(Shape.joined, self.parts, other.parts)), named=self.named)
        if self == other:
            return self
        if not (self.parts or other.parts) and self.length is other.length is None:
            return Shape(max(self.kind, other.kind, key=_KINDS.index))
        raise NotCompilableError("reset and step return different kinds of state")

    def numba_type(self) -> Any:
        if self.parts:
            return types.BaseTuple.from_types(
                [part.numba_type() for part in self.parts], self.named
            )
        return self.kind if self.length is None else types.Array(self.kind, 1, "C")

    def kinds(self) -> list[Any]:
        """The kind of each word."""
        if self.parts:
            return [kind for part in self.parts for kind in part.kinds()]
        return [self.kind] * (1 if self.length is None else self.length)

    def _placed_parts(self, first: int) -> Iterator[tuple["Shape", int]]:
        widths = (len(part.kinds()) for part in self.parts)
        return zip(self.parts, itertools.accumulate(widths, initial=first), strict=False)

    def reading(self, names: dict[str, Any], first: int = 0) -> str:
        """An expression for the state in `row`. What it refers to is added to `names`."""
        if self.parts:
            maker = f"named_{id(self.named)}" if self.named else ""
            names[maker] = self.named
            parts = (part.reading(names, at) for part, at in self._placed_parts(first))
            return f"{maker}({', '.join(parts)},)"
        is_real = isinstance(self.kind, types.Float)
        if self.length is None:
            return (
                f"np.int64(row[{first}]).view(np.float64)"
                if is_real
                else f"np.{self.kind}(row[{first}])"
            )
        words = f"row[{first}:{first + self.length}]" + ".view(np.float64)" * is_real
        return f"{words}.astype(np.{self.kind})"

    def writing(self, state: str, names: dict[str, Any]) -> list[str]:
        """Statements that put `state` into `new_row`. What they refer to is added to `names`."""
        names |= {"real_word": _real_word, "are_apart": _are_apart}
        leaves = list(self._leaves(state, 0))
        arrays = [(part, shape.kind) for shape, part, _ in leaves if shape.length is not None]
        pairs = itertools.combinations(arrays, 2)
        checks = [f"require(are_apart({a}, {b}))" for (a, x), (b, y) in pairs if x == y]
        return checks + [line for shape, *place in leaves for line in shape._writing(*place)]

    def _leaves(self, state: str, first: int) -> Iterator[tuple["Shape", Any, Any]]:
        """Each number or array, with an expression for it and its first word."""
        if not self.parts:
            yield self, state, first
        for number, (part, at) in enumerate(self._placed_parts(first)):
            yield from part._leaves(f"{state}[{number}]", at)

    def _writing(self, state: str, first: int) -> list[str]:
        word = "real_word" if isinstance(self.kind, types.Float) else "np.int64"
        if self.length is None:
            return [f"new_row[{first}] = {word}({state})"]
        loop = f"for i in range({self.length}): new_row[{first} + i] = {word}({state}[i])"
        return [f"require(len({state}) == {self.length})", loop]

    def labels(self, rows: Ints) -> list[Any]:
        """The states in these rows, with arrays as tuples."""
        if self.parts:
            columns = [
                part.labels(rows[:, at : at + len(part.kinds())])
                for part, at in self._placed_parts(0)
            ]
            return list(map(self.named, *columns) if self.named else zip(*columns, strict=True))
        values = rows.view(np.float64) if isinstance(self.kind, types.Float) else rows
        values = values != 0 if self.kind == types.boolean else values
        return list(values[:, 0].tolist() if self.length is None else map(tuple, values.tolist()))

    def rows(self, labels: Sequence[Any]) -> Ints | None:
        """The inverse of `labels`, or None if these states do not have this shape."""
        try:
            rows = self._rows(labels)
        except (TypeError, ValueError, LookupError, OverflowError):
            return None
        fits = rows.shape == (len(labels), len(self.kinds())) and self.labels(rows) == list(labels)
        return rows if fits else None

    def _rows(self, labels: Sequence[Any]) -> Ints:
        if self.parts:
            return np.hstack(
                [part._rows([x[n] for x in labels]) for n, part in enumerate(self.parts)]
            )
        is_real = isinstance(self.kind, types.Float)
        values = np.array(labels, np.float64 if is_real else np.int64).reshape(
            len(labels), len(self.kinds())
        )
        return (values + 0).view(np.int64)  # adding 0 turns −0.0 into 0.0
