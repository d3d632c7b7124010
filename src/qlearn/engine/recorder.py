"""Noting down every step of the episodes that are played."""

from typing import Any, NamedTuple

import numpy as np

from qlearn.engine.arrays import Records
from qlearn.engine.compiler import part
from qlearn.engine.outlook import NO_ACTION
from qlearn.engine.randomness import Stream

ROW = np.dtype(
    [
        *((name, "i8") for name in ("episode", "state", "action", "next_state")),
        ("reward", "f8"),
        ("terminated", "?"),
    ],
    align=True,
)
TALLY = np.dtype([("rows", "i8"), ("episodes", "i8"), ("guesses", "i8"), ("guessed_in", "i8")])


@part
class Recorder(NamedTuple):
    """Stands in for both the world and the actor. Where the actor knows nothing, it acts at random.

    The caller leaves room in `rows` for the steps that it asks for.
    """

    world: Any
    actor: Any
    rng: Stream
    rows: Records
    tally: Records

    def reseed(self, seed: int) -> None:
        self.world.reseed(seed)

    def reset(self) -> int:
        state: int = self.world.reset()
        self.tally[0]["episodes"] += 1
        return state

    def step(self, state: int, action: int) -> tuple[int, float, bool, bool]:
        next_state, reward, terminated, truncated = self.world.step(state, action)
        tally = self.tally[0]
        row = self.rows[tally["rows"]]
        row["episode"], row["state"], row["action"] = tally["episodes"] - 1, state, action
        row["reward"], row["next_state"], row["terminated"] = reward, next_state, terminated
        tally["rows"] += 1
        return next_state, reward, terminated, truncated

    def preferred(self, state: int) -> int:
        action: int = self.actor.preferred(state)
        if action != NO_ACTION:
            return action
        tally = self.tally[0]
        tally["guesses"], tally["guessed_in"] = tally["guesses"] + 1, state
        return self.any_legal(state, self.rng.uniform())

    def any_legal(self, state: int, position: float) -> int:
        return int(self.actor.any_legal(state, position))
