"""A grid's policy as arrows."""

from dataclasses import dataclass

from qlearn.engine.arrays import Ints

MAX_COLUMNS, MAX_ROWS = 46, 40


@dataclass(frozen=True, eq=False)
class Layout:
    symbols: list[str]
    """The map, a string for each row from the top."""
    acting_states: Ints
    """The state in each cell where the agent chooses a direction, and −1 elsewhere."""
    arrows: str
    """One for each action."""
    wind: tuple[int, ...] = ()
    """How many cells each column pushes upward."""
    cliffs: str = "C"
    """The symbols of cells that send the agent back to the start."""

    def draw(self, choices: Ints) -> str | None:
        """`?` marks a cell that the policy does not know. None if too large for a terminal."""
        rows, columns = self.acting_states.shape
        if rows > MAX_ROWS or columns > MAX_COLUMNS:
            return None
        marks = self.arrows + "?"
        return "\n".join(
            " ".join(
                symbol if state < 0 else marks[choices[state]]
                for symbol, state in zip(symbols, states, strict=True)
            )
            for symbols, states in zip(self.symbols, self.acting_states, strict=True)
        )
