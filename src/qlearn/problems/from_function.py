"""Listing a model by searching out from its start."""

import array
import graphlib
import heapq
import itertools
import reprlib
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from qlearn import checks
from qlearn.engine.arrays import any_in_row
from qlearn.engine.table import MAX_ACTIONS
from qlearn.errors import QlearnError
from qlearn.problems.labels import Label, Labels
from qlearn.problems.mdp import MDP
from qlearn.problems.transitions import Transitions

_OUTCOME = "(probability, next_state, reward, terminated)"


class Search:
    def __init__(
        self,
        actions: Any,
        outcomes: Callable[[Label, Label], Any],
        max_states: int,
        max_outcomes: int,
    ) -> None:
        if not callable(outcomes):
            raise QlearnError(f"outcomes must be a function that yields {_OUTCOME}.")
        if not callable(actions):
            actions = Labels.of(actions, "action")
            checks.whole("The number of actions", len(actions), 1, MAX_ACTIONS)
        self._actions = actions if callable(actions) else tuple(actions)
        self._outcomes = outcomes
        self._max_states = checks.whole("max_states", max_states)
        self._max_outcomes = checks.whole("max_outcomes", max_outcomes)
        self._places: dict[Label, int] = {}
        self._states: list[Label] = []
        self._queued = bytearray()
        self._queue: list[int] = []
        self._action_lists: dict[tuple[Label, ...], None] = {}
        self._pair_states, self._pair_ends = array.array("q"), array.array("q")
        self._pair_actions: list[Label] = []
        self._next_states, self._terminated = array.array("i"), bytearray()
        self._probabilities, self._rewards = array.array("d"), array.array("d")

    def build(
        self, start: Any, gamma: float, max_steps: int | None, actions: Labels | None = None
    ) -> MDP:
        """`actions` default to those that are legal somewhere."""
        checks.number("gamma", gamma, 0, 1)
        chances = start.items() if isinstance(start, Mapping) else [(start, 1.0)]
        starts = {self._place(s): checks.number("A start's probability", p, 0) for s, p in chances}
        for place in starts:
            self._queued[place] = True
            self._queue.append(place)
        for place in self._queue:  # grows as states are found
            self._expand(place)

        states = Labels(self._states)
        actions = actions or Labels(_merged(self._action_lists), "action")
        checks.fits_in_memory("The model's table", 32 * len(states) * len(actions))
        columns = np.fromiter(map(actions.index, self._pair_actions), np.int64)
        pairs = np.asarray(self._pair_states) * len(actions) + columns
        legal = np.zeros((len(states), len(actions)), bool)
        legal.flat[pairs] = True
        terminal = ~any_in_row(legal)
        transitions = Transitions.from_entries(
            legal.size,
            np.repeat(pairs, np.diff(self._pair_ends, prepend=0)),
            self._next_states,
            self._probabilities,
            self._rewards,
            np.frombuffer(self._terminated, bool),
        )
        start = np.zeros(len(states))
        start[list(starts)] = list(starts.values())
        return MDP(
            states,
            actions,
            transitions,
            gamma=gamma,
            terminal=terminal,
            legal=legal,
            start=start,
            max_steps=max_steps,
        )

    def _place(self, state: Label) -> int:
        try:
            place = self._places.setdefault(state, len(self._states))
        except TypeError:
            raise QlearnError(
                f"A state must be hashable, and {reprlib.repr(state)} is not: use a tuple."
            ) from None
        if place == len(self._states):
            if place >= self._max_states:
                raise self._too_large(f"{self._max_states:,} states", "max_states")
            self._states.append(state)
            self._queued.append(False)
        return place

    def _too_large(self, amount: str, setting: str) -> QlearnError:
        examples = ", ".join(map(reprlib.repr, self._states[-3:]))
        return QlearnError(
            f"The model has more than {amount}, and was still reaching new states such as "
            f"{examples}. If part of the state grows without end, cap it; if it is a float, round "
            f"it. If the model really is this large, raise {setting}."
        )

    def _legal_actions(self, state: Label) -> tuple[Label, ...]:
        if not callable(self._actions):
            listed: tuple[Label, ...] = self._actions
        else:
            given = self._actions(state)
            if isinstance(given, set | frozenset):
                given = sorted(
                    given, key=lambda x: (0, x) if isinstance(x, int | float) else (1, repr(x))
                )
            if not isinstance(given, Iterable) or isinstance(given, str):
                raise QlearnError(f"actions({state!r}) must give a list of actions, not {given!r}.")
            listed = tuple(given.tolist() if isinstance(given, np.ndarray) else given)
            if not listed:
                raise QlearnError(
                    f"State {state!r} has no legal action. If the episode is over there, yield "
                    "terminated=True on the way in."
                )
        try:
            known = listed in self._action_lists
        except TypeError:
            known = False
        if not known:
            self._action_lists[tuple(Labels.of(listed, "action"))] = None
        return listed

    def _expand(self, place: int) -> None:
        state, places, queued = self._states[place], self._places, self._queued
        for action in self._legal_actions(state):
            outcomes = self._outcomes(state, action)
            if not isinstance(outcomes, Iterable):
                raise QlearnError(f"outcomes({state!r}, {action!r}) must yield {_OUTCOME}.")
            allowance = self._max_outcomes - len(self._rewards)
            for count, outcome in enumerate(outcomes):
                if count >= allowance:
                    raise self._too_large(f"{self._max_outcomes:,} outcomes", "max_outcomes")
                try:
                    probability, next_state, reward, terminated = outcome
                    if probability == 0:
                        continue
                    self._probabilities.append(probability)
                    self._rewards.append(reward)
                    self._terminated.append(_FLAGS[terminated])
                except (TypeError, ValueError, KeyError, OverflowError):
                    raise QlearnError(
                        f"outcomes({state!r}, {action!r}) gave {reprlib.repr(outcome)}. Each "
                        f"outcome must be {_OUTCOME}."
                    ) from None
                try:
                    following = places[next_state]
                except (KeyError, TypeError):
                    following = self._place(next_state)
                self._next_states.append(following)
                if not terminated and not queued[following]:
                    queued[following] = True
                    self._queue.append(following)
            self._pair_states.append(place)
            self._pair_actions.append(action)
            self._pair_ends.append(len(self._rewards))


_FLAGS = {False: 0, True: 1}


def _merged(lists: Iterable[tuple[Label, ...]]) -> list[Label]:
    """All the actions, in an order that agrees with each state's own if there is one."""
    seen = list(dict.fromkeys(itertools.chain.from_iterable(lists)))
    ranks = {action: rank for rank, action in enumerate(seen)}
    sorter = graphlib.TopologicalSorter[int](dict.fromkeys(ranks.values(), ()))
    for earlier, later in {pair for listed in lists for pair in itertools.pairwise(listed)}:
        sorter.add(ranks[later], ranks[earlier])
    try:
        sorter.prepare()
    except graphlib.CycleError:
        return seen
    ready: list[int] = []
    order = []
    while sorter.is_active():
        for rank in sorter.get_ready():
            heapq.heappush(ready, rank)
        order.append(heapq.heappop(ready))
        sorter.done(order[-1])
    return [seen[rank] for rank in order]
