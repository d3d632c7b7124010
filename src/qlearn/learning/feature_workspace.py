"""An agent that keeps weights on features."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from qlearn import checks
from qlearn.engine.arrays import Floats
from qlearn.engine.linear import Linear, Scaling
from qlearn.engine.rows import FeatureRows
from qlearn.errors import QlearnError
from qlearn.features.basis import Basis
from qlearn.features.own import Features
from qlearn.features.sheet import Sheet
from qlearn.features.smooth import Polynomial
from qlearn.learning.linear_workspace import LinearWorkspace
from qlearn.learning.schedules import Decay, PerVisit, Setting
from qlearn.policies.policy import Policy
from qlearn.policies.weighted import WeightedValues, values_of
from qlearn.policies.weights import weights_from

_FEWEST_DECAY_STEPS, _DECAY_STEPS_PER_WEIGHT = 3_000_000, 4
_WATCHED_STATES = 1024
DEFAULT_EPSILON = Decay(0.1, 0.0001, steps=1_000_000, shape="exponential")


class FeatureWorkspace(LinearWorkspace):
    """`ring` holds the rows of recent states. It is None where each state has its own."""

    def __init__(
        self, basis: Basis, rows: FeatureRows, ring: Sheet | None, *common: Any, **options: Any
    ) -> None:
        self.basis, self.rows, self.ring = basis, rows, ring
        self.size, self.width = basis.size, basis.width
        self.first_burst = max(1, min(4096, 2**20 // (basis.width * len(basis.actions))))
        super().__init__(*common, **options)
        if ring is not None:
            ring.fetch_ahead(self.arrays["weights_0"])
            self._share_ring()

    def _share_ring(self) -> None:
        rows = self.rows
        ring = rows.spans["count"], rows.cells, rows.amounts, rows.known
        for name, array in zip(("counts", "cells", "amounts", "known"), ring, strict=True):
            self._adopt(f"ring_{name}", array)

    def index_limits(self) -> dict[str, int]:
        shift = 0 if self.rows.per_action else len(self.actions) - 1
        limits = {"ring_counts": self.width + 1, "ring_cells": self.size - shift}
        return super().index_limits() | limits

    @property
    def step_size(self) -> Setting:
        """By default a share of the step that would cancel the error, whatever the scale."""
        steps = max(_FEWEST_DECAY_STEPS, _DECAY_STEPS_PER_WEIGHT * self.size)
        return self.agent.alpha or Decay(0.3, 0.05, steps=steps, shape="exponential")

    @property
    def exploration(self) -> Setting:
        given = self.agent.epsilon is not None or self.agent.temperature is not None
        return self.agent.exploration if given else DEFAULT_EPSILON

    def _starting_values(self) -> dict[str, NDArray[Any]]:
        initial, basis = self.agent.initial, self.basis
        checks.fits_in_memory(f"{basis.size:,} weights", 8 * basis.size * len(self.sides))
        if isinstance(initial, float):
            weights = basis.constant_weights(initial)
        elif not isinstance(initial, Policy):
            weights = weights_from(initial, basis)
        elif isinstance(initial.backing, WeightedValues):
            weights = initial.backing.weights_for(basis).copy()
        else:
            raise QlearnError("The initial policy is a table, and this agent keeps weights.")
        largest = np.array(
            [0.0 if isinstance(initial, float) and initial == 0 else np.abs(weights).max()], float
        )
        sides = {f"weights_{side}": weights.copy() if side else weights for side in self.sides}
        return sides | {"largest_initial": largest}

    def _store(self, states: int) -> Linear:
        scaled = self.agent.alpha is None
        unbounded = any(isinstance(kind, Features | Polynomial) for kind in self.basis.kinds)
        scaling = Scaling(
            self.array("largest_norm", int(scaled)),
            self.array("largest_amounts", self.size * (scaled and unbounded), float, 1.0),
        )
        counted = any(isinstance(x, PerVisit) for x in (self.step_size, self.exploration))
        return self._linear(self.basis.dtype, 0.0, counted or bool(self.agent.explore), scaling)

    def action_values(self) -> Floats:
        return values_of(self.rows, self.weights())

    @property
    def keeping(self) -> Basis:
        return self.basis

    @property
    def updates_on_policy(self) -> bool:
        """Otherwise the weights can diverge at any step size."""
        return (self.agent.on_policy and self.agent.memory is None) or len(self.actions) == 1

    def largest_initial(self) -> float:
        amount = np.abs(self.rows.amounts[: _WATCHED_STATES * self.width]).max(initial=1.0)
        return float(self.arrays["largest_initial"][0] * self.rows.spans["count"].max() * amount)

    @np.errstate(all="ignore")
    def largest_value(self) -> float:
        """Among some recent states, without their known rewards."""
        values = values_of(self.rows, self.arrays["weights_0"], _WATCHED_STATES)
        known = self.rows.known[: values.size].reshape(values.shape)
        return float(np.abs(values - known).max(where=known > -np.inf, initial=0.0))

    def likely_cause(self) -> str:
        rows, alpha = self.rows, self.agent.alpha
        norm = float(rows.spans["count"].max())
        if len(rows.amounts) > 0:
            spans = rows.spans[:1000].tolist()
            norm = max(float(np.square(rows.amounts[at : at + count]).sum()) for at, count in spans)
        first = alpha.start if isinstance(alpha, Decay | PerVisit) else alpha or 0.0
        if first * norm > 1:
            return (
                f"a step size of {first:g} overshoots, because a pair's squared features sum to "
                f"{norm:.3g}. "
                f"Keep alpha, or its start, below {1 / norm:.2g}, or leave it out to have it scaled"
            )
        if (self.agent.accumulate and self.agent.trace) or self.agent.target is not None:
            return super().likely_cause()
        if self.gamma == 1 and self.position["terminations"] == 0:
            return "no episode has ended, and with gamma = 1 rewards that never stop have no sum"
        if self.updates_on_policy:
            return "the steps are too large for these features; lower alpha or trace"
        return (
            "features, bootstrapping and learning about a policy other than the one followed can "
            "diverge together at any step size (the deadly triad). Use Sarsa without replay, "
            "features that overlap less, or fit's least squares"
        )
