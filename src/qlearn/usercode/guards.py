"""Rewriting a user's function, before it is typed, to call stand-ins and make Python's checks."""

import enum
import operator
import types
from collections.abc import Hashable, Iterator
from typing import Any

import numpy as np
from numba.core import analysis, ir
from numba.core.ir_utils import build_definitions

from qlearn.usercode.arithmetic import require, stand_in
from qlearn.usercode.refusals import Line
from qlearn.usercode.stand_ins import ALIASES, FUNCTIONS, METHODS

_TURNS = "$turns"
_LONGEST_LOOP = 100_000_000
_METHODS_BY_NAME = {method.__name__: function for method, function in METHODS.items()}
_DTYPES = {int: np.int64, float: np.float64, bool: np.bool_}
_RAISES = ir.Raise, ir.StaticRaise


@stand_in
def count_turn(turns: int) -> int:
    """Compiled code ignores Ctrl-C, so a loop that goes on and on is handed to Python."""
    require(turns < _LONGEST_LOOP)
    return turns + 1


def line_of(node: Any) -> Line:
    return Line(node.loc.filename, node.loc.line)


def _is(value: Any, *operations: str) -> bool:
    return isinstance(value, ir.Expr) and value.op in operations


def _constant(value: Any, at: Any) -> Any:
    return ir.Global("constant", value, at.loc)


class _Definitions:
    """The assignments of a function, by variable."""

    def __init__(self, blocks: Any) -> None:
        self.all = [x for block in blocks.values() for x in block.find_insts(ir.Assign)]
        self._by_name: dict[str, list[Any]] = {}
        for assignment in self.all:
            self._by_name.setdefault(assignment.target.name, []).append(assignment)

    def source(self, variable: Any) -> Any:
        """The one assignment that the variable copies, or None. An `and` among a call's arguments
        hands its function on from block to block."""
        names, sources = [variable.name], []
        for name in names:
            for assignment in self._by_name.get(name, ()):
                if not isinstance(assignment.value, ir.Var):
                    sources.append(assignment)
                elif assignment.value.name not in names:
                    names.append(assignment.value.name)
        return sources[0] if len(sources) == 1 else None

    def constant(self, variable: Any) -> Any:
        """The global that the variable holds, or None."""
        value = getattr(self.source(variable), "value", None)
        return value.value if isinstance(value, ir.Global | ir.FreeVar) else None


def _fold_attributes(definitions: _Definitions) -> None:
    """`np.pi` and `Move.UP` become constants."""
    for assignment in definitions.all:
        if _is(lookup := assignment.value, "getattr"):
            owner = definitions.constant(lookup.value)
            if isinstance(owner, types.ModuleType | enum.EnumType) and hasattr(owner, lookup.attr):
                assignment.value = _constant(getattr(owner, lookup.attr), lookup)


def _as_tuple(variable: Any, definitions: _Definitions) -> None:
    """For a list or set that is written where it is read: its items then keep their own types."""
    source = definitions.source(variable)
    if source and source.target.is_temp and _is(source.value, "build_list", "build_set"):
        source.value = ir.Expr.build_tuple(source.value.items, source.loc)


def _redirect_calls(definitions: _Definitions) -> Iterator[tuple[Any, Any]]:
    """Yields the method calls that need a stand-in. Their variable now holds the method's owner."""
    calls = [x.value for x in definitions.all if _is(x.value, "call")]
    sources = [definitions.source(call.func) for call in calls]
    for call, source, callee in [
        (c, s, s and s.value) for c, s in zip(calls, sources, strict=True)
    ]:
        if source is None:
            raise line_of(call).refusal("it chooses which function to call as it runs")
        if _is(callee, "getattr") and callee.attr in _METHODS_BY_NAME:
            source.value = callee.value
            yield call, _METHODS_BY_NAME[callee.attr]
        elif isinstance(callee, ir.Global | ir.FreeVar) and isinstance(callee.value, Hashable):
            function = ALIASES.get(callee.value, callee.value)
            source.value = _constant(FUNCTIONS.get(function, function), source)
            if function is np.array and call.args:
                _as_tuple(call.args[0], definitions)
    called = set(map(id, sources))
    for other in (x for x in definitions.all if id(x) not in called):
        if isinstance(other.value, ir.Global) and isinstance(kind := other.value.value, type):
            other.value = _constant(_DTYPES.get(kind, kind), other)


def _maybe_unassigned(graph: Any, uses: Any) -> set[str]:
    """The variables that some path reads before it assigns them."""
    needed, changed = {label: set(names) for label, names in uses.usemap.items()}, True
    while changed:
        changed = False
        for label in graph.nodes():
            later = set().union(*(needed[after] for after, _ in graph.successors(label)))
            if missing := later - uses.defmap[label] - needed[label]:
                needed[label] |= missing
                changed = True
    return needed[graph.entry_point()]


