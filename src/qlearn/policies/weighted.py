"""A policy as weights on features."""

import functools
import reprlib
import threading
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from qlearn.checks import literal
from qlearn.engine.actors import LinearActor, RemoteActor
from qlearn.engine.arrays import Floats, Ints
from qlearn.engine.randomness import AGENT, stream
from qlearn.engine.rows import FeatureRows, weigh_all
from qlearn.engine.table import MAX_ACTIONS, blank_rows
from qlearn.errors import QlearnError
from qlearn.features import storing, transfer
from qlearn.features.basis import Basis
from qlearn.features.bulk import rows_of_points
from qlearn.features.kinds import BuiltIn, FeatureSet
from qlearn.features.sheet import Sheet
from qlearn.features.space import Space, state_names
from qlearn.files.archive import Section, require
from qlearn.policies.value_table import ValueTable, first_best
from qlearn.policies.weights import NamedWeights
from qlearn.problems.labels import Label, Labels, flattened
from qlearn.problems.mdp import MDP
from qlearn.problems.problem import Problem
from qlearn.problems.state_index import MASK, legal_from_mask
from qlearn.views import text

_CASES_AT_ONCE = 2**22
"""In active features."""


def softmax(values: Floats) -> Floats:
    weights: Floats = np.exp(values - values.max(axis=-1, keepdims=True))
    weights /= weights.sum(axis=-1, keepdims=True)
    return weights


