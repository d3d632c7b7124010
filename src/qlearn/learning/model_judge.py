"""When a run that counts its steps into a model is done, judged by resampling those counts."""

import math

import numpy as np

from qlearn.engine.arrays import Floats, Ints, any_in_row
from qlearn.engine.bellman import Model
from qlearn.errors import DivergenceError, QlearnError
from qlearn.learning.settling import Opinion, Round
from qlearn.learning.workspace import Workspace
from qlearn.planning.counted import Counts
from qlearn.planning.discounted import Optimum
from qlearn.planning.exact import chain_values, mean_at
from qlearn.planning.models import chain_of, largest
from qlearn.planning.optimum import optimum_of
from qlearn.policies.value_table import UNKNOWN

_RESAMPLINGS = 8
_CALM_LOSS, _NEARLY_CALM_LOSS = 0.007, 0.014
_VISITS_FOR_NOISY_PAIRS = 50


class ModelJudge:
    """For an agent that counts its steps into a model. Solving it gives the values that endless
    replay would. Calm if their policy loses next to nothing on resamplings of the counts.
    """

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._states = workspace, workspace.index.labels()
        self._findings: tuple[Floats, Ints, Opinion | None] | None = None

    def note_turn(self, turn: int) -> None:
        pass

    def _counts(self) -> Counts:
        workspace = self._workspace
        states, actions = len(workspace.index), len(workspace.actions)
        outcomes = workspace.outcomes()
        pairs = outcomes["state"].astype(np.int64) * actions + outcomes["action"]
        order = np.argsort(pairs, kind="stable")
        # Nothing is known of a state that was never left. Rather than count it as worth 0, stay
        # put.
        left = any_in_row(workspace.visits())[outcomes["next_state"]]
        successors = np.where(left, outcomes["next_state"], outcomes["state"])
        successors[outcomes["terminated"]] = states
        columns = (outcomes[name][order].astype(float) for name in ("count", "reward", "scatter"))
        return Counts(states, actions, pairs[order], successors[order], *columns)

    def _at_start(self, values: Floats) -> float:
        beginnings = self._workspace.by_state("beginnings", np.int64)
        return mean_at(beginnings / beginnings.sum(), values)

    def _value(self, model: Model, choices: Ints, epsilon: float = 0.0) -> float:
        return self._at_start(
            chain_values(chain_of(model, choices, epsilon), self._workspace.gamma)
        )

    def examine(self, final: bool) -> None:
        """The slow work of `assess`, which leaves the run as it was. `final` if no more rounds will
        follow, whatever the judge says."""
        counts, self._findings = self._counts(), None
        model, self._states = counts.model(), self._workspace.index.labels()
        try:
            optimum = self._optimum(model)
        except QlearnError as error:
            if final and isinstance(error, DivergenceError):
                raise DivergenceError(f"{error} This is by the outcomes seen so far.") from None
            return  # the way out of a cycle may not have been found yet
        choices = np.where(model.terminal, UNKNOWN, optimum.choices)
        self._findings = optimum.q, choices, self._opinion(counts, model, optimum, final)

    def assess(self, latest: Round) -> Opinion | None:
        if self._findings is None:
            return None
        q, choices = self._solution()
        q[:], choices[:], opinion = self._findings
        self._findings = None
        return opinion

    def _opinion(
        self, counts: Counts, model: Model, optimum: Optimum, final: bool
    ) -> Opinion | None:
        workspace = self._workspace
        legal = workspace.index.legal[: counts.states][workspace.by_state("met", bool)]
        tried = np.count_nonzero(counts.pair_totals(counts.counts))
        if not workspace.arrays["model_size"]["noisy"][0] or legal.sum(axis=1).max() == 1:
            complete = bool(tried >= 0.999 * np.count_nonzero(legal))
            return Opinion(None, 0.0, complete, complete)
        if (stake := self._stake(model, optimum)) is None:
            return None
        share = self._resampled_loss(counts, optimum.choices, stake, thorough=final)
        # Resampling cannot show outcomes that were never seen.
        seen_enough = bool(workspace.steps >= _VISITS_FOR_NOISY_PAIRS * tried)
        calm, nearly_calm = share <= _CALM_LOSS, share <= _NEARLY_CALM_LOSS
        return Opinion(None, share, seen_enough and calm, seen_enough and nearly_calm)

    def _optimum(self, model: Model) -> Optimum:
        tolerance = 1e-6 * max(largest(model.rewards), 1.0)
        return optimum_of(model, self._workspace.gamma, tolerance, self._states)

    def _stake(self, model: Model, optimum: Optimum) -> float | None:
        """What a loss is measured against; None if no choice has been seen to matter.

        A constant in every reward must not make the choices look unimportant, nor a value that
        happens to be near 0 make them look vital.
        """
        best, size = self._at_start(optimum.values), largest(optimum.values)
        edge = best - self._value(model, optimum.choices, epsilon=1.0)
        stake = max(min(abs(best), edge), 0.01 * min(edge, size))
        return stake if stake > 1e-12 * size else None

    def _resampled_loss(self, counts: Counts, choices: Ints, stake: float, thorough: bool) -> float:
        rng, worst = np.random.default_rng(self._workspace.steps), 0.0
        for _ in range(_RESAMPLINGS):
            other = counts.resampled(rng)
            try:
                best = self._at_start(self._optimum(other).values)
            except QlearnError:
                return math.inf
            worst = max(worst, (best - self._value(other, choices)) / stake)
            if worst > _NEARLY_CALM_LOSS and not thorough:
                break
        return worst

    def refine(self, q: Floats, finished: bool) -> Ints | None:
        """Put the model's values in place of `q`'s, and return its choices. A run that was cut
        short has it solved now."""
        solved, choices = self._solution()
        if not finished and self._workspace.steps > 0:
            self.examine(final=False)
            if self._findings is None:
                return None
            (solved, choices, _), self._findings = self._findings, None
        known = (choices != UNKNOWN)[:, None] & (solved > -np.inf)
        q[known] = solved[known]
        return choices

    def _solution(self) -> tuple[Floats, Ints]:
        workspace = self._workspace
        return workspace.by_pair("solved"), workspace.by_state("solved_choices", np.int32, UNKNOWN)
