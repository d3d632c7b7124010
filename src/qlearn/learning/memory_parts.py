"""The engine parts behind `replay=`, assembled over a workspace's arrays."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qlearn.engine import counted_model, dyna, replay, step
from qlearn.engine.heap import Heap
from qlearn.learning.memories import Dyna, Memory, Replay

NamedArray = Callable[..., NDArray[Any]]
"""`Workspace.array`: (name, length, dtype)."""

_FIRST_OUTCOMES, _BATCH = 1024, 128


def memory_part(memory: Memory | None, array: NamedArray, states: int, actions: int) -> step.Memory:
    if memory is None:
        return replay.NoMemory()
    if isinstance(memory, Replay):
        steps = array("buffer", memory.capacity, replay.STORED_STEP)
        return replay.Buffer(memory.updates, steps, array("stored", 1, np.int64))
    model = _counted_model(array, states, actions)
    if memory.updates == 0:
        steps = array("batch", _BATCH, replay.STORED_STEP)
        batch = replay.Buffer(0, steps, array("batched", 1, np.int64))
        return dyna.Counter(model, batch, np.zeros(len(steps), np.int64))
    if isinstance(memory, Dyna):
        return dyna.Dyna(memory.updates, model)
    return dyna.Sweeper(memory.updates, memory.threshold, model, _queue(array, states * actions))


def _counted_model(array: NamedArray, states: int, actions: int) -> counted_model.CountedModel:
    outcomes, pairs = array("outcomes", _FIRST_OUTCOMES, counted_model.OUTCOME), states * actions
    model = counted_model.CountedModel(
        actions,
        outcomes,
        array("first_of_pair", pairs, np.int32),
        array("first_into_state", states, np.int32),
        array("pair_counts", pairs, np.int64),
        array("tried_pairs", pairs, np.int64),
        array("model_size", 1, counted_model.MODEL_SIZE),
        np.zeros(2 << len(outcomes).bit_length(), np.int32),
    )
    counted_model.fill_buckets(model)
    return model


def _queue(array: NamedArray, pairs: int) -> Heap:
    return Heap(
        array("queued_pairs", pairs + 1, np.int64),
        array("priorities", pairs + 1),
        array("queue_places", pairs, np.int64),
        array("queue_size", 1, np.int64),
    )