def values_of(rows: FeatureRows, weights: Floats, states: int | None = None) -> Floats:
    """States × actions, for all of the rows' states or the first so many."""
    values = np.empty((min(len(rows.known) // rows.actions, states or 2**62), rows.actions))
    weigh_all(rows, weights, values)
    return values


class WeightedValues:
    """A `stochastic` policy draws its actions by the softmax of their values."""

    def __init__(self, basis: Basis, weights: Floats, stochastic: bool = False) -> None:
        self.basis, self.weights, self.stochastic = basis, weights, stochastic
        self.actions, self.named = basis.actions, NamedWeights(basis, weights)
        self._threads, self._rng = threading.local(), np.random.default_rng(0)

    def __reduce__(self) -> Any:
        return WeightedValues, (self.basis, self.weights, self.stochastic)

    @functools.cached_property
    def reads_numbers(self) -> bool:
        """Whether a state is just a row of numbers to it."""
        return (
            all(isinstance(x, BuiltIn) for x in self.basis.kinds)
            and not self.basis.restricts
            and not self.basis.afterstates
        )

    def column_names(self) -> tuple[str, ...]:
        return self._column_names

    @functools.cached_property
    def _column_names(self) -> tuple[str, ...]:
        basis = self.basis
        if basis.space.names and not basis.afterstates:
            return basis.space.names
        if basis.problem is None:
            return ("state",)
        if basis.problem.costly_steps:  # looking at a state would reset the user's environment
            return basis.problem.state_columns or ("state",)
        return state_names(basis.problem)

    def _desk(self) -> tuple[Sheet, RemoteActor]:
        """A slot for one state, and an actor that weighs it. Each thread has its own."""
        if not hasattr(self._threads, "desk"):
            sheet, values = self.basis.sheet(1), blank_rows(1, len(self.actions))
            actor = LinearActor(sheet.rows, self.weights, False, values, stream(0, AGENT))
            self._threads.desk = sheet, RemoteActor(actor)
        desk: tuple[Sheet, RemoteActor] = self._threads.desk
        return desk

    def _as_given(self, state: Label) -> Any:
        """In the form that the features and the problem's functions take."""
        by_name = state._asdict() if hasattr(state, "_asdict") else state
        if isinstance(by_name, Mapping) and not by_name.keys().isdisjoint(
            names := self.column_names()
        ):
            absent = [name for name in names if name not in by_name]
            if not absent:
                state = tuple(by_name[name] for name in names) if names[1:] else by_name[names[0]]
            elif by_name is state:
                raise QlearnError(f"The state needs {', '.join(names)}; {absent[0]} is missing.")
        problem = self.basis.problem
        return state if problem is None or self.reads_numbers else problem.as_given(state)

    def row(self, state: Label, mask: Any = None) -> Floats:
        if mask is None and self.basis.masked and isinstance(state, Mapping):
            mask = state.get(MASK)
        if not (self.reads_numbers and type(state) in (np.ndarray, tuple)):
            state = self._as_given(state)
        if mask is None and self.basis.masked:
            raise QlearnError(
                'Only the environment knows the legal actions: give mask=info["action_mask"].'
            )
        sheet, actor = self._desk()
        try:
            sheet.put(0, state, None if mask is None else legal_from_mask(mask, len(self.actions)))
        except Exception as error:
            parts, names = len(flattened(state)), self.column_names()
            if isinstance(error, QlearnError) or parts == len(names) or names == ("state",):
                raise
            raise QlearnError(
                f"A state has {len(names)} parts, unlike {reprlib.repr(state)}."
            ) from error
        actor.preferred(0)
        return actor.values.copy()

    def knows(self, state: Label) -> bool:
        try:
            return self.row(state) is not None
        except (QlearnError, TypeError):
            return False

    def choose(self, state: Label, steps_left: int | None = None, mask: Any = None) -> int:
        if steps_left is not None:
            raise QlearnError("steps_left is for a policy that was solved with a horizon.")
        return int(self._pick(self.row(state, mask)))

    def _pick(self, values: Floats) -> Any:
        if self.stochastic:  # the largest of the values plus Gumbel noise is a draw by softmax
            values = values + self._rng.gumbel(size=values.shape)
        return values.argmax(axis=-1)

    def choose_at(self, points: Floats) -> Ints:
        if self.basis.masked:
            raise QlearnError("The legal actions come with each state, so ask about one at a time.")
        chunks = np.array_split(points, 1 + len(points) * self.basis.width // _CASES_AT_ONCE)
        rows = (rows_of_points(self.basis, chunk) for chunk in chunks if len(chunk))
        return np.concatenate([self._pick(values_of(x, self.weights)) for x in rows])

    def parse(self, words: Sequence[str]) -> Label:
        """The state that a person means by typing these words."""
        problem, typed = self.basis.problem, ",".join(words)
        if problem is not None and problem.states is not None:
            return problem.states.parse(typed)
        return literal(typed)

    @property
    def has_table(self) -> bool:
        return self.basis.problem is not None and isinstance(self.basis.problem.rules, MDP)

    @functools.cached_property
    def table(self) -> ValueTable:
        problem = self.basis.problem
        if problem is None or problem.states is None or not self.has_table:
            raise QlearnError("This policy has weights on features, and a table is needed here.")
        q = values_of(self.basis.model_rows, self.weights)
        return ValueTable.on(problem, problem.states, q, first_best(q))

    def moved_to(self, problem: Problem) -> "WeightedValues":
        if (basis := transfer.moved(self.basis, problem)) is self.basis:
            return self
        return WeightedValues(basis, self.weights_for(basis), self.stochastic)

    def basis_on(self, problem: Problem, features: FeatureSet | None, afterstates: bool) -> Basis:
        """For going on from these weights: with other features if any are given, on the same
        ranges."""
        own = transfer.moved(self.basis, problem)
        if features is None or features.members() == self.basis.kinds:
            return own
        space = own.space if own.space.names else None
        return Basis.on(problem, features, afterstates or own.afterstates, space)

    def weights_for(self, basis: Basis) -> Floats:
        return transfer.carried(self.weights, self.basis, basis)

    def summary(self) -> str:
        kind = "Stochastic policy" if self.stochastic else "Policy"
        return f"{kind} for {text.count(len(self.actions), 'action')}, on {self.basis.describe()}"

    def picture(self) -> str:
        return repr(self.named)

    def to_section(self) -> Section:
        basis = self.basis
        facts = {
            "kind": "weights",
            "features": storing.to_json(basis.features),
            "space": basis.space.to_json(),
            "actions": self.actions.to_json(),
            "restricts": basis.restricts,
            "stochastic": self.stochastic,
        }
        facts |= {name: getattr(basis, name) for name in ("afterstates", "masked", "inherited")}
        return Section(facts, {"weights": self.weights})

    @classmethod
    def from_section(
        cls,
        section: Section,
        problem: Problem | None,
        features: FeatureSet | None,
        legal: Any = None,
    ) -> "WeightedValues":
        facts, weights = section.facts, section.arrays["weights"]
        if problem is None and (facts["afterstates"] or (facts["restricts"] and legal is None)):
            need = "afterstates" if facts["afterstates"] else "legal actions"
            raise QlearnError(
                f"The policy needs its problem's {need}, and a file holds no code. Give the "
                "problem."
            )
        inherited, own = tuple(facts["inherited"]), getattr(problem, "features", None)
        basis = Basis(
            storing.from_json(facts["features"], features or own, inherited if own else ()),
            Space.from_json(facts["space"]),
            Labels.from_json(facts["actions"], "action"),
            bool(facts["afterstates"]),
            legal=legal,
            masked=bool(facts["masked"]),
            inherited=inherited,
        )
        require(0 < len(basis.actions) <= MAX_ACTIONS, "its number of actions is out of range")
        fits = weights.shape == (basis.size,) and weights.dtype == basis.dtype
        require(fits and np.isfinite(weights).all(), "its weights do not fit its features")
        loaded = cls(basis, weights, bool(facts["stochastic"]))
        return loaded if problem is None else loaded.moved_to(problem)
