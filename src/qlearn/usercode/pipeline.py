"""The compiler for users' functions: Numba's passes that keep a function's meaning, and ours."""

from types import FunctionType
from typing import Any

import numba
import numpy as np
from llvmlite import ir as llvm
from numba.core import inline_closurecall, ir, lowering, typed_passes, types, untyped_passes
from numba.core.compiler_machinery import FunctionPass, PassManager, register_pass

from qlearn.engine.caching import replaced
from qlearn.engine.compiler import LinkOnly
from qlearn.usercode import guards, subset
from qlearn.usercode.operations import Reader
from qlearn.usercode.refusals import Line

_files: list[str] = []
_failure = np.zeros(2, np.int64)
"""Compiled code writes a place in `_files` and a line here as it gives up."""


def failed_line() -> Line | None:
    """Where compiled code last gave up, if that was in a user's function. Reading forgets it."""
    (file, number), _failure[:] = _failure.tolist(), 0
    return Line(_files[file], number) if number else None


@register_pass(mutates_CFG=True, analysis_only=False)
class _InlineClosures(untyped_passes.InlineClosureLikes):  # type: ignore[misc]
    """Without Numba's shortcuts: code whose result is unused may still raise, and a comprehension
    is a list."""

    _name = "qlearn_inline_closures"

    def run_pass(self, state: Any) -> Any:
        shortcuts = {"enable_inline_arraycall": False, "dead_code_elimination": lambda _: None}
        with replaced(inline_closurecall, **shortcuts):
            return super().run_pass(state)


@register_pass(mutates_CFG=False, analysis_only=False)
class _AddGuards(FunctionPass):  # type: ignore[misc]
    _name = "qlearn_add_guards"

    def __init__(self) -> None:
        FunctionPass.__init__(self)

    def run_pass(self, state: Any) -> bool:
        guards.add_guards(state.func_ir)
        return True


@register_pass(mutates_CFG=False, analysis_only=True)
class _RequireSubset(FunctionPass):  # type: ignore[misc]
    _name = "qlearn_require_subset"

    def __init__(self) -> None:
        FunctionPass.__init__(self)

    def run_pass(self, state: Any) -> bool:
        state.metadata["operations"] = operations = list(Reader(state).operations())
        for operation in operations:
            subset.require_in_subset(operation)
        return False


class _Lower(lowering.Lower):  # type: ignore[misc]
    """Notes the user's line on each way out by an exception, which costs nothing otherwise."""

    def lower_inst(self, statement: Any) -> None:
        first = len(self.function.blocks)
        super().lower_inst(statement)
        if isinstance(statement, ir.Return) or self._calls_helper(statement):
            return
        exits = [*self.function.blocks[first:], self.builder.block]
        for block in (x for x in exits if isinstance(x.terminator, llvm.Ret)):
            if statement.loc.filename not in _files:
                _files.append(statement.loc.filename)
            (builder := llvm.IRBuilder(block)).position_before(block.terminator)
            word = llvm.IntType(64)
            for place, value in enumerate(
                (_files.index(statement.loc.filename), statement.loc.line)
            ):
                address = word(_failure.ctypes.data + 8 * place).inttoptr(word.as_pointer())
                builder.store(word(value), address)

    def _calls_helper(self, statement: Any) -> bool:
        """One that notes its own line."""
        call: Any = getattr(statement, "value", None)
        callee = self.typeof(call.func.name) if getattr(call, "op", None) == "call" else None
        return (
            isinstance(callee, types.Dispatcher)
            and callee.dispatcher._compiler.pipeline_class is _Compiler
        )


@register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(typed_passes.BaseNativeLowering):  # type: ignore[misc]
    _name = "qlearn_lowering"
    lowering_class = _Lower


class _Compiler(LinkOnly):
    def define_pipelines(self) -> list[Any]:
        passes = PassManager("qlearn")
        for step in (
            untyped_passes.TranslateByteCode,
            untyped_passes.FixupArgs,
            untyped_passes.IRProcessing,
            _InlineClosures,
            untyped_passes.GenericRewrites,
            _AddGuards,
            untyped_passes.ReconstructSSA,
            untyped_passes.DeadBranchPrune,
            typed_passes.NopythonTypeInference,
            _RequireSubset,
            typed_passes.PreLowerStripPhis,
            typed_passes.InlineOverloads,
            typed_passes.IRLegalization,
            typed_passes.AnnotateTypes,
            _Lowering,
            typed_passes.NoPythonBackend,
        ):
            passes.add_pass(step, step.__name__)
        passes.finalize()
        return [passes]


def dispatcher(function: FunctionType) -> Any:
    """The function for compiled code to call, not yet compiled."""
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "forceinline": True}
    return numba.njit(boundscheck=True, pipeline_class=_Compiler, **options)(function)