class _Block:
    """Builds a block's new statements."""

    def __init__(self, block: Any) -> None:
        self.scope, self.loc, self.body = block.scope, block.loc, list[Any]()

    def variable(self, name: str) -> Any:
        return self.scope.get_or_define(name, self.loc)

    def assign(self, name: str | None, value: Any) -> Any:
        target = self.scope.make_temp(self.loc) if name is None else self.variable(name)
        self.body.append(ir.Assign(value, target, self.loc))
        return target

    def function(self, function: Any) -> Any:
        return self.assign(None, _constant(function, self))

    def call(self, function: Any, *arguments: Any) -> Any:
        return ir.Expr.call(self.function(function), list(arguments), (), self.loc)


def _checked(statement: Any, block: _Block, methods: dict[int, Any]) -> Any:
    """The statement, with a stand-in for its operator or method."""
    if isinstance(statement, ir.SetItem | ir.StaticSetItem):
        index = getattr(statement, "index_var", statement.index)
        call = block.call(FUNCTIONS[operator.setitem], statement.target, index, statement.value)
        return ir.Assign(call, block.scope.make_temp(block.loc), block.loc)
    value: Any = statement.value if isinstance(statement, ir.Assign) else None
    if _is(value, "make_function"):
        if value.defaults is not None:  # inlining would read them at the call, not at the def
            raise line_of(statement).refusal("an inner function has defaults")
        statement.value = ir.Const(
            None, block.loc
        )  # its calls were inlined, and no other use types
    elif _is(value, "binop", "inplace_binop") and value.fn in FUNCTIONS:
        statement.value = block.call(FUNCTIONS[value.fn], value.lhs, value.rhs)
    elif _is(value, "unary") and value.fn in FUNCTIONS:
        statement.value = block.call(FUNCTIONS[value.fn], value.value)
    elif _is(value, "getitem"):
        statement.value = block.call(FUNCTIONS[operator.getitem], value.value, value.index)
    elif id(value) in methods:
        value.args, value.func = [value.func, *value.args], block.function(methods[id(value)])
    return statement


def _require_only_called(definitions: _Definitions, blocks: Any) -> None:
    """An inner function that is still in use after inlining was passed around."""
    inner = {x.target.name for x in definitions.all if _is(x.value, "make_function")}
    copies = [x for x in definitions.all if isinstance(x.value, ir.Var)]
    while found := {x.target.name for x in copies if x.value.name in inner} - inner:
        inner |= found
    for statement in (x for block in blocks.values() for x in block.body):
        value = statement.value if isinstance(statement, ir.Assign) else statement
        if isinstance(value, ir.Expr | ir.Stmt) and inner & {x.name for x in value.list_vars()}:
            if not _is(value, "build_tuple"):  # another inner function's closure
                raise line_of(statement).refusal("it passes an inner function around")
            inner.add(statement.target.name)


def add_guards(function: Any) -> None:
    """`function` is Numba's IR, with its inner functions inlined."""
    blocks = function.blocks
    for block in blocks.values():
        if isinstance(block.terminator, _RAISES):  # Python will make the message
            block.body = [ir.StaticRaise(ArithmeticError, (), block.terminator.loc)]
    definitions = _Definitions(blocks)
    _require_only_called(definitions, blocks)
    _fold_attributes(definitions)
    methods = {id(call): method for call, method in _redirect_calls(definitions)}
    for value in (x.value for x in definitions.all if _is(x.value, "binop")):
        if value.fn is operator.contains:
            _as_tuple(value.lhs, definitions)

    graph, uses = analysis.compute_cfg_from_blocks(blocks), analysis.compute_use_defs(blocks)
    # Numba reads a variable that no branch assigned as 0, where Python raises.
    doubtful, loop_heads = _maybe_unassigned(graph, uses), {head for _, head in graph._back_edges}
    for label, old in blocks.items():
        block = _Block(old)
        if label == graph.entry_point():
            block.assign(_TURNS, ir.Const(0, block.loc))
            for name in doubtful:
                block.assign(f"$has_{name}", ir.Const(False, block.loc))
        if label in loop_heads:
            block.assign(_TURNS, block.call(count_turn, block.variable(_TURNS)))
        for statement in old.body:
            _rewrite(statement, block, doubtful, methods)
        old.body = block.body
    function._definitions = build_definitions(blocks)


def _rewrite(statement: Any, block: _Block, doubtful: set[str], methods: dict[int, Any]) -> None:
    block.loc, read = statement.loc, statement.list_vars()
    assigned = statement.target if isinstance(statement, ir.Assign) else None
    if assigned is not None:
        read.remove(assigned)
    for name in doubtful & {variable.name for variable in read}:
        block.assign(None, block.call(require, block.variable(f"$has_{name}")))
    block.body.append(_checked(statement, block, methods))
    if assigned is not None and assigned.name in doubtful:
        block.assign(f"$has_{assigned.name}", ir.Const(True, block.loc))
