"""A typed function as a flat list of operations, in terms of what the user wrote."""

import enum
import operator
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numba.core import ir, types

from qlearn.usercode.arithmetic import require
from qlearn.usercode.guards import count_turn, line_of
from qlearn.usercode.refusals import Line
from qlearn.usercode.stand_ins import FUNCTIONS, METHODS

RESULT = "return"
"""The variable that a function's result is assigned to."""

_ORIGINALS = {stand_in: original for original, stand_in in (FUNCTIONS | METHODS).items()}
_OWNERS = {
    types.Array: np.ndarray,
    types.List: list,
    types.BaseTuple: tuple,
    types.NumPyRandomGeneratorType: np.random.Generator,
}


class Syntax(enum.Enum):
    """The operations that are no function."""

    CONSTANT = enum.auto()
    ARGUMENT = enum.auto()
    COPY = enum.auto()
    TUPLE = enum.auto()
    LIST = enum.auto()
    ATTRIBUTE = enum.auto()
    ITERATE = enum.auto()
    NEXT = enum.auto()
    UNPACK = enum.auto()
    HELPER = enum.auto()


class Operand(NamedTuple):
    name: str
    kind: Any
    keyword: str | None = None


class Operation(NamedTuple):
    """`detail` is a constant's value, an argument's place, an attribute's name, a constant index,
    or a helper's compiled form."""

    function: Any
    operands: tuple[Operand, ...]
    result: Any
    """Its own type, which may be narrower than the target's."""
    target: Operand
    line: Line
    detail: Any = None


_SYNTAX = {
    "cast": Syntax.COPY,
    "phi": Syntax.COPY,
    "build_tuple": Syntax.TUPLE,
    "build_list": Syntax.LIST,
    "getiter": Syntax.ITERATE,
    "iternext": Syntax.NEXT,
    "pair_first": Syntax.NEXT,
    "exhaust_iter": Syntax.UNPACK,
}
_INERT = ir.Jump, ir.Branch, ir.StaticRaise, ir.Del


class Reader:
    """`state` is the compiler's, after type inference."""

    def __init__(self, state: Any) -> None:
        self._types, self._calls, self._state = state.typemap, state.calltypes, state
        self._statements = [x for block in state.func_ir.blocks.values() for x in block.body]

    def operations(self) -> Iterator[Operation]:
        for statement in self._statements:
            line = line_of(statement)
            if isinstance(statement, ir.Return):
                target = Operand(RESULT, self._state.return_type)
                yield Operation(Syntax.COPY, self._read(statement.value), target.kind, target, line)
            elif isinstance(statement, ir.Assign):
                (target,) = self._read(statement.target)
                blank = Operation(None, (), target.kind, target, line)
                yield from self._assignment(statement.value, blank)
            elif not isinstance(statement, _INERT):
                raise line.refusal("this kind of statement is not compiled")

    def _read(self, *variables: Any) -> tuple[Operand, ...]:
        """A phi's input may be undefined."""
        defined = (x for x in variables if isinstance(x, ir.Var))
        return tuple(Operand(x.name, self._types[x.name]) for x in defined)

    def _assignment(self, value: Any, blank: Operation) -> Iterator[Operation]:
        def operation(function: Any, *variables: Any, detail: Any = None) -> Operation:
            signature = self._calls.get(value) if isinstance(value, ir.Expr) else None
            result = blank.result if signature is None else signature.return_type
            operands = self._read(*variables)
            return blank._replace(
                function=function, operands=operands, result=result, detail=detail
            )

        if isinstance(value, ir.Const | ir.Global | ir.FreeVar):
            yield operation(Syntax.CONSTANT, detail=value.value)
        elif isinstance(value, ir.Arg):
            given = self._state.args[value.index]
            if isinstance(given, types.Omitted):
                yield operation(Syntax.CONSTANT, detail=given.value)
            else:
                yield operation(Syntax.ARGUMENT, detail=value.index)._replace(result=given)
        elif isinstance(value, ir.Var):
            yield operation(Syntax.COPY, value)
        elif not isinstance(value, ir.Expr):
            raise blank.line.refusal("generators are not compiled")
        elif value.op in _SYNTAX:
            variables = value.incoming_values if value.op == "phi" else value.list_vars()
            yield operation(_SYNTAX[value.op], *variables)._replace(result=blank.result)
        elif value.op in ("binop", "unary"):
            yield operation(value.fn, *value.list_vars())
        elif value.op == "getattr":
            yield operation(Syntax.ATTRIBUTE, value.value, detail=value.attr)
        elif value.op == "static_getitem":
            yield self._constant_index(operation(operator.getitem, value.value), value.index)
        elif value.op == "call":
            yield from self._call(value, operation(None, *value.args))
        elif value.op not in ("pair_second", "null", "undef"):
            raise blank.line.refusal("sets and dicts are not compiled")

    def _constant_index(self, lookup: Operation, index: Any) -> Operation:
        kind = self._state.typingctx.resolve_value_type(index)
        return lookup._replace(operands=(*lookup.operands, Operand("", kind)), detail=index)

    def _call(self, call: Any, operation: Operation) -> Iterator[Operation]:
        callee, operands = self._types[call.func.name], list(operation.operands)
        for starred in self._read(call.vararg):
            for place, kind in enumerate(starred.kind):
                operands.append(part := Operand(f"{starred.name}[{place}]", kind))
                lookup = Operation(operator.getitem, (starred,), kind, part, operation.line)
                yield self._constant_index(lookup, place)
        operands += [self._read(x)[0]._replace(keyword=keyword) for keyword, x in call.kws]

        function, detail = getattr(callee, "typing_key", callee), None
        if isinstance(callee, types.Dispatcher):
            compiled = callee.dispatcher.overloads[tuple(self._calls[call].args)]
            function, detail = Syntax.HELPER, compiled
            operands = _in_order(operands, list(callee.dispatcher._compiler.pysig.parameters))
        elif isinstance(callee, types.NamedTupleClass):
            function = Syntax.TUPLE
            if len(operands) < len(fields := callee.instance_class._fields):
                raise operation.line.refusal("a named tuple's defaults are not compiled")
            operands = _in_order(operands, fields)
        elif isinstance(callee, types.NumberClass):
            function = getattr(np, callee.instance_type.name, None)
        elif isinstance(callee, types.BoundFunction):
            function, owner = self._method(call.func, callee)
            operands.insert(0, owner)
        elif function in FUNCTIONS:  # passed around, so that no stand-in took its place
            function = None
        elif function is require or function is count_turn:
            return
        function = _ORIGINALS.get(function, function)
        yield operation._replace(function=function, operands=tuple(operands), detail=detail)

    def _method(self, variable: Any, bound: Any) -> tuple[Any, Operand]:
        """The variable stands for the method's owner, whose values reach it."""
        name = str(bound.typing_key[1] if isinstance(bound.typing_key, tuple) else bound.typing_key)
        owners = (python for kind, python in _OWNERS.items() if isinstance(bound.this, kind))
        method = getattr(next(owners, None), name.rpartition(".")[2], None)
        return None if method in METHODS else method, Operand(variable.name, bound.this)


def _in_order(operands: list[Operand], parameters: Any) -> list[Operand]:
    """As the function declares them, with a gap for each default."""
    by_keyword = {x.keyword: x._replace(keyword=None) for x in operands}
    placed = [x for x in operands if x.keyword is None]
    gap = Operand("", types.none)
    return placed + [by_keyword.get(name, gap) for name in parameters[len(placed) :]]
