"""Where Python's values may be of another class than the compiled type, and whether that matters.

A compiled int64 may be Python's int, NumPy's, or a flag that shares a variable with numbers. They
are equal, but behave differently in a few operations. This data-flow analysis follows them through
the whole program, and refuses those operations.
"""

import enum
import functools
import operator
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numba.core import types

from qlearn.usercode import arithmetic, subset
from qlearn.usercode.operations import RESULT, Operation, Syntax
from qlearn.usercode.subset import bare


class Origin(enum.Flag):
    PYTHON = 0
    NUMPY = enum.auto()
    """It may be one of NumPy's scalars."""
    FLAG = enum.auto()
    """A number that may be True or False."""
    WHOLE = enum.auto()
    """A float, or an array of them, that may be of whole numbers."""
    SHARED = enum.auto()
    """An array that outlives the call in Python, while compiled code has a copy."""


Origins = Any
"""An `Origin`, or for a tuple a tuple of `Origins`. An iterator has those of its items."""

_CHANGES_ARRAY = operator.setitem, np.ndarray.fill, list.sort, *arithmetic.IN_PLACE
_FAILS_FOR_WHOLE_ARRAYS = operator.floordiv, operator.mod, operator.pow


def _inside(kind: Any) -> Any:
    """The type of what a variable's origins describe."""
    kind = bare(kind)
    if isinstance(kind, types.Pair | types.IteratorType | types.BoundFunction):
        inner = ("first_type", "yield_type", "this")
        return _inside(next(getattr(kind, name) for name in inner if hasattr(kind, name)))
    return kind


def throughout(kind: Any, origin: Origin = Origin.PYTHON) -> Origins:
    kind = _inside(kind)
    if isinstance(kind, types.BaseTuple):
        return tuple(throughout(part, origin) for part in kind)
    return origin


def joined(first: Origins, *rest: Origins) -> Origins:
    if isinstance(first, tuple):
        return tuple(joined(*parts) for parts in zip(first, *rest, strict=True))
    return functools.reduce(operator.or_, rest, first)


def origins_of(constant: Any) -> Origins:
    if isinstance(constant, tuple):
        widened = isinstance(constant, subset.FrozenList) and constant.widened
        return tuple(Origin.WHOLE if widened else origins_of(part) for part in constant)
    if isinstance(constant, np.ndarray):
        return Origin.SHARED
    return Origin.NUMPY if isinstance(constant, np.generic) else Origin.PYTHON


def converted(origins: Origins, source: Any, target: Any) -> Origins:
    """After a variable of the `target` type, which is at least as wide, takes the value."""
    source, target = _inside(source), _inside(target)
    if source == types.none:
        return throughout(target)
    if isinstance(target, types.BaseTuple):
        return tuple(map(converted, origins, source, target))
    if source == types.boolean != target:
        origins |= Origin.FLAG
    return origins | Origin.WHOLE if source != types.float64 == target else origins


class Typed(NamedTuple):
    kind: Any
    origins: Origins

    def parts(self) -> list["Typed"]:
        return list(map(Typed, self.kind, self.origins))

    def widened(self, kind: Any, *others: "Typed") -> "Typed":
        """A variable of this type that holds it, or any of the `others`."""
        return Typed(kind, joined(*(converted(x.origins, x.kind, kind) for x in (self, *others))))

    def shared(self) -> "Typed":
        """For a function that must not change it."""
        return Typed(self.kind, joined(self.origins, throughout(self.kind, Origin.SHARED)))


