"""What the learning step asks of the place where values are kept."""

from typing import Protocol

from qlearn.engine.arrays import Bools, Ints
from qlearn.engine.compiler import kernel
from qlearn.engine.outlook import Outlook
from qlearn.engine.randomness import Stream


class Store(Protocol):
    """`side` says which estimate is learning: always 0, unless there are two."""

    def side_count(self) -> int: ...

    def pick_side(self, rng: Stream) -> int: ...

    def look(self, state: int) -> Outlook:
        """The values to act by."""

    def picker(self, state: int, side: int) -> Outlook:
        """The values by which a target picks an action."""

    def valuer(self, state: int, side: int) -> Outlook:
        """The values from which a target reads that action's worth."""

    def value(self, state: int, action: int, side: int) -> float: ...

    def nudge(self, state: int, action: int, side: int, change: float) -> None: ...

    def restrict(self, state: int, legal: Bools) -> None:
        """Called when a state is first met."""

    def visit(self, state: int, action: int, side: int) -> None: ...

    def visit_count(self, state: int, action: int, side: int) -> int: ...

    def familiarity(self, state: int, state_visits: Ints) -> int:
        """How often the agent has acted in this state, or in states that look the same to it."""


@kernel
def restrict_all(values: Store, legal: Bools) -> None:
    for state in range(len(legal)):
        values.restrict(state, legal[state])
