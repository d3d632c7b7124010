"""An agent's arrays, and the engine parts that are assembled over them.

Everything that learning changes is a named array in `arrays`. Assembling takes each array as it
is, lengthened if need be, so starting, growing and resuming are one operation.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from qlearn import checks
from qlearn.engine import counted_model, credit, dyna, guides, pathfinder, table
from qlearn.engine.arrays import Bools, Floats, Ints, Records
from qlearn.engine.episodes import POSITION, SPARE_ROWS, Life
from qlearn.engine.error_limits import OverflowLimit, RewardLimit
from qlearn.engine.exploration import EpsilonGreedy, Softmax
from qlearn.engine.outlook import NO_ACTION
from qlearn.engine.randomness import AGENT, Stream, stream
from qlearn.engine.rule import CLOCK, Rule
from qlearn.engine.step import Guide, Memory, Mind
from qlearn.engine.store import Store
from qlearn.errors import DivergenceError, QlearnError
from qlearn.learning import given_tables, schedules
from qlearn.learning.agents import Agent
from qlearn.learning.memory_parts import memory_part
from qlearn.policies.policy import Policy
from qlearn.policies.shared_values import SharedValues
from qlearn.problems.labels import Labels
from qlearn.problems.problem import Problem
from qlearn.problems.state_index import StateIndex

NEVER = 2**62
_FIRST_EPISODES = 1024


class Workspace:
    """For a table. Other stores override how the values are kept."""

    first_burst = 4096
    """So many updates surely take well under a second."""
    calls_back = False
    """Whether compiled code keeps calling Python, which holds other threads up."""

    def __init__(
        self,
        agent: Agent,
        gamma: float,
        index: StateIndex,
        actions: Labels,
        seed: int,
        *,
        scouting: bool = False,
        problem: Problem | None = None,
        arrays: dict[str, NDArray[Any]] | None = None,
    ) -> None:
        self.agent, self.gamma, self.index, self.actions = agent, gamma, index, actions
        self._scouting, self.takes_turns = scouting, bool(problem and problem.takes_turns)
        self._target_policy = None
        if (policy := agent.fixed_policy) is not None:
            self._target_policy = given_tables.target_probabilities(policy, index, actions, problem)
            given_tables.require_legal(self._target_policy, index, actions)
        self.arrays = self._first_arrays(seed) if arrays is None else arrays
        self._failure: BaseException | None = None
        self._own_target, self._own_exploration = self._own_rules(seed)
        self.life = self._assemble()
        self.clock, self.position = self.arrays["clock"][0], self.arrays["position"][0]

    def _own_rules(self, seed: int) -> tuple[Any, Any]:
        agent, actions = self.agent, len(self.actions)
        if agent.target is None and agent.explore is None:
            return None, None
        from qlearn.learning import own_rules

        target = (
            None if agent.target is None else own_rules.Target(agent, actions, self._fail, seed)
        )
        explorer = None
        if agent.explore is not None:
            explorer = own_rules.Exploration(agent, actions, self._fail, seed)
            self._adopt("explorer", explorer.randomness.words)
        self.calls_back |= any(
            rule is not None and rule.compiled is None for rule in (target, explorer)
        )
        return target, explorer

    @property
    def may_call_back(self) -> bool:
        """Whether compiled code could call Python, where a Ctrl-C would be lost."""
        return bool(self.calls_back or self._own_target or self._own_exploration)

    def _fail(self, error: BaseException) -> None:
        """An error in a call back cannot pass through compiled code, so that is made to pause."""
        self._failure = self._failure or error
        self.position["diverged"] = self.position["crowded"] = True

    def _adopt(self, name: str, array: NDArray[Any]) -> None:
        """Save and restore an array that something else owns."""
        if (saved := self.arrays.get(name)) is not None:
            array[:] = saved
        self.arrays[name] = array

    @property
    def steps(self) -> int:
        return int(self.clock["steps"])

    @property
    def episodes(self) -> int:
        return int(self.clock["episodes"])

    def array(
        self, name: str, length: int, dtype: DTypeLike = float, fill: float = 0
    ) -> NDArray[Any]:
        """The named array, made or lengthened to at least `length`."""
        held = self.arrays.get(name)
        if held is not None and (held.dtype != dtype or held.ndim != 1):
            raise QlearnError(f"The saved run is damaged: {name} is of the wrong type.")
        if held is None or len(held) < length:
            checks.fits_in_memory(f"The run's table of {name}", length * np.dtype(dtype).itemsize)
            self.arrays[name] = np.full(length, fill, dtype) if fill else np.zeros(length, dtype)
            if held is not None:
                self.arrays[name][: len(held)] = held
        return self.arrays[name]

    def by_pair(self, name: str, dtype: DTypeLike = float) -> NDArray[Any]:
        """A named array as a view of states so far × actions."""
        states, actions = len(self.index), len(self.actions)
        return self.array(name, states * actions, dtype)[: states * actions].reshape(
            states, actions
        )

    def by_state(self, name: str, dtype: DTypeLike = float, fill: float = 0) -> NDArray[Any]:
        return self.array(name, len(self.index), dtype, fill)[: len(self.index)]

    def held_values(self) -> Floats:
        """States × actions, not to be changed. A state not yet met may show illegal actions."""
        return self.by_pair("q")

    def values(self) -> Floats:
        return np.where(self.index.legal[: len(self.index)], self.held_values(), -np.inf)

    def action_values(self) -> Floats:
        """Of a problem with a model: states × actions, whatever the store."""
        return self.values()

    def shared_values(self, sharing: Any) -> SharedValues | None:
        """`sharing` is its `keeping`, or a frozen copy."""
        return None

    def index_limits(self) -> dict[str, int]:
        """For further arrays that compiled code trusts as indices: what they must lie below."""
        return {}

    @property
    def step_size(self) -> schedules.Setting:
        return self.agent.step_size

    @property
    def exploration(self) -> schedules.Setting:
        return self.agent.exploration

    @property
    def keeping(self) -> Any:
        """What its values are shared or approximated by; None for a plain table."""
        return None

    def largest_initial(self) -> float:
        initial = self.agent.initial
        values = initial.table.q if isinstance(initial, Policy) else np.asarray(initial)
        return float(np.abs(values).max(where=np.isfinite(values), initial=0.0))

    def largest_value(self) -> float:
        return float(np.abs(self.held_values()).max(where=self.visits() > 0, initial=0.0))

    def reward_limit(self) -> RewardLimit:
        memory = self.agent.memory
        horizon = 1 / (1 - self.gamma) if self.gamma < 1 else math.inf
        return RewardLimit(horizon, 1 + (memory.updates if memory else 0), self.largest_initial())

    def visits(self) -> Ints:
        states, actions = len(self.index), len(self.actions)
        if not self.agent.double:
            return self.by_pair("visits", np.int64).copy()
        visits: Ints = (
            self.arrays["visits"][: 2 * states * actions].reshape(states, 2, actions).sum(axis=1)
        )
        return visits

    def informed(self, visits: Ints) -> Bools:
        """The pairs that were tried, or given a value by a warm start."""
        return (visits > 0) | self.by_pair("given", bool) if "given" in self.arrays else visits > 0

    def needs_room(self) -> bool:
        life = self.life
        full = self.position["crowded"] or self.episodes >= len(life.returns)
        return bool(full or self.index.legal is not life.legal or not life.mind.memory.has_room())

    def make_room(self) -> bool:
        """Lengthen whatever is full. True if `life` is now a new one."""
        if self._failure is not None:
            raise self._failure
        if not self.needs_room():
            return False
        life = self.life
        if self.position["crowded"]:
            self.position["crowded"] = False
            self.index.reserve(2 * len(life.legal))
        if self.episodes >= len(life.returns):
            self.array("returns", 4 * len(life.returns))
        if not life.mind.memory.has_room():
            self.array("outcomes", 2 * len(self.arrays["outcomes"]), counted_model.OUTCOME)
        self.life = self._assemble()
        return True

    def novelty(self) -> list[table.Ranked]:
        """The scout's values, if there is a scout."""
        return [self._ranked("novelty", 0, 0.0)] if self._scouting else []

    def estimates(self) -> list[table.Ranked]:
        store = self.life.mind.rule.values
        if isinstance(store, table.DoubleTable):
            return [store.sides.estimate, store.mean]
        return [store.estimate] if isinstance(store, table.Table) else []

    def outcomes(self) -> Records:
        """Those of the counted model, brought up to date."""
        if isinstance(memory := self.life.mind.memory, dyna.Counter):
            dyna.catch_up(memory)
        return self.arrays["outcomes"][1 : self.arrays["model_size"]["outcomes"][0] + 1]

    def abandon_episode(self) -> None:
        """Drop the unfinished episode's figures, so that the next step starts a new one."""
        self.position["action"], self.position["length"], self.position["score"] = NO_ACTION, 0, 0.0
        self.life.mind.credit.cut()

    def divergence(self) -> BaseException:
        """Why a value is no longer finite, or what a user's function raised."""
        if self._failure is not None:
            return self._failure
        if self._target_policy is not None:
            given_tables.require_legal(self._target_policy, self.index, self.actions)
        if math.isnan(self.position["score"]) or np.isnan(self.arrays["returns"]).any():
            cause = "the problem gave a reward that is not a number"
        elif self.position["largest_reward"] > 1e290:
            cause = f"the problem gave a reward of size {self.position['largest_reward']:g}"
        elif isinstance(self.life.mind.error_limit, RewardLimit):
            return self.unbounded_growth(self.largest_value())
        else:
            cause = self.likely_cause()
        return DivergenceError(f"The values stopped being finite by step {self.steps:,}: {cause}.")

    def plausible_value(self) -> float:
        """The most that the rewards so far and the initial values could add up to."""
        return self.reward_limit().plausible(float(self.position["largest_reward"]), self.steps)

    def unbounded_growth(self, size: float) -> DivergenceError:
        return DivergenceError(
            f"The values grow without bound: they reached {size:.3g} by step {self.steps:,}, where "
            f"the rewards add up to at most {self.plausible_value():.3g}. The likely cause: "
            f"{self.likely_cause()}."
        )

    def likely_cause(self) -> str:
        """Of values that run away although the rewards are sound."""
        if self.agent.target is not None:
            return "the agent's own target may lie outside the values that it is given"
        if self.agent.trace > 0:
            kind = "accumulating traces" if self.agent.accumulate else "the traces"
            return f"{kind} overshoot at this step size; lower alpha or trace"
        return "the values outgrew float64; look at the initial values and the step size"

    def _first_arrays(self, seed: int) -> dict[str, NDArray[Any]]:
        position = np.zeros(1, POSITION)
        position["action"], position["max_steps"] = NO_ACTION, NEVER
        return {"rng": stream(seed, AGENT).word, "position": position} | self._starting_values()

    def _starting_values(self) -> dict[str, NDArray[Any]]:
        arrays: dict[str, NDArray[Any]] = {}
        initial = self.agent.initial
        if not isinstance(initial, float):
            if isinstance(initial, Policy) and self.index.grows:
                self.index.admit(initial.table.states)
            values, informed = given_tables.starting_values(initial, self.index, self.actions)
            arrays |= {"q": values.ravel(), "given": informed.ravel()}
            if self.agent.double:
                arrays["sides"] = values.repeat(2, axis=0).ravel()
        return arrays

    def _assemble(self) -> Life:
        agent, index = self.agent, self.index
        if index.grows:
            index.reserve(len(index) + 2 * SPARE_ROWS)
        states = len(index.legal)
        store, clock = self._store(states), self.array("clock", 1, CLOCK)
        chooser = EpsilonGreedy(0.0) if agent.temperature is None else Softmax(1.0)
        rule = Rule(
            store,
            self._own_target.part()
            if self._own_target
            else agent.engine_target(self._target_policy),
            -self.gamma if self.takes_turns else self.gamma,
            schedules.for_engine(self.step_size),
            schedules.for_engine(self.exploration),
            self._own_exploration.part(store, clock) if self._own_exploration else chooser,
            Stream(self.array("rng", 1, np.uint64)),
            clock,
            self.array("state_visits", states, np.int64),
        )
        memory = memory_part(agent.memory, self.array, states, len(self.actions))
        traces = self._credit(states)
        can_overshoot = isinstance(traces, credit.Traces) and agent.target is None
        error_limit = self.reward_limit() if can_overshoot else OverflowLimit()
        mind = Mind(rule, traces, memory, self._guide(states, memory), error_limit)
        returns = self.array("returns", _FIRST_EPISODES)
        return Life(
            mind,
            self.array("position", 1, POSITION),
            returns,
            self.array("lengths", len(returns), np.int64),
            self.array("beginnings", states, np.int64),
            self.array("met", states, bool),
            index.legal,
            states - SPARE_ROWS if index.grows else NEVER,
        )

    def _ranked(self, name: str, rows: int, fill: float) -> table.Ranked:
        cells = self.array(name, rows * len(self.actions), float, fill)
        return table.Ranked(
            cells, self.array(f"{name}_rankings", rows, table.RANKING), len(self.actions)
        )

    def _store(self, states: int) -> Store:
        fill = self.agent.initial if isinstance(self.agent.initial, float) else 0.0
        sides = 2 if self.agent.double else 1
        visits = self.array("visits", sides * states * len(self.actions), np.int64)
        q = self._ranked("q", states, fill)
        if sides == 1:
            return table.Table(q, visits)
        return table.DoubleTable(table.Table(self._ranked("sides", 2 * states, fill), visits), q)

    def _credit(self, states: int) -> credit.Credit:
        agent = self.agent
        if agent.trace == 0:
            return credit.OneStep(agent.learns_directly)
        entries = self.array("trace", states * len(self.actions), credit.TRACE)
        return credit.Traces(
            agent.trace, agent.accumulate, entries, self.array("live", 1, np.int64)
        )

    def _guide(self, states: int, memory: Memory) -> Guide:
        guide: guides.OwnPolicy | guides.Scout = guides.OwnPolicy()
        if self._scouting:
            novelty = self._ranked("novelty", states, guides.UNTRIED_NOVELTY)
            guide = guides.Scout(novelty, self.array("scouting", 1, guides.SCOUTING))
        if isinstance(memory, dyna.Dyna) and self.agent.finds_paths:
            marks = self.array("marks", states, pathfinder.MARK)
            searches, confirming = (
                self.array("searches", 1, np.int64),
                self.array("confirming", 1, bool),
            )
            return pathfinder.Pathfinder(memory.model, marks, searches, confirming, guide)
        return guide
