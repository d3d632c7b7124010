"""A compiler pass that adds Python's own checks to a user's function."""

from typing import Any

from numba.core import analysis, ir
from numba.core.compiler import CompilerBase, DefaultPassBuilder
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.ir_utils import build_definitions
from numba.core.untyped_passes import InlineClosureLikes

from qlearn.usercode import arithmetic, draws
from qlearn.usercode.arithmetic import NotCompilableError

_TURNS = "$turns"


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

    def call(self, function: Any, *arguments: Any) -> Any:
        callee = self.assign(None, ir.Global(function.__name__, function, self.loc))
        return ir.Expr.call(callee, list(arguments), (), self.loc)


def _checked(expression: Any, block: _Block) -> Any:
    if expression.op == "make_function":
        raise NotCompilableError("it passes an inner function around")
    if expression.op in ("binop", "inplace_binop") and expression.fn in arithmetic.BINARY:
        return block.call(arithmetic.BINARY[expression.fn], expression.lhs, expression.rhs)
    if expression.op == "unary" and expression.fn in arithmetic.UNARY:
        return block.call(arithmetic.UNARY[expression.fn], expression.value)
    return expression


def _guard_draw(call: Any, block: _Block, methods: dict[str, Any]) -> None:
    """Check a draw's parameters first; `rng.integers(…)` becomes `draws.integers(rng, …)`."""
    if (method := methods.get(call.func.name)) is None:
        return
    name, keywords = method.value.attr, dict(call.kws)
    for check, *arguments in draws.checks(name, list(call.args), keywords):
        block.assign(None, block.call(check, *arguments))
    if stand_in := draws.stand_in(name, len(call.args), set(keywords)):
        call.args = [method.value.value, *call.args]
        method.value = ir.Global(stand_in.__name__, stand_in, method.loc)


def _methods(blocks: Any) -> dict[str, Any]:
    """By variable, the statements that look up a method of anything but a module."""
    assignments = [x for block in blocks.values() for x in block.find_insts(ir.Assign)]
    modules = {x.target.name for x in assignments if isinstance(x.value, ir.Global | ir.FreeVar)}
    lookups = (x for x in assignments if isinstance(x.value, ir.Expr) and x.value.op == "getattr")
    return {
        x.target.name: x for x in lookups if x.target.is_temp and x.value.value.name not in modules
    }


def _widen_float_calls(blocks: Any) -> None:
    """Only where `float` is called: as a dtype it must stay itself."""
    assignments = [x for block in blocks.values() for x in block.find_insts(ir.Assign)]
    calls = (x.value for x in assignments if isinstance(x.value, ir.Expr) and x.value.op == "call")
    called = {call.func.name for call in calls if len(call.args) == 1}
    # An `and` among the arguments hands the function on from block to block.
    copies = [(x.target.name, x.value.name) for x in assignments if isinstance(x.value, ir.Var)]
    while sources := {source for copy, source in copies if copy in called} - called:
        called |= sources
    for statement in assignments:
        loads_float = isinstance(statement.value, ir.Global) and statement.value.value is float
        if loads_float and statement.target.is_temp and statement.target.name in called:
            statement.value = ir.Global("to_real", arithmetic.to_real, statement.loc)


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


@register_pass(mutates_CFG=False, analysis_only=False)
class _AddGuards(FunctionPass):  # type: ignore[misc]
    _name = "qlearn_add_guards"

    def __init__(self) -> None:
        FunctionPass.__init__(self)

    def run_pass(self, state: Any) -> bool:
        blocks = state.func_ir.blocks
        _widen_float_calls(blocks)
        methods = _methods(blocks)
        graph, uses = analysis.compute_cfg_from_blocks(blocks), analysis.compute_use_defs(blocks)
        entry = graph.entry_point()
        # Numba reads a variable that no branch assigned as 0, where Python raises.
        doubtful = _maybe_unassigned(graph, uses)
        loop_heads = {head for _, head in graph._back_edges}
        for label, old in blocks.items():
            block = _Block(old)
            if label == entry:
                block.assign(_TURNS, ir.Const(0, block.loc))
                for name in doubtful:
                    block.assign(f"$has_{name}", ir.Const(False, block.loc))
            if label in loop_heads:
                block.assign(_TURNS, block.call(arithmetic.count_turn, block.variable(_TURNS)))
            for statement in old.body:
                self._rewrite(statement, block, doubtful, methods)
            old.body = block.body
        state.func_ir._definitions = build_definitions(blocks)
        return True

    def _rewrite(
        self, statement: Any, block: _Block, doubtful: set[str], methods: dict[str, Any]
    ) -> None:
        is_assignment = isinstance(statement, ir.Assign)
        read = statement.list_vars()
        if is_assignment:
            read.remove(statement.target)
        for name in doubtful & {variable.name for variable in read}:
            block.assign(None, block.call(arithmetic.require, block.variable(f"$has_{name}")))
        if is_assignment and isinstance(statement.value, ir.Expr):
            if statement.value.op == "call":
                _guard_draw(statement.value, block, methods)
            statement.value = _checked(statement.value, block)
        block.body.append(statement)
        if is_assignment and statement.target.name in doubtful:
            block.assign(f"$has_{statement.target.name}", ir.Const(True, block.loc))


class GuardedCompiler(CompilerBase):  # type: ignore[misc]
    def define_pipelines(self) -> list[Any]:
        passes = DefaultPassBuilder.define_nopython_pipeline(self.state)
        passes.add_pass_after(_AddGuards, InlineClosureLikes)
        passes.finalize()
        return [passes]
