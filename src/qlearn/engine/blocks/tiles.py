"""Tile coding: grids that are shifted against each other, with one active tile in each."""

from typing import Any, NamedTuple

import numpy as np

from qlearn.engine.arrays import Floats, Ints, at, wide
from qlearn.engine.blocks.frame import Frame
from qlearn.engine.compiler import part
from qlearn.engine.randomness import scramble


@part
class TileBlock(NamedTuple):
    frame: Frame
    tiles: Floats
    """Along each axis."""
    shifts: Floats
    """Tilings × axes, as shares of a tile."""
    strides: Ints
    tiling_size: int
    hashed: bool
    """If so, `tiling_size` is a power of two."""
    scratch: Floats

    def encode(self, point: Any, features: Any, amounts: Any) -> int:
        tilings, axes = self.shifts.shape
        for axis in range(axes):
            self.scratch[at(axis)] = self.frame.clipped(point, axis) * self.tiles[at(axis)]
        for tiling in range(tilings):
            tile = 0
            for axis in range(axes):
                position = self.scratch[at(axis)] + self.shifts[at(tiling), at(axis)]
                tile += int(position) * self.strides[at(axis)]
            if self.hashed:
                tile = wide(scramble(np.uint64(tile + tiling))) & (self.tiling_size - 1)
            features[tiling] = tiling * self.tiling_size + tile
        return int(tilings)
