"""The model that a grid map describes."""

import string

import numpy as np

from qlearn.engine.arrays import Bools, Ints
from qlearn.errors import QlearnError
from qlearn.problems.grid_maps import MAX_CELLS, GridMap, parse
from qlearn.problems.labels import Labels
from qlearn.problems.mdp import MDP
from qlearn.problems.problem import DEFAULT_GAMMA
from qlearn.problems.transitions import Transitions
from qlearn.views.grid import Layout

_MOVES = np.array([(-1, 0), (0, 1), (1, 0), (0, -1)])
_EXIT = len(_MOVES)


def grid_world(text: str, name: str) -> MDP:
    return _Builder(parse(text, name), name).build()


class _Builder:
    def __init__(self, grid: GridMap, name: str) -> None:
        self.grid, self.name = grid, name
        self.symbols = np.array([list(row) for row in grid.rows])
        self.wall, self.cliff, self.goal, self.exit, self.start = map(
            self.cells_of, ("wall", "cliff", "goal", "exit", "start")
        )
        if not self.start.any():
            raise QlearnError(f"{name} has no start: mark at least one cell with S.")
        if self.wall.any():
            self.wall |= self.walled_off()
        self.goal, self.exit = self.goal & ~self.wall, self.exit & ~self.wall
        self.is_state = ~(self.wall | self.cliff)
        self.numbers = np.cumsum(self.is_state).reshape(self.symbols.shape) - 1
        self.acting = self.is_state & ~self.goal & ~self.exit
        self.rewards = np.full(self.symbols.shape, grid.move)
        for symbol, cell in grid.legend.items():
            if cell.reward is not None:
                self.rewards[self.symbols == symbol] = cell.reward

    def walled_off(self) -> Bools:
        """Cells that walls part from every start. They are no states: nothing could end there."""
        from scipy import ndimage

        regions, _ = ndimage.label(~self.wall)
        return ~np.isin(regions, regions[self.start])

    def cells_of(self, kind: str) -> Bools:
        return np.isin(
            self.symbols, [s for s, cell in self.grid.legend.items() if cell.kind == kind]
        )

    def pushed(self, cells: Ints, moves: Ints) -> Ints:
        """Where each of (row, column) `cells` ends up; a wall or the border stops the move."""
        wanted = np.clip(cells + moves, 0, np.array(self.symbols.shape) - 1)
        return np.where(self.wall[tuple(wanted.T)][:, None], cells, wanted)

    def landing(self, origins: Ints, direction: int) -> Ints:
        """The move, then the wind of the column that it started in."""
        wind = np.array(self.grid.wind or [0] * self.symbols.shape[1])[origins[:, 1]]
        upright = _MOVES[direction, 1] == 0
        rise = wind - _MOVES[direction, 0]  # a move up or down adds to the wind before any border
        cells = origins if upright else self.pushed(origins, _MOVES[direction])
        for blown in range(np.abs(rise).max(initial=0)):
            vertical = np.where(np.abs(rise) > blown, -np.sign(rise), 0)
            cells = self.pushed(cells, np.outer(vertical, [1, 0]))
        return cells

    def entries(self, action_count: int) -> list[tuple[np.ndarray, ...]]:
        """Blocks of (pair, next state, probability, reward, terminated)."""
        blocks = []

        def add(*columns: object) -> None:
            blocks.append(np.broadcast_arrays(*map(np.asarray, columns)))

        origins, starts = np.argwhere(self.acting), self.numbers[self.start]
        pairs = self.numbers[self.acting] * action_count
        for direction in range(len(_MOVES)):
            cells = self.landing(origins, direction)
            where = tuple(cells.T)
            entered = (cells != origins).any(axis=1) & ~self.exit[where]
            reward, fell = np.where(entered, self.rewards[where], self.grid.move), self.cliff[where]
            slip = self.grid.slip
            if (returns := np.count_nonzero(fell) * len(starts)) > MAX_CELLS:
                raise QlearnError(
                    f"{self.name}: its cliffs lead back to its {len(starts):,} starts in "
                    f"{returns:,} ways. The limit is {MAX_CELLS:,}."
                )
            for turn, chance in ((0, 1 - slip), (1, slip / 2), (-1, slip / 2)):
                rows = pairs + (direction + turn) % len(_MOVES)
                add(rows[~fell], self.numbers[where][~fell], chance, reward[~fell], False)
                for start in starts if fell.any() else ():
                    add(rows[fell], start, chance / len(starts), reward[fell], False)
        exits = self.numbers[self.exit]
        add(exits * action_count + _EXIT, exits, 1.0, self.rewards[self.exit], True)
        return blocks

    def labels(self) -> Labels:
        height, cells = len(self.symbols), np.argwhere(self.is_state).tolist()
        if self.grid.names == "chess":
            return Labels(
                f"{string.ascii_uppercase[column]}{height - row}" for row, column in cells
            )
        if self.grid.names == "x-y":
            return Labels((column + 1, height - row) for row, column in cells)
        return Labels(map(tuple, cells))

    def build(self) -> MDP:
        grid, states = self.grid, self.labels()
        actions = Labels(grid.actions + ("exit",) * bool(self.exit.any()), "action")
        legal = (np.arange(len(actions)) == _EXIT) == self.exit[self.is_state][:, None]
        columns = map(np.concatenate, zip(*self.entries(len(actions)), strict=True))
        model = MDP(
            states,
            actions,
            Transitions.from_entries(legal.size, *columns),
            gamma=DEFAULT_GAMMA if grid.gamma is None else grid.gamma,
            terminal=self.goal[self.is_state],
            legal=legal,
            start=self.start[self.is_state] / np.count_nonzero(self.start),
            max_steps=grid.max_steps,
            name=self.name,
        )
        acting = np.where(self.acting, self.numbers, -1)
        cliffs = "".join(np.unique(self.symbols[self.cliff]))
        model.layout = Layout(grid.rows, acting, "↑→↓←", tuple(grid.wind), cliffs)
        model.state_columns = {"row-column": ("row", "column"), "x-y": ("x", "y")}.get(grid.names)
        return model
