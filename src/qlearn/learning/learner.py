"""`Learner`: the learning step, for those who own the loop."""

import math
import reprlib
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from qlearn import checks
from qlearn.engine.arrays import Bools, Floats, Ints
from qlearn.engine.outlook import NO_ACTION
from qlearn.engine.remote import Remote
from qlearn.engine.table import MAX_ACTIONS
from qlearn.errors import QlearnError
from qlearn.features.basis import Basis
from qlearn.features.defaults import space_from_bounds
from qlearn.features.own import OneHot
from qlearn.features.sharing import Sharing
from qlearn.learning.agents import Agent, require_agent
from qlearn.learning.assembly import Keeping, keeping_for, milestones_for, ring_slots, workspace_for
from qlearn.learning.feature_workspace import FeatureWorkspace
from qlearn.learning.learned import finished_policy
from qlearn.learning.methods import QLearning
from qlearn.learning.ring import Ring
from qlearn.policies.policy import Policy
from qlearn.policies.weighted import WeightedValues
from qlearn.problems.labels import Label, Labels, is_reset_result, plain
from qlearn.problems.mdp import MDP
from qlearn.problems.problem import DEFAULT_GAMMA, Problem
from qlearn.problems.state_index import MASK, StateIndex, legal_from_mask
from qlearn.views import text

_NOWHERE = -1


class Update(NamedTuple):
    old: float
    target: float
    new: float


