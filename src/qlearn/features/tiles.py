"""Features that cut the state's range into boxes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from qlearn import checks
from qlearn.checks import set_fields
from qlearn.engine.blocks.tiles import TileBlock
from qlearn.features.kinds import Framed, counts
from qlearn.features.space import Space

LARGEST_TILING = 2**17
"""A grid of more tiles is hashed into this many, of which few are ever used."""


class _Grids(Framed):
    binary = True
    tilings: int

    def _tiles(self, space: Space) -> list[int]:
        raise NotImplementedError

    def _extents(self, space: Space) -> list[int]:
        """A shifted grid needs one more tile to cover the range."""
        return [tiles + (self.tilings > 1) for tiles in self._tiles(space)]

    def _tiling_size(self, space: Space) -> int:
        return math.prod(self._extents(space))

    def size(self, space: Space) -> int:
        return self.tilings * self._tiling_size(space)

    def width(self, space: Space) -> int:
        return self.tilings

    def _is_hashed(self, space: Space) -> bool:
        return self._tiling_size(space) < math.prod(self._extents(space))

    def block(self, space: Space) -> TileBlock:
        extents, hashed = self._extents(space), self._is_hashed(space)
        # Shifts of 1, 3, 5 … along the axes keep the grids off one diagonal (Miller and Glanz).
        shifts = np.outer(range(self.tilings), range(1, 2 * len(extents), 2)) % self.tilings
        strides = np.cumprod([1, *extents[:-1]])
        if hashed:
            strides = np.random.SFC64(0).random_raw(len(extents)).view(np.int64)
        tiles = np.array(self._tiles(space), float)
        size, scratch = self._tiling_size(space), np.zeros(len(extents))
        return TileBlock(
            self.frame(space), tiles, shifts / self.tilings, strides, size, hashed, scratch
        )

    def _box(self, space: Space, tile: int) -> str:
        if self._is_hashed(space):
            return f"bucket {tile}"
        places = np.unravel_index(tile, self._extents(space), order="F")
        return ", ".join(f"{x} {n}" for x, n in zip(self.labels(space), places, strict=True))


@dataclass(frozen=True, repr=False)
class Tiles(_Grids):
    """Tile coding: `tilings` shifted grids, each with `tiles` across each number's range."""

    tilings: int = 8
    tiles: int | Sequence[int] = 8

    def __post_init__(self) -> None:
        super().__post_init__()
        tilings = checks.whole("tilings", self.tilings, 1, 4096)
        set_fields(self, tilings=tilings, tiles=counts("tiles", self.tiles))

    def _tiles(self, space: Space) -> list[int]:
        return self.for_each_axis(space, "tiles", self.tiles)

    def _tiling_size(self, space: Space) -> int:
        return min(super()._tiling_size(space), LARGEST_TILING)

    def name(self, space: Space, feature: int) -> str:
        tiling, tile = divmod(feature, self._tiling_size(space))
        return f"tiling {tiling}: {self._box(space, tile)}"


@dataclass(frozen=True, repr=False)
class Bins(_Grids):
    """One grid, with `bins` equal steps across each number's range."""

    bins: int | Sequence[int] = 10
    tilings = 1

    def __post_init__(self) -> None:
        super().__post_init__()
        set_fields(self, bins=counts("bins", self.bins))

    def _tiles(self, space: Space) -> list[int]:
        return self.for_each_axis(space, "bins", self.bins)

    def name(self, space: Space, feature: int) -> str:
        return f"bin {self._box(space, feature)}"
