"""A user's compiled simulator as a world whose states are slots in a ring of feature rows."""

from typing import NamedTuple

from qlearn.engine.addresses import address_in, call_at
from qlearn.engine.arrays import Ints, wide
from qlearn.engine.compiler import part
from qlearn.engine.encoding import Encoder
from qlearn.engine.episodes import FAILED
from qlearn.engine.simulation import NO, RAISED, RESET, STEP, YES, Caller


@part
class FeatureWorld(NamedTuple):
    caller: Caller
    describer: int
    """The address of the user's part of the encoding, which takes a state, `places` and a slot."""
    places: Ints
    encoder: Encoder
    words: Ints
    """Two states: an even slot's, then an odd one's."""
    latest: Ints
    """The slot that was filled last."""
    slots: int

    def words_of(self, state: int) -> int:
        return address_in(self.words, (state & 1) * (len(self.words) >> 1))

    def reseed(self, seed: int) -> None:
        self.caller.reseed(seed)

    def reset(self) -> int:
        return self.move(RESET, 0)[0]

    def step(self, state: int, action: int) -> tuple[int, float, bool, bool]:
        next_state, terminated = self.move(STEP, action)
        return next_state, self.caller.reward[0], terminated, False

    def move(self, request: int, action: int) -> tuple[int, bool]:
        state = wide(self.latest[0])
        following = state + 1 if state + 1 < self.slots else 0
        result = self.caller.ask(request, action, self.words_of(state), self.words_of(following))
        if result != NO:
            return 0 if result == YES else FAILED, result == YES
        where = self.words_of(following), address_in(self.places, 0), following
        if call_at(self.describer, where) == RAISED or not self.encoder.finish(following):
            return FAILED, False
        self.latest[0] = following
        return following, False
