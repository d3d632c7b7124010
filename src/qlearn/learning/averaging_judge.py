"""When a run without a model is done, judged from its averaged values."""

import numpy as np

from qlearn.engine.arrays import Floats, Ints
from qlearn.learning.settling import Opinion, Round, horizon_of, worth_of_changes
from qlearn.learning.workspace import Workspace
from qlearn.policies.value_table import UNKNOWN, first_best

_AVERAGED_LOSS, _LATEST_LOSS, _AVERAGED_DRIFT = 0.001, 0.01, 0.01


class AveragingJudge:
    """Averages the values over a round, which removes most of the noise that large step sizes
    leave (Polyak and Juditsky, 1992). Calm if they show the last round's policy to be as good.

    A `named` agent's policy comes from its latest values, so that must be nearly as good too.
    """

    def __init__(self, workspace: Workspace, named: bool) -> None:
        self._workspace, self._named = workspace, named

    def note_turn(self, turn: int) -> None:
        workspace = self._workspace
        samples, average = workspace.by_pair("samples", np.int32), workspace.by_pair("average")
        if turn == 0:
            samples[:] = 0
        tried = workspace.visits() > 0
        samples += tried
        average[tried] += (workspace.held_values()[tried] - average[tried]) / samples[tried]

    def examine(self, final: bool) -> None:
        pass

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
        latest_loss = 0.0
        if self._named:
            greedy = first_best(workspace.values(), tried)
            latest_loss = worth_of_changes(greedy, average, tried, weights, horizon)[0]
        choices[:] = first_best(average, tried)
        best = np.where(choices == UNKNOWN, 0.0, average[np.arange(len(choices)), choices])
        drift = abs(np.average(best - earlier_best, weights=weights))
        steady = drift <= _AVERAGED_DRIFT * max(np.average(np.abs(best), weights=weights), stake)
        earlier_best[:], earlier_visits[:] = best, visits
        if stake == 0:
            return None
        nearly_calm = bool(steady and loss <= _AVERAGED_LOSS * stake)
        calm = bool(nearly_calm and latest_loss <= _LATEST_LOSS * stake)
        return Opinion(latest.began, max(loss, latest_loss) / stake, calm, nearly_calm)

    def refine(self, q: Floats, finished: bool) -> Ints | None:
        """Put the averages in place of the values, if the run ended with a round."""
        averaged = (self._workspace.by_pair("samples", np.int32) > 0) & finished
        q[averaged] = self._workspace.by_pair("average")[averaged]
        return None
