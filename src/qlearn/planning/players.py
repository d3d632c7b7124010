"""A policy set in a problem, ready to play episodes: in compiled code where both allow."""

from typing import Any, Self

import numpy as np

from qlearn.engine import rollouts
from qlearn.engine.actors import LinearActor, RemoteActor
from qlearn.engine.arrays import Bools, Floats, Ints, Records
from qlearn.engine.outlook import NO_ACTION
from qlearn.engine.randomness import AGENT, stream
from qlearn.engine.table import blank_rows
from qlearn.features.basis import Basis
from qlearn.features.sampling import RingSampler, encoded_sampler
from qlearn.planning import deciders
from qlearn.planning.deciders import Decider
from qlearn.policies.policy import Policy
from qlearn.policies.weighted import WeightedValues
from qlearn.problems.given_policies import drawn
from qlearn.problems.labels import flattened
from qlearn.problems.problem import Problem
from qlearn.problems.samplers import Sampler, UnlistedSampler
from qlearn.usercode.restarts import RestartInPython

CHUNK = 2**12


def blank_episodes(count: int) -> Records:
    records = np.zeros(count, rollouts.EPISODE)
    records["state"], records["weight"] = rollouts.NOT_BEGUN, 1.0
    records["least_reward"], records["greatest_reward"] = np.inf, -np.inf
    return records


def _legal_at(legal: Bools, position: float) -> int:
    options = legal.nonzero()[0]
    return int(options[int(position * len(options))])


class Player:
    sampler: Sampler
    drew = False
    """Whether the policy may have left an action to chance."""

    @property
    def compiled(self) -> bool:
        return self.sampler.compiled and self.compiled_actor() is not None

    @property
    def crowded(self) -> bool:
        """Whether it has numbered so many states that it should soon stop."""
        return False

    def compiled_actor(self) -> Any:
        """None if only Python can ask the policy."""
        raise NotImplementedError

    def python_actor(self) -> Any:
        raise NotImplementedError

    def cast(self, world: Any, actor: Any) -> tuple[Any, Any]:
        """Who plays the two roles."""
        return world, actor

    def play(self, course: rollouts.Course, records: Records, index: int, steps: int) -> int:
        """Go on from episode `index` for up to CHUNK steps. Returns the episode reached."""
        sampler = self.sampler
        if sampler.compiled and (actor := self.compiled_actor()) is not None:
            index, left, intact = rollouts.roll_out_compiled(
                *self.cast(sampler.world, actor), course, records, index, steps
            )
            sampler.note_compiled(steps - left, intact)
            return index
        with np.errstate(over="ignore"):  # the engine's generator wraps around
            world, actor = self.cast(sampler.in_python(), self.python_actor())
            return rollouts.roll_out(world, actor, course, records, index, steps)[0]


class _AskingPlayer(Player):
    def __init__(self, problem: Problem, decider: Decider | None, seed: int) -> None:
        self._problem, self._decider = problem, decider
        self._rng = np.random.default_rng([seed, AGENT])

    def python_actor(self) -> Self:
        return self

    def _ask(self, state: int, legal: Bools) -> int:
        if self._decider is None:
            return NO_ACTION
        label = self.sampler.as_given(state)
        choice = deciders.choice_of(self._decider, self._problem.actions, label, legal)
        if isinstance(choice, int):
            return choice
        self.drew = True
        return drawn(choice, self._rng)


