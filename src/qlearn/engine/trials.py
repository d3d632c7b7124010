"""Whole runs on a table problem, one after another, without Python."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from qlearn.engine.arrays import Ints
from qlearn.engine.compiler import inline, kernel, part
from qlearn.engine.episodes import Life, live
from qlearn.engine.ledger import BUDGET, DIVERGED, ENDLESS, UNFINISHED, Ledger
from qlearn.engine.placement import held, put_back
from qlearn.engine.sampling import TableWorld

Words = NDArray[np.uint64]


@part
class Trial(NamedTuple):
    """A life whose episodes go to a ledger. Its own `returns` and `lengths` are collapsed."""

    life: Life
    world: TableWorld
    ledger: Ledger
    last_step: int
    longest_episode: int

    def begin(self, state: int) -> int:
        return self.life.begin(state)

    def react(self, next_state: int, reward: float, terminated: bool, truncated: bool) -> int:
        life = self.life
        action = life.react(next_state, reward, terminated, truncated)
        if life.position[0]["length"] == 0:
            clock = life.mind.rule.clock[0]
            self.ledger.enter_episode(
                clock["steps"], clock["episodes"], life.returns[0], life.lengths[0]
            )
        return action

    def reason_to_stop(self) -> int:
        now, clock = self.life.position[0], self.life.mind.rule.clock[0]
        if now["diverged"]:
            return DIVERGED
        if clock["steps"] >= self.last_step or clock["episodes"] >= now["last_episode"]:
            return BUDGET
        return ENDLESS if now["length"] >= self.longest_episode else UNFINISHED


@inline
def advance(in_slot: Trial, row: int, first_words: Words, steps: int) -> int:
    """Take the slot's run up to `steps` further, and close its account if it is then over.
    Returns the steps taken."""
    trial = held(in_slot)
    rule, now = trial.life.mind.rule, trial.life.position[0]
    clock = rule.clock[0]
    before = int(clock["steps"])
    if before == 0:
        rule.rng.word[0], trial.world.rng.word[0] = first_words[row, 0], first_words[row, 1]
        trial.ledger.account[0]["row"] = row
    steps = min(steps, trial.last_step - before, trial.longest_episode - now["length"])
    live(trial, trial.world, now["state"], now["action"], steps)
    stopped = trial.reason_to_stop()
    if stopped != UNFINISHED:
        trial.ledger.close_account(clock["steps"], clock["episodes"], now["score"], stopped)
    put_back(trial, in_slot)
    return int(clock["steps"]) - before


@kernel
def run_in_turn(
    trial: Trial, slot: Ints, fresh: Ints, first_words: Words, row: int, steps: int
) -> int:
    """Go on from the run in `row`, for `steps` in all. Returns the row that it got to."""
    while steps > 0 and row < len(first_words):
        steps -= advance(trial, row, first_words, steps)
        if trial.ledger.summaries[row]["stopped"] != UNFINISHED:
            row += 1
            steps -= len(slot) >> 5  # what the copy costs
            for word in range(len(slot)):
                slot[word] = fresh[word]
    return row
