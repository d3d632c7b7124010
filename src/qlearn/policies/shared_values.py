"""Values of afterstates, or of pairs that are alike, for states that a table never met."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from qlearn.engine.arrays import Floats
from qlearn.features.sharing import Sharing, Symmetry
from qlearn.problems.labels import Label, from_json, to_json
from qlearn.problems.problem import Problem


@dataclass(frozen=True, eq=False)
class SharedValues:
    values: dict[Hashable, float]
    afterstates: bool
    sharing: Sharing | None
    """None after loading, until the code is given again."""

    def row(self, state: Label) -> Floats | None:
        """The values of those actions that have one; None if none has."""
        if self.sharing is None or self.sharing.problem is None:
            return None
        row = np.full(len(self.sharing.actions), -np.inf)
        state = self.sharing.problem.label_of(state)
        legal = self.sharing.problem.legal_in(self.sharing.problem.as_given(state))
        for action, key, known in self.sharing.keys(state, row < 0 if legal is None else legal):
            row[action] = known + self.values.get(key, -np.inf)
        return row if row.max() > -np.inf else None

    def on(self, problem: Problem, symmetry: Symmetry | None) -> "SharedValues":
        if (problem.after if self.afterstates else symmetry) is None:
            return self
        return replace(self, sharing=Sharing(problem, problem.actions, self.afterstates, symmetry))

    def to_json(self) -> Any:
        return {"afterstates": self.afterstates, "values": to_json(tuple(self.values.items()))}

    @classmethod
    def from_json(cls, stored: Any) -> "SharedValues":
        values = {from_json(key): float(value) for key, value in stored["values"]}
        return cls(values, bool(stored["afterstates"]), None)