class LabelPlayer(_AskingPlayer):
    """Numbers the states that it meets. With no decider it knows no action in any of them."""

    def __init__(self, problem: Problem, decider: Decider | None, seed: int) -> None:
        super().__init__(problem, decider, seed)
        self.sampler = problem.sampler(0)
        # A function may be random.
        self._repeats = isinstance(decider, Policy) and not decider.stochastic
        self._choices = self._table_choices()
        self._known: dict[int, int] = {}
        self._admitted = self._looked_up = len(self.sampler.index)

    @property
    def crowded(self) -> bool:
        index = self.sampler.index
        return index.grows and len(index) > (self._admitted + index.max_states) // 2

    def play(self, course: rollouts.Course, records: Records, index: int, steps: int) -> int:
        index = super().play(course, records, index, steps)
        if isinstance(self._decider, Policy) and self._choices is not None:
            self._require_new_states_unknown(self._decider)
        return index

    def _require_new_states_unknown(self, policy: Policy) -> None:
        """The compiled loop matches states exactly, where `act` passes over rounding."""
        index = self.sampler.index
        new, self._looked_up = range(self._looked_up, len(index)), len(index)
        has_floats = bool(new) and float in map(type, flattened(index.label(new[0])))
        if has_floats and any(policy.table.knows(index.label(row)) for row in new):
            raise RestartInPython

    def compiled_actor(self) -> rollouts.TableActor | None:
        if self._choices is None:
            return None
        if (index := self.sampler.index).grows:
            index.reserve(len(index) + 2 * CHUNK + 2)
        return rollouts.TableActor(self._choices, index.legal)

    def preferred(self, state: int) -> int:
        if (action := self._known.get(state)) is None:
            action = self._ask(state, self.sampler.index.legal[state])
            if self._repeats:
                self._known[state] = action
        return action

    def any_legal(self, state: int, position: float) -> int:
        return _legal_at(self.sampler.index.legal[state], position)

    def _table_choices(self) -> Ints | None:
        """The policy as an array by the sampler's rows, where the compiled loop can use one."""
        policy, sampler, index = self._decider, self.sampler, self.sampler.index
        if policy is None:
            return np.zeros(0, np.int32)
        if not (isinstance(policy, Policy) and self._repeats and sampler.compiled):
            return None
        if isinstance(policy.backing, WeightedValues) and not policy.backing.has_table:
            return None
        if (table := policy.table).coding is not None or table.shared is not None:
            return None
        if index.grows:
            index.admit(table.states)
        states = index.labels()
        choices = deciders.table_choices(policy, self._problem.actions, states, table.choices)
        known = np.flatnonzero(choices != NO_ACTION)
        return choices if sampler.compiled and index.legal[known, choices[known]].all() else None


class FunctionPlayer(_AskingPlayer):
    """For a function on a problem whose states may never recur, so that none is kept."""

    def __init__(self, problem: Problem, decider: Decider, seed: int) -> None:
        super().__init__(problem, decider, seed)
        self.sampler = self._sampler = UnlistedSampler(problem)

    def compiled_actor(self) -> None:
        return None

    def preferred(self, state: int) -> int:
        return self._ask(state, self._sampler.legal())

    def any_legal(self, state: int, position: float) -> int:
        return _legal_at(self._sampler.legal(), position)


class WeightsPlayer(Player):
    def __init__(
        self, basis: Basis, weights: Floats, stochastic: bool, seed: int, slots: int = 2
    ) -> None:
        self.sampler, rows = encoded_sampler(basis, 0, slots)
        if isinstance(self.sampler, RingSampler):
            self.sampler.sheet.fetch_ahead(weights)
        self.actor = LinearActor(
            rows, weights, stochastic, blank_rows(1, rows.actions), stream(seed, AGENT)
        )
        self._remote: RemoteActor | None = None
        self.basis, self.drew = basis, stochastic

    def take_up(self, weights: Floats, seed: int) -> None:
        """Overwrite the weights that it was made with, and restart its draws."""
        self.actor.weights[:] = weights
        self.actor.rng.word[0] = ~seed % 2**64  # the world's stream may start from the seed itself

    def compiled_actor(self) -> LinearActor:
        return self.actor

    def python_actor(self) -> RemoteActor:
        self._remote = self._remote or RemoteActor(self.actor)
        return self._remote


def player_for(problem: Problem, decider: Decider, seed: int) -> Player:
    if not isinstance(decider, Policy):
        listed = problem.states is not None
        return (LabelPlayer if listed else FunctionPlayer)(problem, decider, seed)
    if isinstance(backing := decider.backing, WeightedValues):
        return WeightsPlayer(backing.basis, backing.weights, backing.stochastic, seed)
    return LabelPlayer(problem, decider, seed)
