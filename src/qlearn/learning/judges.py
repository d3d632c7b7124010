"""Two ways for a run without a budget to get the most from its steps, and to know when it is
done."""

import math
from typing import NamedTuple

import numpy as np

from qlearn.engine.arrays import Floats, Ints, any_in_row
from qlearn.engine.bellman import Model
from qlearn.errors import DivergenceError, QlearnError
from qlearn.learning.settling import horizon_of, worth_of_changes
from qlearn.learning.workspace import Workspace
from qlearn.planning.counted import Counts
from qlearn.planning.exact import chain_values, mean_at
from qlearn.planning.models import chain_of, largest
from qlearn.planning.optimum import optimum_of
from qlearn.policies.value_table import UNKNOWN, first_best

_RESAMPLINGS = 8
_RESAMPLED_LOSS = 0.007
_AVERAGED_LOSS, _AVERAGED_DRIFT = 0.001, 0.01
_VISITS_FOR_NOISY_PAIRS = 50


class Round(NamedTuple):
    began: int
    terminations: int
    final: bool
    """No more rounds will follow, whatever the judge says."""


class Opinion(NamedTuple):
    since: int | None
    share: float
    calm: bool
    nearly_calm: bool


class AveragingJudge:
    """Averages the values over a round, which removes most of the noise that large step sizes
    leave (Polyak and Juditsky, 1992). Calm if they show the last round's policy to be as good.
    """

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def note_turn(self, turn: int) -> None:
        workspace = self._workspace
        samples, average = workspace.by_pair("samples", np.int32), workspace.by_pair("average")
        if turn == 0:
            samples[:] = 0
        tried = workspace.visits() > 0
        samples += tried
        average[tried] += (workspace.by_pair("q")[tried] - average[tried]) / samples[tried]

    def assess(self, latest: Round) -> Opinion | None:
        workspace = self._workspace
        average, tried = workspace.by_pair("average"), workspace.by_pair("samples", np.int32) > 0
        choices = workspace.by_state("round_choices", np.int32, UNKNOWN)
        earlier_best, earlier_visits = (
            workspace.by_state("round_best"),
            workspace.by_state("round_visits"),
        )
        visits = workspace.visits().sum(axis=1)
        weights = visits - earlier_visits

        horizon = horizon_of(workspace.gamma, latest.terminations, workspace.steps - latest.began)
        loss, stake = worth_of_changes(choices, average, tried, weights, horizon)
        choices[:] = first_best(average, tried)
        best = np.where(choices == UNKNOWN, 0.0, average[np.arange(len(choices)), choices])
        drift = abs(np.average(best - earlier_best, weights=weights))
        steady = drift <= _AVERAGED_DRIFT * max(np.average(np.abs(best), weights=weights), stake)
        earlier_best[:], earlier_visits[:] = best, visits
        if stake == 0:
            return None
        calm = bool(steady and loss <= _AVERAGED_LOSS * stake)
        return Opinion(latest.began, loss / stake, calm, calm)

    def refine(self, q: Floats) -> None:
        """A step size that the user chose is used as given, with no averaging."""
        if self._workspace.agent.alpha is None:
            averaged = self._workspace.by_pair("samples", np.int32) > 0
            q[averaged] = self._workspace.by_pair("average")[averaged]

    def solved_choices(self) -> Ints | None:
        return None


class ModelJudge:
    """For an agent that counts its steps into a model. Solving it gives the values that endless
    replay would. Calm if their policy loses next to nothing on resamplings of the counts.
    """

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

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

    def assess(self, latest: Round) -> Opinion | None:
        workspace, counts = self._workspace, self._counts()
        model, states = counts.model(), workspace.index.labels()
        choices = workspace.by_state("solved_choices", np.int32, UNKNOWN)
        tolerance = 1e-6 * max(largest(model.rewards), 1.0)
        try:
            optimum = optimum_of(model, workspace.gamma, tolerance, states)
        except DivergenceError:
            if latest.final:
                raise
            return None  # the way out of a cycle may not have been found yet
        except QlearnError:
            return None
        workspace.by_pair("solved")[:] = optimum.q
        choices[:] = np.where(model.terminal, UNKNOWN, optimum.choices)

        # A constant in every reward must not make the choices look unimportant, nor a value
        # that happens to be near 0 make them look vital.
        best = self._at_start(optimum.values)
        edge = best - self._value(model, optimum.choices, epsilon=1.0)
        stake = max(min(abs(best), edge), 0.01 * min(edge, largest(optimum.values)))
        if not stake > 1e-12 * largest(optimum.values):
            return None
        rng, worst = np.random.default_rng(workspace.steps), 0.0
        noisy = (
            len(counts.pairs) > np.count_nonzero(counts.pair_totals(counts.counts))
            or counts.scatter.any()
        )
        for _ in range(_RESAMPLINGS if noisy else 0):
            other = counts.resampled(rng)
            try:
                rival = self._at_start(optimum_of(other, workspace.gamma, tolerance, states).values)
            except QlearnError:
                rival = math.inf
            worst = max(worst, (rival - self._value(other, optimum.choices)) / stake)
            if worst > 2 * _RESAMPLED_LOSS and not latest.final:
                break
        # Resampling cannot show outcomes that were never seen.
        seen_enough = (
            not noisy
            or workspace.steps
            >= _VISITS_FOR_NOISY_PAIRS * workspace.arrays["model_size"]["pairs"][0]
        )
        return Opinion(
            None, worst, *(bool(seen_enough and worst <= n * _RESAMPLED_LOSS) for n in (1, 2))
        )

    def refine(self, q: Floats) -> None:
        solved = self._workspace.by_pair("solved")
        known = (self._workspace.by_state("solved_choices", np.int32, UNKNOWN) != UNKNOWN)[
            :, None
        ] & (solved > -np.inf)
        q[known] = solved[known]

    def solved_choices(self) -> Ints | None:
        return self._workspace.by_state("solved_choices", np.int32, UNKNOWN)
