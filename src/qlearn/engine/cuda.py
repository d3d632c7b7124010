"""The engine's own step on an NVIDIA GPU, one run to a thread. Importing it needs numba-cuda."""

import functools
from typing import Any
from unittest import mock

from numba import cuda
from numba.core.compiler_lock import global_compiler_lock
from numba.cuda import extending
from numba.cuda.cudadrv import nvvm
from numba.cuda.typing import templates

from qlearn.engine import compiler
from qlearn.engine.arrays import Ints
from qlearn.engine.ledger import UNFINISHED
from qlearn.engine.placement import pinned, shifted, structure_of
from qlearn.engine.trials import Trial, Words, advance

compiler.expose_all(compiler.Backend("cuda", {"forceinline": True}, extending.overload, templates))


def _fill(first: Ints, fresh: Ints, slots: int) -> None:
    """The other slots lie beyond the end of `first`."""
    for word in range(cuda.grid(1), slots * len(fresh), cuda.gridsize(1)):
        first[word] = fresh[word % len(fresh)]


def _kernel(function: Any) -> Any:
    return cuda.jit(cache=True, lto=False)(compiler.named_for_the_sources(function))


fill = _kernel(_fill)


@functools.cache
def _side_by_side(structure: tuple[int, ...]) -> Any:
    def run(
        first: Trial, slot_bytes: int, first_words: Words, unfinished: Ints, steps: int
    ) -> None:
        row = cuda.grid(1)
        if row < len(first_words) and first.ledger.summaries[row]["stopped"] == UNFINISHED:
            advance(pinned(shifted(first, row * slot_bytes), structure), row, first_words, steps)
            if first.ledger.summaries[row]["stopped"] != UNFINISHED:
                cuda.atomic.add(unfinished, 0, -1)

    return _kernel(run)


def side_by_side(first: Trial) -> Any:
    """The kernel that advances every run like this one. A warp takes each branch that any of its
    threads does, so it pays to compile for the problem's structure."""
    with global_compiler_lock:
        return _side_by_side(structure_of(first, fill.typeof_pyval(first)))


def unfused() -> Any:
    """While this holds, a·b + c is compiled to round twice, as on the CPU. By default it would
    round once, and numba-cuda has no option to say otherwise."""
    return mock.patch.object(nvvm, "compile_ir", functools.partial(nvvm.compile_ir, fma=False))


def compiled_for(kernel: Any, *arguments: Any) -> Any:
    with global_compiler_lock, unfused():
        kernel.compile(tuple(map(kernel.typeof_pyval, arguments)))
    return kernel