class Learner:
    """Call `act` for an action, and `observe` with what came of it.

    Give it a problem, or just the actions (a count or a list) and `gamma`; then any hashable
    state, array or dict will do. `mask` and `next_mask` are Gymnasium's action masks: a flag for
    each action. They default to a dict state's own "action_mask".
    """

    def __init__(
        self,
        problem: Problem | int | Iterable[Label],
        agent: Agent | None = None,
        seed: int = 0,
        *,
        gamma: float | None = None,
    ) -> None:
        self.agent = QLearning() if agent is None else require_agent(agent)
        self.problem = problem.replace(gamma=gamma) if isinstance(problem, Problem) else None
        if self.problem is None:
            self.actions = Labels.of(problem, "action")
            checks.whole("The number of actions", len(self.actions), 1, MAX_ACTIONS)
            self.gamma = checks.number("gamma", DEFAULT_GAMMA if gamma is None else gamma, 0, 1)
        else:
            self.actions, self.gamma = self.problem.actions, self.problem.gamma
        self._keeping, seed = self._keeping_of(self.agent), checks.seed(seed)
        model = self.problem and self.problem.rules
        self._ring = None
        if (slots := ring_slots(self.agent, self._keeping)) is not None:
            assert isinstance(self._keeping, Basis)
            self._ring = Ring(self._keeping, slots)
            self._index = self._ring.index
        else:
            legal = model.legal.copy() if isinstance(model, MDP) else None
            self._index = StateIndex(model.states if model else None, len(self.actions), legal)
        self._workspace = workspace_for(
            self.agent,
            self._keeping,
            self._ring or self._index,
            self.gamma,
            self.actions,
            seed,
            problem=self.problem,
        )
        self._growth = milestones_for(self._workspace)
        self._until_milestone = self._growth.next_step()
        self._remote, self._may_fail = Remote(self._workspace.life), self._workspace.may_call_back
        self._rows, self._labels = self._index.rows, tuple(self.actions)
        self._columns = {label: column for column, label in enumerate(self.actions)}
        self._restricted: set[int] = set()
        self._here, self._promised = _NOWHERE, NO_ACTION

    def _keeping_of(self, agent: Agent) -> Keeping:
        if self.problem is not None:
            return keeping_for(self.problem, agent)
        if agent.afterstates:
            raise QlearnError(
                "Afterstates come from a problem's after, so give the Learner a problem."
            )
        if agent.symmetry is not None or agent.features == OneHot():
            return Sharing(None, self.actions, False, agent.symmetry)
        if agent.features is None:
            return None
        return Basis(agent.features, space_from_bounds(agent.features), self.actions)

    def act(self, state: Label, mask: Any = None) -> Label:
        """The action to take now, exploration included."""
        if self._ring is None:
            row = self._row(state, mask)
        else:
            row = self._ring.glance(state, self._mask_for(state, mask))
        action, self._promised = self._promised, NO_ACTION
        if action == NO_ACTION or row != self._here:
            action = self._remote.begin(row)
            if self._may_fail and self._workspace.position["diverged"]:
                raise self._workspace.divergence()
        return self._labels[action]

    def observe(
        self,
        state: Label,
        action: Label,
        reward: float,
        next_state: Label,
        terminated: bool,
        truncated: bool = False,
        next_action: Label = None,
        *,
        mask: Any = None,
        next_mask: Any = None,
    ) -> Update:
        """Learn from one step.

        Sarsa needs the next action. If it is not given, Sarsa draws it, and `act` then returns it.
        """
        if type(reward) is not float or not math.isfinite(reward):
            reward = checks.number(
                "reward",
                plain(reward) * 1 if isinstance(reward, bool | np.generic | np.ndarray) else reward,
            )
        if terminated not in (True, False) or truncated not in (True, False):
            raise QlearnError(
                f"terminated and truncated must be True or False, not {terminated!r} and "
                f"{truncated!r}."
            )
        locate = self._row if self._ring is None else self._slot
        row = locate(state, mask)
        column = self._column(action, row)
        next_row = row if terminated else locate(next_state, next_mask)
        given = next_action is not None and not terminated
        next_column = self._column(next_action, next_row) if given else NO_ACTION
        if row != self._here and self._here != _NOWHERE:  # a reset that was not announced
            self._workspace.abandon_episode()

        old, target, new, promised, full = self._remote.absorb(
            row, column, reward, next_row, terminated, truncated, next_column
        )
        over = terminated or truncated
        self._here = _NOWHERE if over else next_row
        self._promised = NO_ACTION if over or given else promised
        if not math.isfinite(new):
            raise self._workspace.divergence()
        self._until_milestone -= 1
        if full or self._until_milestone <= 0:
            self._keep_books()
        return Update(old, target, new)

    def _row(self, state: Label, mask: Any) -> int:
        try:
            row = self._rows[state]
        except (KeyError, TypeError):
            row = self._add(state, mask := self._mask_for(state, mask))
        if mask is not None and (self._legal(mask) != self._index.legal[row]).any():
            raise QlearnError(
                f"This mask is not the one that state {state!r} had when it was first met. The "
                "legal actions must follow from the state; give next_mask to observe, too."
            )
        return row

    def _slot(self, state: Label, mask: Any) -> int:
        assert self._ring is not None
        return self._ring.keep(state, self._mask_for(state, mask))

    def _mask_for(self, state: Label, mask: Any) -> Any:
        """The mask that was given, or else the one in a Gymnasium observation."""
        if isinstance(state, dict):
            return (
                state.get(MASK) if mask is None and getattr(self.problem, "masks", True) else mask
            )
        if type(state) is tuple and is_reset_result(state) and not self._is_state(state):
            raise QlearnError(
                f"{reprlib.repr(state)} looks like the (observation, info) that reset returns: "
                "give the observation alone. If it is a state, give it as a list or a dict."
            )
        return mask

    def _is_state(self, pair: Label) -> bool:
        """Whether the problem's own states are pairs that end in a dict."""
        own = self.problem and self.problem.as_given(self.problem.label_of(pair))
        return is_reset_result(own)

    def _legal(self, mask: Any) -> Bools:
        return legal_from_mask(mask, len(self._labels))

    def _add(self, state: Label, mask: Any) -> int:
        try:
            hash(label := state)
        except TypeError:
            label = self.problem.label_of(state) if self.problem else plain(state, keys=True)
        if label in self._rows:
            return self._rows[label]
        legal = None if mask is None else self._legal(mask)
        if legal is None and self.problem is not None:
            legal = self.problem.legal_in(state)
        row = self._index.add(label, legal)
        if legal is not None and not legal.all():
            self._restricted.add(row)
        self._make_room()
        return row

    def _column(self, action: Label, row: int) -> int:
        try:
            column = self._columns[action]
        except (KeyError, TypeError):
            column = self.actions.index(action)
        if self._ring is not None:
            self._ring.require_legal(row, column, action)
        elif row in self._restricted and not self._index.legal[row, column]:
            raise QlearnError(f"Action {action!r} is illegal in state {self._index.label(row)!r}.")
        return column

    def _keep_books(self) -> None:
        workspace, growth = self._workspace, self._growth
        if workspace.position["diverged"]:
            raise workspace.divergence()
        self._make_room()
        if self._until_milestone <= 0:
            self._until_milestone = workspace.steps
            growth.pass_one(has_model=False)

    def _make_room(self) -> None:
        if self._workspace.make_room():
            self._remote = Remote(self._workspace.life)

    @property
    def steps(self) -> int:
        return self._workspace.steps

    @property
    def returns(self) -> Floats:
        return self._workspace.life.returns[: self._workspace.episodes].copy()

    @property
    def states(self) -> Labels:
        """The order of the rows of `q`."""
        self._require_table()
        return self._index.labels()

    def _require_table(self) -> None:
        if self._ring is not None:
            raise QlearnError(
                "This learner keeps weights, not a table. See its policy's weights and values."
            )

    @property
    def q(self) -> Floats:
        """A copy of the values: states × actions, −inf where illegal."""
        if isinstance(self._keeping, Basis):
            return self.policy.table.q
        q = self._workspace.values()
        if self.problem is not None and isinstance(model := self.problem.rules, MDP):
            q[model.terminal] = 0.0
        return q

    @property
    def visits(self) -> Ints:
        if isinstance(self._keeping, Basis):
            raise QlearnError("With features, no visits to pairs are counted.")
        return self._workspace.visits()

    @property
    def policy(self) -> Policy:
        """The greedy policy as it stands; later learning does not change it."""
        workspace = self._workspace
        if isinstance(workspace, FeatureWorkspace):
            return Policy(WeightedValues(workspace.basis.frozen(), workspace.weights().copy()))
        table = (
            self.states,
            self.actions,
            self.q,
            (visits := self.visits),
            workspace.informed(visits),
        )
        shared = workspace.shared_values(self._keeping and self._keeping.frozen())
        return finished_policy(self.problem, *table, None, shared)

    def __repr__(self) -> str:
        return (
            f"Learner({self.agent!r}, gamma {self.gamma:g}, after {text.count(self.steps, 'step')})"
        )
