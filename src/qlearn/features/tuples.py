"""N-tuple features, for boards."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from qlearn import checks
from qlearn.checks import set_fields
from qlearn.engine.arrays import Ints
from qlearn.engine.blocks.tuples import LANES, TupleBlock
from qlearn.errors import QlearnError
from qlearn.features.kinds import BuiltIn
from qlearn.features.space import Space
from qlearn.problems.labels import plain


def _cell_lists(name: str, given: object) -> tuple[tuple[int, ...], ...]:
    lists = plain(given)
    if not (isinstance(lists, tuple) and lists and all(isinstance(x, tuple) and x for x in lists)):
        raise QlearnError(f"{name} must be a list of lists of cells, such as [(0, 1), (1, 2)].")
    return tuple(tuple(checks.whole("A cell", cell, 0) for cell in cells) for cells in lists)


@dataclass(frozen=True, repr=False)
class NTuples(BuiltIn):
    """A weight for every way to fill each of the `tuples` of cells.

    The state's numbers are the cells, each a whole number below `values`. `symmetries` is
    "square", for the eight of a square board listed by rows, or a list of rearrangements of the
    cells. A tuple is then also read on each rearranged board, with the same weights.
    """

    tuples: Sequence[Sequence[int]]
    values: int
    symmetries: str | Sequence[Sequence[int]] | None = None

    binary = True

    def __post_init__(self) -> None:
        symmetries = self.symmetries
        if symmetries is not None and not (isinstance(symmetries, str) and symmetries == "square"):
            symmetries = _cell_lists('symmetries, unless "square",', symmetries)
        tuples, values = _cell_lists("tuples", self.tuples), checks.whole("values", self.values, 2)
        set_fields(self, tuples=tuples, values=values, symmetries=symmetries)

    def _boards(self, space: Space) -> list[tuple[int, ...]]:
        """The board itself and its rearrangements."""
        cells = tuple(range(len(space.names)))
        if (last := max(map(max, self.tuples))) >= len(cells):
            raise QlearnError(
                f"A tuple has cell {last}, and a state has only {len(cells)} numbers."
            )
        others = self.symmetries or ()
        if isinstance(others, str):
            side = round(len(cells) ** 0.5)
            if side**2 != len(cells):
                raise QlearnError(f"A state of {len(cells)} numbers is not a square board.")
            board = np.reshape(cells, (side, side))
            others = [
                np.rot90(x, turns).ravel().tolist() for x in (board, board.T) for turns in range(4)
            ]
        if any(tuple(sorted(other)) != cells for other in others):
            raise QlearnError(f"Each symmetry must list the cells 0 to {len(cells) - 1} once.")
        return list(dict.fromkeys([cells, *map(tuple, others)]))

    def _firsts(self) -> list[int]:
        return list(itertools.accumulate((self.values ** len(x) for x in self.tuples), initial=0))

    def _numerals(self) -> tuple[Ints, int]:
        """A feature's number is the sum of codes[value] · baseⁿ over a tuple's cells.

        Where it can, this interleaves the cells' bits. Boards that differ little then have their
        weights close together, which spares a large table many trips to memory.
        """
        values, bits = np.arange(self.values), self.values.bit_length() - 1
        if self.values != 2**bits or len(set(map(len, self.tuples))) > 1:
            return values, self.values
        return np.sum(
            [(values >> bit & 1) << bit * len(self.tuples[0]) for bit in range(bits)], axis=0
        ), 2

    def size(self, space: Space) -> int:
        return self._firsts()[-1]

    def width(self, space: Space) -> int:
        return len(self.tuples) * len(self._boards(space))

    def block(self, space: Space) -> TupleBlock:
        boards, cells, width = self._boards(space), len(space.names), self.width(space)
        codes, base = self._numerals()
        place_values = np.zeros((cells + 1, -(-width // LANES) * LANES), np.int32)
        place_values[cells, :width] = np.repeat(self._firsts()[:-1], len(boards))
        for placement, (own, board) in enumerate(itertools.product(self.tuples, boards)):
            for digit, cell in enumerate(own):
                place_values[board[cell], placement] += base**digit
        groups = np.ascontiguousarray(place_values.reshape(cells + 1, -1, LANES).swapaxes(0, 1))
        return TupleBlock(
            groups,
            width,
            codes.astype(np.int32),
            np.ones(cells + 1, np.int32),
            np.zeros(LANES, np.int32),
        )

    def name(self, space: Space, feature: int) -> str:
        number = int(np.searchsorted(self._firsts(), feature, side="right")) - 1
        cells = self.tuples[number]
        (codes, base), rest = self._numerals(), feature - self._firsts()[number]
        # Interleaved codes are picked out by their bits, and plain ones as remainders.
        shifted = (rest // base**place for place in range(len(cells)))
        digits = [codes.tolist().index(x & codes[-1] if base == 2 else x % base) for x in shifted]
        return f"cells {' '.join(map(str, cells))} hold {' '.join(map(str, digits))}"

    def describe_refusal(self) -> str:
        return f"its cells must be whole numbers from 0 to {self.values - 1}"