class Analysis:
    """Of all the functions that share states. Lists of one type count as one list."""

    def __init__(self) -> None:
        self._list_items: dict[Any, Origins] = {}

    def call(self, function: Any, *arguments: Typed, **numbers: Any) -> Typed:
        """Compile it for these arguments, and give its result. `numbers` are the types of plain
        numbers that are passed by name. Raises NotCompilableError."""
        kinds = tuple(kind for kind, _ in arguments)
        signature = function._numba_type_.get_call_type(function.typingctx, kinds, numbers)
        compiled = function.overloads[tuple(signature.args)]
        return Typed(signature.return_type, self.result_of(compiled, [x for _, x in arguments]))

    def result_of(self, compiled: Any, arguments: Sequence[Origins]) -> Origins:
        result = compiled.signature.return_type
        operations = (compiled.metadata or {}).get("operations")
        if operations is None:  # the user compiled it, so Python calls the same code
            passed = (x for given in arguments for x in _flattened(given))
            return throughout(result, joined(Origin.PYTHON, *passed))
        variables: dict[str, Origins] = {RESULT: throughout(result)}
        before = None
        while before != (before := (dict(variables), dict(self._list_items))):
            for operation in operations:
                name, kind, _ = operation.target
                step = _Step(self, operation, variables, arguments)
                found = step.widened(step.result(), operation.result, kind)
                variables[name] = joined(variables.get(name, found), found)
        return variables[RESULT]

    def items_in(self, kind: Any, origins: Origins) -> Origins:
        """Of what iterating gives."""
        if isinstance(kind, types.List):
            return self._list_items.get(kind.dtype, throughout(kind.dtype))
        if isinstance(kind, types.BaseTuple):
            return joined(*origins) if origins else Origin.PYTHON
        return origins | Origin.NUMPY if isinstance(kind, types.Array) else origins

    def store(self, kind: Any, item: Origins) -> None:
        self._list_items[kind.dtype] = joined(self.items_in(kind, None), item)


def _flattened(origins: Origins) -> Iterator[Origin]:
    if isinstance(origins, tuple):
        for part in origins:
            yield from _flattened(part)
    else:
        yield origins


