"""Pieces of a study on an NVIDIA GPU. Each has its own stream, so that a grid of settings with few
seeds each still fills the card."""

import functools
import importlib
import os
import threading
import time
import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np

from qlearn.engine.ledger import Ledger
from qlearn.engine.seeding import first_words
from qlearn.errors import QlearnError
from qlearn.learning.agents import Agent
from qlearn.studies.plan import Piece, Plan, updates_in_a_step
from qlearn.studies.slots import Slot, obstacle

STREAMS = 32
"""As many as CUDA can keep apart."""
RUNS_IN_A_PIECE = 4096

_BLOCK, _FILLING_BLOCKS = 64, 2048
_USABLE_MEMORY = 0.6
_BURST_SECONDS = 0.25
_FIRST_BURST = 4096


def require_support(plan: Plan, agents: Iterable[Agent]) -> None:
    for reason in filter(None, (obstacle(plan.problem, agent) for agent in agents)):
        raise QlearnError(
            f"A GPU runs tabular agents on table problems, and {reason}. Leave out the device."
        )
    if plan.checkpoints:
        raise QlearnError("Checkpoints are evaluated on the CPU. Leave out them or the device.")


@functools.cache
def _cuda() -> Any:
    os.environ.setdefault("CUDA_DEVICE_MAX_CONNECTIONS", str(STREAMS))  # read as CUDA starts
    try:
        importlib.import_module("numba_cuda")  # without it, Numba's `cuda` is an older one
        from numba import cuda
    except ImportError as error:
        raise QlearnError(
            f"A GPU needs numba-cuda, which cannot be imported ({error}). Install qlearn[cuda]."
        ) from error
    if not cuda.is_available():
        raise QlearnError("No NVIDIA GPU can be used here: see whether nvidia-smi shows one.")
    # Each piece is a small grid, and the other streams fill the card.
    warnings.filterwarnings("ignore", "(?s).*Grid size .* under-utilization")
    return cuda


def usable_bytes() -> int:
    context = _cuda().current_context()
    context.deallocations.clear()
    return int(_USABLE_MEMORY * context.get_memory_info().free)


def arrangement(plan: Plan, agents: list[Agent]) -> tuple[int, list[int]]:
    """How many pieces run at once, and how many of each agent's runs make one, so that they fit."""
    memory, ledger = usable_bytes(), plan.ledger(1)
    needs = [Slot(plan, x, ledger).fresh.nbytes + 2 * ledger.mean_returns.nbytes for x in agents]
    if max(needs) > memory:
        raise QlearnError(
            f"One run needs {max(needs) / 2**20:,.1f} MiB, and the GPU can spare "
            f"{memory / 2**20:,.1f}."
        )
    streams = max(1, min(STREAMS, memory // (max(needs) * _BLOCK)))
    return streams, [min(RUNS_IN_A_PIECE, memory // (streams * need)) for need in needs]


class _Lane(threading.local):
    """A thread's stream and device memory. It uses the memory again for each piece, because freeing
    any would wait for every stream."""

    def __init__(self) -> None:
        self.stream: Any = None
        self._blocks: list[Any] = []
        self._used = 0

    def clear(self) -> None:
        self.stream, self._used = self.stream or _cuda().stream(), 0

    def memory(self, size: int) -> Any:
        if self._used == len(self._blocks):
            self._blocks.append(None)
        if self._blocks[self._used] is None or self._blocks[self._used].size < size:
            self._blocks[self._used] = None
            self._blocks[self._used] = _cuda().current_context().memalloc(max(size, 1))
        self._used += 1
        return self._blocks[self._used - 1]

    def array(self, memory: Any, like: Any) -> Any:
        arrays = _cuda().devicearray
        return arrays.DeviceNDArray(like.shape, like.strides, like.dtype, self.stream, memory)

    def upload(self, array: Any) -> Any:
        copy = self.array(self.memory(array.nbytes), array)
        copy.copy_to_device(array, self.stream)
        return copy


_lane = _Lane()


def run_side_by_side(plan: Plan, piece: Piece, cancelled: threading.Event) -> Ledger:
    _lane.clear()
    from qlearn.engine import cuda as kernels

    runs, stream = len(piece.seeds), _lane.stream
    slot = Slot(plan, piece.agent, ledger := plan.ledger(runs))
    slot_bytes = slot.fresh.nbytes
    slots = _lane.memory(runs * slot_bytes)
    filling = _lane.array(slots, slot.fresh), _lane.upload(slot.fresh), runs
    kernels.compiled_for(kernels.fill, *filling)[_FILLING_BLOCKS, _BLOCK, stream](*filling)

    first = slot.trial(lambda offset, like: _lane.array(slots.view(offset), like), _lane.upload)
    unfinished = _lane.upload(np.array([runs]))
    arguments = first, slot_bytes, _lane.upload(first_words(piece.seeds)), unfinished
    burst = max(1, _FIRST_BURST // updates_in_a_step(piece.agent))
    kernel = kernels.compiled_for(kernels.side_by_side(first), *arguments, burst)
    launch = kernel[-(-runs // _BLOCK), _BLOCK, stream]
    while not cancelled.is_set():
        launch(*arguments, burst)
        began = time.perf_counter()
        stream.synchronize()
        burst = max(1, int(burst * min(_BURST_SECONDS / (time.perf_counter() - began), 16)))
        if _downloaded(unfinished, np.array([0]))[0] == 0:
            break
    for name in ("summaries", "mean_returns", "mean_lengths"):
        _downloaded(getattr(first.ledger, name), getattr(ledger, name))
    return ledger


def _downloaded(source: Any, target: Any) -> Any:
    source.copy_to_host(target, _lane.stream)
    _lane.stream.synchronize()
    return target
