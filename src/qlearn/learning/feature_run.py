"""The result of `train` with features."""

import functools
import warnings
from collections.abc import Mapping
from typing import Any

from qlearn.errors import QlearnError, QlearnWarning
from qlearn.learning import claims, trainer
from qlearn.learning.aliasing import worst_alias
from qlearn.learning.feature_workspace import FeatureWorkspace
from qlearn.learning.run import Run
from qlearn.learning.selector import Scorebook, Selector
from qlearn.policies.policy import Policy
from qlearn.policies.weighted import WeightedValues
from qlearn.problems.mdp import MDP
from qlearn.views import text

_SLIGHT_SHARE = 1e-4


class FeatureRun(Run):
    """`states` and `q` are None without a model. No visits are counted."""

    _workspace: FeatureWorkspace

    @property
    def _scores(self) -> Scorebook | None:
        """Of a run with no budget, once it has tried a policy."""
        pilot = self._trainer.pilot
        chosen = self._is_finished or self.stopped == trainer.INTERRUPTED
        return pilot.log if chosen and isinstance(pilot, Selector) and pilot.log.best_step else None

    @property
    def _keeps_best(self) -> bool:
        return self._scores is not None and self._is_default

    @functools.cached_property
    def policy(self) -> Policy:
        workspace = self._workspace
        weights = workspace.arrays["best_weights"] if self._keeps_best else workspace.weights()
        return Policy(WeightedValues(self._keeping, weights))

    @property
    def weights(self) -> Mapping[str, float]:
        return self.policy.weights

    @property
    def states(self) -> Any:
        return None if self.q is None else self._problem.states

    @functools.cached_property
    def q(self) -> Any:
        return self.policy.table.q.copy() if isinstance(self._problem.rules, MDP) else None

    @property
    def visits(self) -> Any:
        return None

    @property
    def share_tried(self) -> Any:
        return None

    @property
    def settled(self) -> bool:
        return self._scores is not None and self._scores.settled

    @property
    def missed_conditions(self) -> list[str]:
        if self._workspace.updates_on_policy:
            return ["with features, the values are approximate, and need not settle on the best"]
        return ["with features, learning off-policy or from replay can diverge"]

    def describe_stop(self) -> str:
        scores = self._scores if self._keeps_best else None
        kept = f", and kept the weights of step {scores.best_step:,}" if scores else ""
        return super().describe_stop() + kept

    def _describe_method(self) -> str:
        return repr(self.agent) + " with early stopping" * self._keeps_best

    def _describe_settling(self) -> str:
        if (scores := self._scores) is None:
            return "not judged: with features, only a run with no budget tries its policies"
        if scores.best == scores.worst:
            return "no sign of learning: every policy that it tried did equally well"
        since = f"step {scores.marked_step:,}"
        if scores.settled:
            return f"yes: its trials have shown no clear gain since {since}"
        if scores.named and scores.latest < scores.best:
            return (
                f"no: in its trials the last policy earned {text.figure(scores.latest, 4)}, and an "
                f"earlier one {text.figure(scores.best, 4)}. steps={scores.best_step} gives that"
            )
        return f"no: the policy was still improving at {since}"

    def _describe_aliasing(self, model: MDP) -> str:
        from qlearn.planning.exact import reachable
        from qlearn.planning.models import largest, model_of
        from qlearn.planning.solution import solve

        with warnings.catch_warnings(action="ignore", category=QlearnWarning):
            solution = solve(model)
        counted = model.choosable() & reachable(model_of(model), model)[:, None]
        tolerance = 2 * solution.error_bound + _SLIGHT_SHARE * largest(solution.q.ravel())
        if (alias := worst_alias(self._workspace.rows, solution.q, counted, tolerance)) is None:
            return "none: the features tell apart all pairs whose true values differ"
        one, other = (
            f"{model.describe_pair(pair)} (worth {text.figure(solution.q.flat[pair])})"
            for pair in alias[:2]
        )
        return (
            f"the features cannot tell {one} from {other}. Of {counted.sum():,} pairs, "
            f"{alias.pairs:,} look the same as one of another true value"
        )

    def _facts_of_learning(self) -> list[tuple[str, str]]:
        facts = [("Features", self._workspace.basis.describe())]
        if isinstance(self._problem, MDP):
            try:
                facts.append(("Aliasing", self._describe_aliasing(self._problem)))
            except QlearnError as error:
                facts.append(("Aliasing", f"unknown. {error}"))
        facts.append(("Settled", self._describe_settling()))
        if not isinstance(self._problem.rules, MDP):
            missed = (
                f"{claims.describe_rarity(self.steps)} steps, and any better policy that its "
                "exploration never found or these features cannot express"
            )
            facts.append(("Could miss", missed if self.steps > 5 else "anything, so far"))
        return facts + [("Convergence", line) for line in self.missed_conditions]

    def _pictures(self) -> list[str | None]:
        return [*(super()._pictures() if self.q is not None else []), repr(self.weights)]
