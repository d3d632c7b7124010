"""Builds and calls the C files here, the yardsticks for hand-written code."""

import ctypes
import functools
import subprocess
import tempfile
from pathlib import Path

import numpy as np


@functools.cache
def _library(name):
    with tempfile.TemporaryDirectory() as folder:
        source, library = Path(__file__).with_name(f"{name}.c"), f"{folder}/{name}.so"
        flags = ["-O3", "-march=native", "-shared", "-fPIC"]
        subprocess.run(["cc", *flags, source, "-o", library], check=True)
        return ctypes.CDLL(library)


def learner(tables, *, alpha, epsilon, gamma, steps):
    states, actions, width = tables.next_state.shape
    learn = _library("q_learning").learn

    def run(seed):
        q = np.zeros((states, actions))
        arrays = [ctypes.c_void_p(array.ctypes.data) for array in (q, *tables[:5])]
        sizes = len(tables.starts), actions, width, tables.max_steps
        settings = map(ctypes.c_double, (alpha, epsilon, gamma))
        learn(*arrays, *sizes, *settings, ctypes.c_int64(steps), ctypes.c_uint64(seed))
        return q

    return run


def learn_2048(alpha, moves):
    """The mean score."""
    learn = _library("game_2048").learn
    learn.restype = ctypes.c_double
    return learn(ctypes.c_float(alpha), ctypes.c_int64(moves))
