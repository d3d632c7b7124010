"""A problem whose model is known."""

import functools
import hashlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from qlearn.engine.arrays import Bools, Floats
from qlearn.errors import QlearnError
from qlearn.problems.labels import MISSING, Label, Labels, flattened
from qlearn.problems.problem import Problem, optional_function
from qlearn.problems.samplers import AliasTables, TableSampler
from qlearn.problems.steppers import ModelStepper, Stepper
from qlearn.problems.transitions import Transitions, allowed_error, validated

MAX_STATES, MAX_OUTCOMES = 1_000_000, 20_000_000


class MDP(Problem):
    """A Markov decision process. Make one with `from_arrays`, `from_function` or `ql.load`.

    `start`, `terminal` (by state), `legal` and `rewards` (states × actions, expected) are arrays
    to read, not to change.
    """

    states: Labels

    def __init__(
        self,
        states: Labels,
        actions: Labels,
        transitions: Transitions,
        *,
        gamma: float,
        terminal: Bools,
        legal: Bools,
        start: Floats | None = None,
        rewards: Floats | None = None,
        reward_noise: Floats | None = None,
        max_steps: int | None = None,
        name: str = "MDP",
    ) -> None:
        super().__init__(name, actions, gamma, max_steps)
        self.states, self.terminal, self.reward_noise = states, terminal, reward_noise
        self.legal = legal | terminal[:, None] if terminal.any() else legal
        if not self.legal.all():
            for state in np.flatnonzero(~self.legal.any(axis=1))[:1]:
                raise QlearnError(
                    f"State {states[state]!r} has no legal action and is not terminal."
                )
        used = self.choosable().ravel()
        self.transitions = validated(transitions, used, len(states), self.describe_pair)
        self.rewards = self._expected_rewards(rewards, used)
        self.start = self._checked_start(start)

    def choosable(self) -> Bools:
        """The legal pairs of states in which the episode is not over."""
        return self.legal & ~self.terminal[:, None] if self.terminal.any() else self.legal

    def is_random(self) -> bool:
        """Whether some action's reward or next state is."""
        rows, used = self.transitions, self.choosable().ravel()
        outcomes = rows.row_sums((rows.probabilities > 0).astype(float))
        noisy = self.reward_noise is not None and self.reward_noise.ravel()[used].any()
        return bool(noisy or (outcomes[used] > 1).any())

    def describe_pair(self, pair: int) -> str:
        state, action = divmod(pair, len(self.actions))
        return f"state {self.states[state]!r}, action {self.actions[action]!r}"

    def _expected_rewards(self, given: Floats | None, used: Bools) -> Floats:
        """−inf for illegal pairs and 0 in terminal states, as in a table of values."""
        rows = self.transitions
        if rows.rewards is not None:
            with np.errstate(invalid="ignore", over="ignore"):
                given = rows.row_sums(rows.probabilities * rows.rewards)
        assert given is not None
        rewards = given.reshape(self.legal.shape)
        for pair in np.flatnonzero(used & ~np.isfinite(rewards).ravel())[:1]:
            raise QlearnError(
                f"The reward of {self.describe_pair(int(pair))} is {rewards.flat[pair]}. Rewards "
                "must be finite; to rule an action out, mark it as illegal."
            )
        if not used.all():
            rewards = np.where(self.legal, rewards, -np.inf)
            rewards[self.terminal] = 0.0
        return rewards

    def _checked_start(self, start: Floats | None) -> Floats:
        if self.terminal.all():
            raise QlearnError("Every state is terminal, so there is nothing to decide.")
        if start is None:
            return np.where(self.terminal, 0.0, 1 / np.count_nonzero(~self.terminal))
        total = start.sum()
        if not (start.min() >= 0 and abs(total - 1) <= allowed_error(np.count_nonzero(start))):
            raise QlearnError(
                "The start's probabilities must be at least 0 and sum to 1; they sum to "
                f"{total:.6g}."
            )
        for state in np.flatnonzero(self.terminal & (start > 0))[:1]:
            raise QlearnError(
                f"An episode cannot start in the terminal state {self.states[state]!r}."
            )
        return start / float(total)

    def ends(self) -> Bools:
        """For each transition, whether it ends the episode."""
        following = self.transitions.next_states
        ends = self.terminal[following] if self.terminal.any() else np.zeros(len(following), bool)
        return ends if self.transitions.terminated is None else ends | self.transitions.terminated

    @functools.cached_property
    def _alias_tables(self) -> AliasTables:
        return AliasTables(self)

    def sampler(self, seed: int) -> TableSampler:
        return TableSampler(self, self._alias_tables, seed)

    def stepper(self, seed: int) -> Stepper:
        return ModelStepper(self.sampler(seed))

    @property
    def restricts(self) -> bool:
        return not self.legal.all()

    def as_given(self, state: Label) -> Label:
        place = self.states.find(state)
        if place == MISSING:  # a log spreads a nested state over its columns
            place = self._places_by_parts.get(flattened(state), MISSING)
        return state if place == MISSING else self.states[place]

    @functools.cached_property
    def _places_by_parts(self) -> dict[Label, int]:
        return {flattened(state): place for place, state in enumerate(self.states)}

    def legal_in(self, state: Label) -> Bools:
        row: Bools = self.legal[self.states.index(state)]
        return row

    def fingerprint(self) -> str:
        digest = hashlib.sha256(repr((self.gamma, self.max_steps)).encode())
        rows = self.transitions
        model = rows.starts, rows.next_states, rows.probabilities, rows.rewards, self.ends()
        for array in (*model, self.rewards, self.start, self.reward_noise):
            if array is not None:  # single precision, so that another machine's rounding agrees
                digest.update((array.astype("f4") if array.dtype == float else array).data)
        return digest.hexdigest()

    @staticmethod
    def from_arrays(
        P: Any,
        R: Any,
        *,
        gamma: float,
        start: Any = None,
        terminal: Iterable[Label] = (),
        legal: ArrayLike | None = None,
        max_steps: int | None = None,
        states: Sequence[Label] | None = None,
        actions: Sequence[Label] | None = None,
        reward_noise: ArrayLike | None = None,
        layout: Literal["state-first", "action-first"] | None = None,
    ) -> "MDP":
        """A model from arrays.

        `P` is dense (S, A, S) or (A, S, S), SciPy sparse (S·A, S), or a list of A matrices (S, S).
        `R` is (S, A) or shaped like `P`. With as many actions as states, `layout` says which comes
        first in `P` and in an `R` of its shape.

        `start` is a state or a probability vector; the default is uniform over non-terminal states.
        Entering a `terminal` state ends the episode. `legal` is (S, A). `reward_noise` is the
        standard deviation, (S, A), of normal noise on sampled rewards.

        A CSR `P` of over 50 million entries is shared rather than copied: do not change it or `R`.
        """
        from qlearn.problems.from_arrays import build

        return build(
            P, R, gamma, start, terminal, legal, max_steps, states, actions, reward_noise, layout
        )

    @staticmethod
    def from_function(
        start: Label | Mapping[Label, float],
        actions: Iterable[Label] | int | Callable[[Label], Iterable[Label]],
        outcomes: Callable[[Label, Label], Iterable[tuple[float, Label, float, bool]]],
        *,
        gamma: float,
        max_steps: int | None = None,
        after: Callable[[Label, Label], tuple[Label, float]] | None = None,
        max_states: int = MAX_STATES,
        max_outcomes: int = MAX_OUTCOMES,
    ) -> "MDP":
        """A model from plain Python, over the states that can be reached from `start`.

        `start` is a state or {state: probability}. `actions` is a sequence, or a function from a
        state to its legal actions. `outcomes(state, action)` yields (probability, next_state,
        reward, terminated). States are anything hashable. `after(state, action)` gives an action's
        immediate effect, as (afterstate, reward known by then).
        """
        from qlearn.problems.from_function import Search

        after = optional_function("after", after)
        model = Search(actions, outcomes, max_states, max_outcomes).build(start, gamma, max_steps)
        model.after = after
        return model
