"""Several players who move at once, each on the one learning step.

A state is the latest joint moves, read as the digits of one number.
"""

from typing import Any, NamedTuple

import numpy as np

from qlearn.engine.arrays import Floats, Ints, Records, at, wide
from qlearn.engine.compiler import kernel, part
from qlearn.engine.outlook import NO_ACTION
from qlearn.engine.randomness import Stream
from qlearn.engine.rule import Transition
from qlearn.engine.step import Mind

STOOD, CHANGED, NEEDS_PYTHON = 0, 1, 2
"""Flags from a period of learning."""

MATCH = np.dtype([("state", "i8"), ("steps", "i8"), ("unchanged", "i8")])


@part
class Learning(NamedTuple):
    mind: Mind
    position: Records
    """Its action is the one that Sarsa is bound to take next, or NO_ACTION."""
    greedy: Ints
    """By state, as it was last seen."""
    spreads: bool
    """Whether to look at all states, as replay, traces and features move more than the latest."""

    def pick_move(self, state: int) -> int:
        promised = (
            wide(self.position[0]["action"]) if self.mind.rule.target.needs_action() else NO_ACTION
        )
        return self.mind.act(state) if promised == NO_ACTION else promised

    def take_in(self, step: Transition) -> int:
        old, target, _, promised = self.mind.learn(step, NO_ACTION)
        now = self.position[0]
        if self.mind.rule.target.needs_action():
            now["action"] = promised
        if self.mind.has_diverged(target - old, now["largest_reward"]):
            now["diverged"] = True
        flags = self.note_greedy(step.state)
        for state in range(len(self.greedy) * self.spreads):
            flags |= self.note_greedy(state)
        return flags | NEEDS_PYTHON * (now["diverged"] or not self.mind.memory.has_room())

    def note_greedy(self, state: int) -> int:
        best = self.mind.rule.values.look(state).first_best
        if best == self.greedy[at(state)]:
            return STOOD
        self.greedy[at(state)] = best
        return CHANGED


@part
class Fixed(NamedTuple):
    cumulative: Floats
    """States × actions: the chance of this action or an earlier one."""
    rng: Stream

    def pick_move(self, state: int) -> int:
        draw, action = self.rng.uniform(), 0
        for earlier in range(self.cumulative.shape[1] - 1):
            action += draw >= self.cumulative[at(state), earlier]
        return action

    def take_in(self, step: Transition) -> int:
        return STOOD


@part
class Seat(NamedTuple):
    """A player, and the seats after it."""

    player: Learning | Fixed
    stride: int
    """What its action is worth as a digit of the joint move."""
    payoffs: Floats
    """By joint move."""
    later: "Seat | NoSeat"

    def play_period(self, state: int, joint: int, shifted: int) -> tuple[int, int]:
        """Move, let the later seats move, and learn. `joint` holds the earlier seats' moves, and
        the next state is `shifted` plus all of them. Returns the joint move, and the flags."""
        action = self.player.pick_move(state)
        joint, flags = self.later.play_period(state, joint + action * self.stride, shifted)
        step = Transition(state, action, self.payoffs[at(joint)], max(shifted + joint, 0), False)
        return joint, flags | self.player.take_in(step)


@part
class NoSeat(NamedTuple):
    unused: bool = False

    def play_period(self, state: int, joint: int, shifted: int) -> tuple[int, int]:
        return joint, STOOD


@kernel
def play_periods(
    seats: Any, match: Records, counts: Ints, states: int, steps: int, stable: int
) -> None:
    """Up to `steps` periods, or until no greedy policy has changed for `stable` of them.
    `counts` tallies the joint moves."""
    now, joints = match[0], len(counts)
    state, unchanged, taken = wide(now["state"]), wide(now["unchanged"]), 0
    while taken < steps and unchanged < stable:
        # With no memory there is one state, which `max` brings every move back to.
        shifted = 0 if states == joints else -joints if states == 1 else state * joints % states
        joint, flags = seats.play_period(state, 0, shifted)
        counts[at(joint)] += 1
        state, taken = max(shifted + joint, 0), taken + 1
        unchanged = 0 if flags & CHANGED else unchanged + 1
        if flags & NEEDS_PYTHON:
            break
    now["state"], now["unchanged"] = state, unchanged
    now["steps"] += taken
