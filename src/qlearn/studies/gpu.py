"""Pieces of a study on an NVIDIA GPU. Each has its own stream, so that a grid of settings with few
seeds each still fills the card."""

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
_BURST_SECONDS = 0.1
_FIRST_BURST = 4096


def require_support(plan: Plan, agents: Iterable[Agent]) -> None:
    for reason in filter(None, (obstacle(plan.problem, agent) for agent in agents)):
        raise QlearnError(
            f"A GPU runs tabular agents on table problems, and {reason}. Leave out the device."
        )
    if plan.checkpoints:
        raise QlearnError("Checkpoints are evaluated on the CPU. Leave out them or the device.")


def _cuda() -> Any:
    os.environ.setdefault("CUDA_DEVICE_MAX_CONNECTIONS", str(STREAMS))  # read as CUDA starts
    try:
        import numba_cuda  # noqa: F401  (Numba's own `cuda` is an older one)
        from numba import cuda
    except ImportError as error:
        raise QlearnError(
            f"A GPU needs numba-cuda, which cannot be imported ({error}). Install qlearn[cuda]."
        ) from error
    if not cuda.is_available():
        raise QlearnError("No NVIDIA GPU can be used here: see whether nvidia-smi shows one.")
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


def run_side_by_side(plan: Plan, piece: Piece, cancelled: threading.Event) -> Ledger:
    cuda, runs = _cuda(), len(piece.seeds)
    from qlearn.engine import cuda as kernels

    ledger, stream = plan.ledger(runs), cuda.stream()
    slot = Slot(plan, piece.agent, ledger)
    slots = cuda.device_array(runs * len(slot.fresh), np.int64, stream=stream)

    def upload(array: Any) -> Any:
        return cuda.to_device(array, stream=stream)

    def in_first_slot(offset: int, like: Any) -> Any:
        memory = slots.gpu_data.view(offset, offset + like.nbytes)
        return type(slots)(like.shape, like.strides, like.dtype, stream, memory)

    def launch(kernel: Any, blocks: int, *arguments: Any) -> None:
        kernels.compiled_for(kernel, *arguments)[blocks, _BLOCK, stream](*arguments)

    warnings.filterwarnings("ignore", "(?s).*Grid size .* under-utilization")  # others fill it
    fresh, words = upload(slot.fresh), upload(first_words(piece.seeds))
    launch(kernels.fill, _FILLING_BLOCKS, slots, fresh)
    trial, unfinished = slot.trial(in_first_slot, upload), upload(np.array([runs]))
    burst = max(1, _FIRST_BURST // updates_in_a_step(piece.agent))
    while unfinished.copy_to_host(stream=stream)[0] > 0 and not cancelled.is_set():
        arguments = trial, slot.fresh.nbytes, words, burst, unfinished
        launch(kernels.run_side_by_side, -(-runs // _BLOCK), *arguments)
        began = time.perf_counter()
        stream.synchronize()
        shortfall = _BURST_SECONDS / (time.perf_counter() - began)
        burst = max(1, int(burst * min(shortfall, 4)))
    for name in ("summaries", "mean_returns", "mean_lengths"):
        getattr(trial.ledger, name).copy_to_host(getattr(ledger, name), stream=stream)
    stream.synchronize()
    return ledger
