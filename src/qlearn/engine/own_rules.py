"""A user's own target and exploration. Their functions are called by address."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from qlearn.engine.addresses import address_in, call_at
from qlearn.engine.arrays import Floats, Ints, Records, at
from qlearn.engine.compiler import part
from qlearn.engine.outlook import ILLEGAL, Outlook
from qlearn.engine.randomness import Stream
from qlearn.engine.simulation import GENERATOR_WORDS, RAISED
from qlearn.engine.store import Store
from qlearn.engine.targets import Ahead, Maximum


class Function(NamedTuple):
    """Both take (count, scratch, parameters, step, generator), and answer in `scratch[0]`."""

    compiled: int
    """0 if there is none."""
    in_python: int
    """Repeats a call that the compiled function could not answer exactly."""
    scratch: Floats
    """The answer, and then the function's arrays, each with an entry for every legal action."""
    parameters: Ints


@part
class OwnTarget(NamedTuple):
    function: Function
    reads_probabilities: bool

    def needs_action(self) -> bool:
        return False

    def worth(self, ahead: Ahead) -> float:
        picker, scratch, count = ahead.picker, self.function.scratch, ahead.picker.legal_count
        place = 1
        for action in range(picker.actions):
            if picker.of(action) > ILLEGAL:
                scratch[at(place)], scratch[at(place + count)] = (
                    picker.of(action),
                    ahead.valuer.of(action),
                )
                if self.reads_probabilities:
                    scratch[at(place + 2 * count)] = ahead.behaviour.probability(picker, action)
                place += 1
        own = self.function
        arguments = count, address_in(scratch, 0), address_in(own.parameters, 0), 0, 0
        if own.compiled == 0 or call_at(own.compiled, arguments) == RAISED:
            call_at(own.in_python, arguments)
        return float(scratch[0])

    def follow(self, ahead: Ahead) -> float:
        """Cutting a trace leaves any target's fixed point where it is."""
        return Maximum(False).follow(ahead)


@part
class OwnChooser(NamedTuple):
    function: Function
    values: Store
    clock: Records
    generator: int
    generator_words: NDArray[np.uint64]
    words_before: NDArray[np.uint64]
    state: int

    def in_state(self, state: int, level: float) -> "OwnChooser":
        return OwnChooser(
            self.function,
            self.values,
            self.clock,
            self.generator,
            self.generator_words,
            self.words_before,
            state,
        )

    def choose(self, values: Outlook, rng: Stream) -> int:
        own, scratch, count = self.function, self.function.scratch, values.legal_count
        visits, place = scratch.view(np.int64), 1
        for action in range(values.actions):
            if values.of(action) > ILLEGAL:
                scratch[at(place)], visits[at(place + count)] = values.of(action), 0
                for side in range(self.values.side_count()):
                    visits[at(place + count)] += self.values.visit_count(self.state, action, side)
                place += 1
        for word in range(GENERATOR_WORDS):
            self.words_before[word] = self.generator_words[word]
        where = address_in(scratch, 0), address_in(own.parameters, 0)
        arguments = (count, *where, self.clock[0]["steps"], self.generator)
        if own.compiled == 0 or call_at(own.compiled, arguments) == RAISED:
            for word in range(GENERATOR_WORDS):
                self.generator_words[word] = self.words_before[word]
            call_at(own.in_python, arguments)
        return values.nth_legal(int(scratch[0]))

    def probability(self, values: Outlook, action: int) -> float:
        """Unknown. Agents that would need it are refused."""
        return np.nan