class _Step:
    """The origins of one operation's result, from those of its operands."""

    def __init__(
        self,
        analysis: Analysis,
        operation: Operation,
        variables: dict[str, Origins],
        arguments: Sequence[Origins],
    ) -> None:
        self._analysis, self._operation, self._arguments = analysis, operation, arguments
        self._function, self._kind = operation.function, bare(operation.result)
        self._kinds = [bare(x.kind) for x in operation.operands]
        self._origins: list[Origins] = [
            variables.get(x.name, throughout(x.kind)) for x in operation.operands
        ]
        self._operands = list(zip(self._kinds, self._origins, strict=True))

    def widened(self, origins: Origins, source: Any, target: Any) -> Origins:
        if not subset.widens(source, target):
            raise self._operation.line.refusal(
                f"a value of type {bare(source)} would have to become {bare(target)}"
            )
        return converted(origins, source, target)

    def _refuse_if(self, condition: bool, reason: str) -> None:
        if condition:
            raise self._operation.line.refusal(reason)

    def _either(self, candidates: Iterable[tuple[Any, Origins]], target: Any) -> Origins:
        return joined(
            throughout(target), *(self.widened(x, kind, target) for kind, x in candidates)
        )

    def _items(self, kind: Any, origins: Origins) -> list[tuple[Any, Origins]]:
        if isinstance(kind, types.BaseTuple):
            return list(zip(kind, origins, strict=True))
        return [(subset.items_of(kind)[0], self._analysis.items_in(kind, origins))]

    def _numbers(self, operands: Iterable[tuple[Any, Origins]]) -> Iterator[tuple[Any, Origin]]:
        """The scalars that these are, or hold."""
        for kind, origins in operands:
            if isinstance(bare(kind), types.BaseTuple | types.List | types.Array):
                yield from self._numbers(self._items(bare(kind), origins))
            elif subset.is_scalar(bare(kind)):
                yield bare(kind), origins

    def result(self) -> Origins:
        function, detail, kinds = self._function, self._operation.detail, self._kinds
        if isinstance(function, Syntax):
            return self._of_syntax(function, detail)
        if function in _CHANGES_ARRAY and isinstance(kinds[0], types.Array):
            self._require_changeable(self._origins[0])
        if function in subset.PYTHON_RESULTS:
            return throughout(self._kind)
        if function in subset.COMPARISONS:
            return self._numpy_if_any()
        if function in subset.ARITHMETIC:
            return self._of_arithmetic(arithmetic.IN_PLACE.get(function, function))
        if function in subset.NUMPY or function in subset.DRAWS:
            return self._of_numpy()
        return self._of_containers(function)

    def _of_syntax(self, syntax: Syntax, detail: Any) -> Origins:
        kind, operands = self._kind, self._operands
        match syntax:
            case Syntax.CONSTANT:
                return origins_of(detail)
            case Syntax.ARGUMENT:
                return (
                    self._arguments[detail] if detail < len(self._arguments) else throughout(kind)
                )
            case Syntax.COPY:
                given = zip(self._operation.operands, self._origins, strict=True)
                return self._either(((x.kind, y) for x, y in given), self._operation.result)
            case Syntax.TUPLE:
                parts = zip(self._origins, self._operation.operands, kind, strict=True)
                return tuple(self.widened(x, y.kind, part) for x, y, part in parts)
            case Syntax.LIST:
                self._analysis.store(kind, self._either(operands, kind.dtype))
                return Origin.PYTHON
            case Syntax.ATTRIBUTE if isinstance(kind, types.BoundFunction):
                return self._origins[0]
            case Syntax.ATTRIBUTE if isinstance(self._kinds[0], types.BaseNamedTuple):
                return self._origins[0][self._kinds[0].fields.index(detail)]
            case Syntax.ITERATE:
                return self._analysis.items_in(*operands[0])
            case Syntax.NEXT:
                return self._origins[0]
            case Syntax.UNPACK if isinstance(self._kinds[0], types.BaseTuple):
                return self._origins[0]
            case Syntax.UNPACK:
                return (self._analysis.items_in(*operands[0]),) * len(kind)
            case Syntax.HELPER:
                return self._analysis.result_of(detail, self._origins)
        return throughout(kind)

    def _numpy_if_any(self) -> Origin:
        return joined(Origin.PYTHON, *(x for _, x in self._numbers(self._operands))) & Origin.NUMPY  # type: ignore[no-any-return]

    def _all_flags(self) -> bool:
        return all(k == types.boolean or Origin.FLAG in x for k, x in self._numbers(self._operands))

    def _whole_if_all(self, operands: Iterable[tuple[Any, Origins]]) -> Origin:
        """One true float makes the result one."""
        floats = [x for kind, x in self._numbers(operands) if isinstance(kind, types.Float)]
        whole = floats and all(Origin.WHOLE in x for x in floats)
        return Origin.WHOLE if whole else Origin.PYTHON

    def _refuse_flags(self, operands: Iterable[tuple[Any, Origins]]) -> None:
        self._refuse_if(
            any(Origin.FLAG in x for _, x in self._numbers(operands)),
            "a number here may be True or False, which NumPy treats differently; write int(…)",
        )

    def _require_changeable(self, array: Origin) -> None:
        self._refuse_if(Origin.SHARED in array, "it changes an array that is not its own")
        self._refuse_if(
            Origin.WHOLE in array,
            "it changes an array that may hold whole numbers; give it a dtype",
        )

    def _of_arithmetic(self, function: Any) -> Origins:
        kind, kinds = self._kind, self._kinds
        if isinstance(kind, types.List):
            self._refuse_flags(x for x in self._operands if not isinstance(x[0], types.List))
            return Origin.PYTHON
        if isinstance(kinds[0], types.BaseTuple):
            return self._origins[0] + self._origins[1]
        origin, whole = self._numpy_if_any(), self._whole_if_all(self._operands)
        on_arrays = any(isinstance(x, types.Array) for x in kinds)
        if on_arrays or (function is round and len(kinds) > 1):
            self._refuse_flags(self._operands)
        if self._all_flags() or (function is round and kinds[0] == types.boolean):
            keeps_flags = function in (*arithmetic.BITWISE, operator.mul)
            self._refuse_if(
                not (keeps_flags or (function is operator.invert and on_arrays))
                and (bool(origin) or function is operator.invert),
                "Python and NumPy calculate differently with True and False; write int(…) or `not`",
            )
            is_flag = getattr(kind, "dtype", kind) == types.boolean
            origin |= Origin.FLAG if keeps_flags and not is_flag else Origin.PYTHON
        if function in _FAILS_FOR_WHOLE_ARRAYS and origin:
            self._require_safe_division(function, bool(whole), on_arrays)
        return throughout(kind, origin if function is operator.truediv else origin | whole)

    def _require_safe_division(self, function: Any, whole: bool, on_arrays: bool) -> None:
        """NumPy's integers give 0 when divided by 0, and refuse a negative power."""
        right = self._operation.operands[1].kind
        positive = isinstance(right, types.IntegerLiteral) and right.literal_value > 0
        of_integers = getattr(self._kind, "dtype", None) == types.int64
        risky = whole or (of_integers and function is operator.pow)
        self._refuse_if(
            risky and not positive and (on_arrays or function is operator.pow),
            "NumPy's whole numbers may be divided by 0 or raised to a negative power here",
        )

    def _of_numpy(self) -> Origins:
        function, generator = self._function, np.random.Generator
        if function is generator.shuffle:
            self._require_changeable(self._origins[1])
        if function is not np.array or self._all_flags():
            self._refuse_flags(self._operands)
        if function in subset.VIEWS:
            return self._origins[0]
        if function in subset.DRAWS:
            if function not in (generator.choice, generator.permutation, generator.integers):
                return throughout(self._kind)
            return Origin.NUMPY | self._whole_if_all(self._operands[1:2])
        has_dtype = function is np.float64 or any(
            isinstance(x, types.DTypeSpec) for x in self._kinds
        )
        values = self._operands[function is np.where :]
        whole = Origin.PYTHON if has_dtype else self._whole_if_all(values)
        return throughout(self._kind, Origin.NUMPY | whole)

    def _of_containers(self, function: Any) -> Origins:
        kind, operands, analysis = self._kind, self._operands, self._analysis
        if function in (operator.getitem, operator.setitem, list.insert, list.pop):
            self._refuse_flags(operands[1:2])
        if function in (range, slice):
            self._refuse_flags(operands)
        elif function is operator.getitem:
            return self._of_item()
        elif function in (min, max):
            return self._either(operands if operands[1:] else self._items(*operands[0]), kind)
        elif function is sum:  # of no items it is 0
            may_be_empty = kind == types.float64 and not isinstance(operands[0][0], types.BaseTuple)
            return self._numpy_if_any() | (
                Origin.WHOLE if may_be_empty else self._whole_if_all(operands)
            )
        elif function is zip:
            return tuple(analysis.items_in(*x) for x in operands)
        elif function is enumerate:
            return Origin.PYTHON, analysis.items_in(*operands[0])
        elif function in (tuple, list.pop):
            return self._origins[0] if function is tuple else analysis.items_in(*operands[0])
        elif function in (list, sorted):
            analysis.store(kind, self._either(self._items(*operands[0]), kind.dtype))
        elif function is not list.sort and isinstance(items := operands[0][0], types.List):
            stored = self._items(*operands[1]) if function is list.extend else operands[-1:]
            analysis.store(items, self._either(stored, items.dtype))
        return throughout(kind)

    def _of_item(self) -> Origins:
        (container, origins), index = self._operands[0], self._operation.detail
        if isinstance(container, types.BaseTuple) and index is not None:
            return origins[index]
        if isinstance(container, types.List) and isinstance(self._kinds[1], types.SliceType):
            return Origin.PYTHON
        if isinstance(container, types.BaseTuple):
            literal = getattr(self._operation.operands[1].kind, "literal_value", None)
            if literal is not None:
                return origins[literal]
        return self._analysis.items_in(container, origins)
