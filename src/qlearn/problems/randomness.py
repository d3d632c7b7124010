"""The generator that users' functions draw from."""

import ctypes

import numpy as np

from qlearn.engine import simulation
from qlearn.engine.randomness import WORLD
from qlearn.engine.simulation import GENERATOR_WORDS, Caller


class Randomness:
    """A generator whose state Python and compiled code can both reach."""

    def __init__(self, seed: int, purpose: int = WORLD) -> None:
        bits = np.random.SFC64(np.random.SeedSequence(seed, spawn_key=(purpose,)))
        self.rng = np.random.Generator(bits)
        self.address: int = bits.ctypes.bit_generator.value
        memory = (ctypes.c_uint64 * GENERATOR_WORDS).from_address(bits.ctypes.state_address)
        self.words = np.ctypeslib.as_array(memory)

    @np.errstate(over="ignore")
    def reseed(self, seed: int) -> None:
        simulation.reseed_generator(self.words, seed)

    def caller(self, function: int) -> Caller:
        return Caller(function, self.address, self.words, np.zeros(1))

    def snapshot(self) -> list[int]:
        words: list[int] = self.words.tolist()
        return words
