"""The policy that every result carries."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from qlearn.errors import QlearnError, UnknownStateError
from qlearn.features.defaults import basis_for
from qlearn.features.kinds import FeatureSet, require_features
from qlearn.features.sharing import Symmetry
from qlearn.files import archive
from qlearn.files.atomic import PathLike
from qlearn.policies import export
from qlearn.policies.value_table import ValueTable
from qlearn.policies.weighted import WeightedValues, softmax
from qlearn.policies.weights import NamedWeights, weights_from
from qlearn.problems.labels import Label, Labels, plain
from qlearn.problems.problem import Problem, require_problem
from qlearn.problems.state_index import MASK
from qlearn.views import text

RAISE: Any = object()

_SIMPLE_STATES, _MOST_ANSWERS = (int, str, tuple, np.int64), 100_000


def _is_table(given: object) -> bool:
    if type(given) is np.ndarray:
        return False
    if isinstance(given, Mapping):
        parts = str, tuple, Mapping
        return all(hasattr(x, "__len__") and not isinstance(x, parts) for x in given.values())
    return isinstance(given, os.PathLike) or hasattr(given, "columns")


class Policy:
    """What to do in each state. `backing` holds the table, or the weights, behind it."""

    def __init__(self, backing: ValueTable | WeightedValues) -> None:
        self.backing = backing
        self._answers: dict[Label, Label] = {}
        """Remembered for a table that lists its states, as looking one up takes many calls."""
        listed = isinstance(backing, ValueTable) and backing.coding is None
        self._answers_kept = _MOST_ANSWERS if listed else 0

    @classmethod
    def from_weights(
        cls,
        problem: Problem,
        weights: Any,
        features: FeatureSet | None = None,
        *,
        afterstates: bool = False,
    ) -> "Policy":
        """The greedy policy of these weights, a list or a dict by name. The features default to
        the problem's own."""
        if isinstance(weights, NamedWeights):  # they belong to their own features' ranges
            start = WeightedValues(weights.basis, np.array(weights))
            same = start.basis_on(problem, features and require_features(features), afterstates)
            return cls(WeightedValues(same.frozen(), start.weights_for(same)))
        if (basis := basis_for(require_problem(problem), features, afterstates)) is None:
            raise QlearnError(f"{problem.name} has no features of its own, so give some.")
        return cls(WeightedValues(basis.frozen(), weights_from(weights, basis)))

    @property
    def actions(self) -> Labels:
        return self.backing.actions

    @property
    def stochastic(self) -> bool:
        """Whether `act` draws its action, by `probabilities`."""
        return isinstance(self.backing, WeightedValues) and self.backing.stochastic

    @property
    def table(self) -> ValueTable:
        """With features, there is one only on a problem with a model."""
        return self.backing if isinstance(self.backing, ValueTable) else self.backing.table

    @property
    def weights(self) -> Mapping[str, float]:
        """By name. `np.array(policy.weights)` gives them in order."""
        if not isinstance(self.backing, WeightedValues):
            raise QlearnError("This policy is a table, so it has values and no weights.")
        return self.backing.named

    def act(
        self,
        state: Label,
        *,
        default: Label = RAISE,
        steps_left: int | None = None,
        mask: Any = None,
    ) -> Label:
        """The action to take. A state that the policy does not know raises, or gives `default`.

        A state with named parts may be a dict. Given a table of cases (a data frame, a dict of
        columns or a `Path`), returns a list with an action for each row. `steps_left` is for a
        policy solved with a horizon, and `mask` for features on an environment with action masks.
        """
        simple = type(state) in _SIMPLE_STATES
        if simple and self._answers and steps_left is None:
            try:
                return self._answers[state]
            except (KeyError, TypeError):
                pass
        if not simple and _is_table(state) and mask is None and not self._is_observation(state):
            from qlearn.policies.cases import Cases

            return Cases(self, state).actions(default, steps_left)
        try:
            action = self.backing.actions[self.backing.choose(state, steps_left, mask)]
        except UnknownStateError:
            if default is RAISE:
                raise
            return default
        if simple and steps_left is None and len(self._answers) < self._answers_kept:
            try:  # noqa: SIM105
                self._answers[state] = action
            except TypeError:  # a tuple that holds an array
                pass
        return action

    __call__ = act

    def _is_observation(self, given: object) -> bool:
        """A Gymnasium `Dict` of arrays looks like a dict of columns."""
        if not isinstance(given, Mapping):
            return False
        if not isinstance(table := self.backing, ValueTable):
            return MASK in given or table.knows(given)
        first = plain(table.states[0]) if table.states else None
        of_arrays = isinstance(first, tuple) and all(isinstance(x, tuple) for x in first)
        return table.coding is None and (of_arrays or table.knows(given))

    def values(self, state: Label, *, mask: Any = None) -> dict[Label, float]:
        """The value of each legal action."""
        row = self.backing.row(state, mask).tolist()
        return {a: value for a, value in zip(self.actions, row, strict=True) if value > -np.inf}

    def probabilities(self, state: Label, *, mask: Any = None) -> dict[Label, float]:
        """The chance of each legal action. Only `search` makes policies that leave any doubt."""
        values = self.values(state, mask=mask)
        if self.stochastic:
            return dict(zip(values, softmax(np.array([*values.values()])).tolist(), strict=True))
        chosen = self.act(state, mask=mask)
        return {action: float(action == chosen) for action in values}

    def save(self, path: PathLike) -> None:
        """Write the policy; to a .csv or .json path, as a plain look-up table."""
        if export.handles(path):
            export.write(self.backing, path)
        else:
            archive.write(path, {"policy": self.backing.to_section()})

    @classmethod
    def load(
        cls,
        path: PathLike,
        *,
        problem: Problem | None = None,
        features: FeatureSet | None = None,
        legal: Callable[[Any, Any], bool] | None = None,
        symmetry: Symmetry | None = None,
    ) -> "Policy":
        """Read a saved policy or run. A file holds no code, so give what its features, legal
        actions or afterstates need. `problem` also brings back labels such as enums."""
        if export.handles(path):
            raise QlearnError(
                f"{path}: a {Path(path).suffix} table is an export for other programs. "
                "Save the policy as .npz to load it again."
            )
        with archive.blaming(path):
            section = archive.read(path, ["policy"])["policy"]
            return cls.from_section(section, problem, features, legal, symmetry)

    @classmethod
    def from_section(
        cls,
        section: archive.Section,
        problem: Problem | None,
        features: FeatureSet | None,
        legal: Callable[[Any, Any], bool] | None = None,
        symmetry: Symmetry | None = None,
    ) -> "Policy":
        if section.facts["kind"] == "weights":
            return cls(WeightedValues.from_section(section, problem, features, legal))
        table = ValueTable.from_section(section)
        return cls(table if problem is None else table.relabelled(problem, symmetry))

    def __repr__(self) -> str:
        return text.report(self.backing.summary(), [], self.backing.picture())
