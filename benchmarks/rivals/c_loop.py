"""Builds and calls q_learning.c, the yardstick for hand-written code."""

import ctypes
import functools
import subprocess
import tempfile
from pathlib import Path

import numpy as np


@functools.cache
def _library():
    with tempfile.TemporaryDirectory() as folder:
        source, library = Path(__file__).with_name("q_learning.c"), f"{folder}/q_learning.so"
        flags = ["-O3", "-march=native", "-shared", "-fPIC"]
        subprocess.run(["cc", *flags, source, "-o", library], check=True)
        return ctypes.CDLL(library)


def learner(tables, *, alpha, epsilon, gamma, steps):
    states, actions, width = tables.next_state.shape
    learn = _library().learn

    def run(seed):
        q = np.zeros((states, actions))
        arrays = [ctypes.c_void_p(array.ctypes.data) for array in (q, *tables[:5])]
        sizes = len(tables.starts), actions, width, tables.max_steps
        settings = map(ctypes.c_double, (alpha, epsilon, gamma))
        learn(*arrays, *sizes, *settings, ctypes.c_int64(steps), ctypes.c_uint64(seed))
        return q

    return run
