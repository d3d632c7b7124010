"""Checking someone else's `P` table against what their `step()` really does."""

import collections
import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from qlearn.engine.arrays import Bools, Floats
from qlearn.problems.gym_interface import Env, advance, begin
from qlearn.problems.gym_spaces import action_labels
from qlearn.problems.state_index import MASK, legal_from_mask

_FEWEST_STEPS, _STEPS_PER_PAIR = 20_000, 100
_RESET_CHANCE = 0.002
_START = None


class Audit:
    """Passes if a walk takes every pair that the table can reach, and sees what the table says
    about as often as it says. The walk finds its way by the table itself."""

    def __init__(self, env: Env, start: Floats, legal: Bools, masks: bool) -> None:
        self._env, self._start, self._legal, self._masks = env, start, legal, masks
        self._actions, self._table = action_labels(env), env.get_wrapper_attr("P")
        self._seen: dict[Any, collections.Counter[Any]] = collections.defaultdict(
            collections.Counter
        )
        reachable = self._routes(np.flatnonzero(start).tolist(), until=())
        self._untried = {state: self._allowed(state) for state in reachable}

    def passes(self) -> bool:
        return self._walk() and not self._untried and all(map(self._is_as_stated, self._seen))

    def _allowed(self, state: int) -> list[int]:
        return [self._actions[column] for column in np.flatnonzero(self._legal[state])]

    def _routes(self, sources: list[int], until: Iterable[int]) -> dict[int, Any]:
        """The state and action that first lead to each state, up to the first that is in
        `until`."""
        routes, queue = dict.fromkeys(sources), list(sources)
        for state in queue:
            for action in self._allowed(state):
                for chance, following, _, terminated in self._table[state][action]:
                    if chance > 0 and not terminated and following not in routes:
                        routes[following] = state, action
                        queue.append(following)
                        if following in until:
                            return routes
        return routes

    def _way_to_untried(self, state: int) -> dict[int, int]:
        routes, way = self._routes([state], self._untried), {}
        goal = next(reversed(routes))
        if goal in self._untried:
            while (step := routes[goal]) is not None:
                goal, way[step[0]] = step
        return way

    def _walk(self) -> bool:
        env, rng, way = self._env, np.random.default_rng(0), dict[int, int]()
        state, info = begin(env, 0)
        for step in range(_FEWEST_STEPS + _STEPS_PER_PAIR * sum(map(len, self._untried.values()))):
            if step >= _FEWEST_STEPS and not self._untried:
                break
            if not self._mask_agrees(state, info):
                return False
            if state in self._untried:
                action, way = self._untried[state].pop(), {}
                if not self._untried[state]:
                    del self._untried[state]
            else:
                way = self._way_to_untried(state) if self._untried and state not in way else way
                allowed = self._allowed(state)
                action = way.get(state, allowed[int(rng.random() * len(allowed))])
            following, reward, terminated, truncated, info = advance(env, action)
            if truncated:
                return False  # a limit of its own, which the table does not show
            self._seen[state, action][following, reward, bool(terminated)] += 1
            state = following
            if terminated or (state not in way and rng.random() < _RESET_CHANCE):
                state, info = begin(env)
                self._seen[_START][state] += 1
        return True

    def _mask_agrees(self, state: int, info: dict[str, Any]) -> bool:
        if not 0 <= state < len(self._legal):
            return False
        mask = info.get(MASK, np.ones(len(self._actions)))
        return not self._masks or np.array_equal(
            legal_from_mask(mask, len(self._actions)), self._legal[state]
        )

    def _is_as_stated(self, pair: Any) -> bool:
        counts, chances = self._seen[pair], collections.defaultdict[Any, float](float)
        if pair is _START:
            chances.update(enumerate(self._start))
        else:
            for chance, *outcome in self._table[pair[0]][pair[1]]:
                chances[tuple(outcome)] += chance
        return all(_plausible(n, counts.total(), chances[seen]) for seen, n in counts.items())


def _plausible(count: int, trials: int, chance: float) -> bool:
    """False if Chernoff's bound puts so many hits at less than one in a billion."""
    share = count / trials
    if chance <= 0 or share <= chance or chance >= 1:
        return chance > 0
    surprise = count * math.log(share / chance)
    if count < trials:
        surprise += (trials - count) * math.log((1 - share) / (1 - chance))
    return surprise < math.log(1e9)
