"""The result of `train`, and its answer to "is this policy right?"."""

import functools
import warnings
from typing import TYPE_CHECKING

import numpy as np

from qlearn.engine.arrays import Floats, Ints
from qlearn.errors import QlearnError, QlearnWarning
from qlearn.files import archive
from qlearn.files.atomic import PathLike
from qlearn.learning import checkpoints, trainer
from qlearn.learning.conditions import missed_conditions
from qlearn.learning.learned import finished_policy
from qlearn.learning.pilot import Pilot
from qlearn.learning.run_plots import RunPlots
from qlearn.learning.settling import Verdict
from qlearn.learning.trainer import Trainer
from qlearn.policies import export
from qlearn.policies.policy import Policy
from qlearn.problems.labels import Labels
from qlearn.problems.mdp import MDP
from qlearn.views import text

if TYPE_CHECKING:
    from qlearn.planning.evaluation import Evaluation

_FEWEST_EVALUATED_STEPS = 10_000
_STOPS = {
    trainer.BUDGET: "the budget was used up",
    trainer.SETTLED: "it stopped by itself",
    trainer.LIMIT: "it reached the limit of a run without a budget",
    trainer.ENDLESS: "an episode would not end (give steps, or set max_steps on the problem)",
    trainer.INTERRUPTED: "it was interrupted",
}


class Run(RunPlots):
    """What was learned. The figures that take work are computed when first asked for.

    `returns` (undiscounted) and `lengths` have an entry for each finished episode. `stopped` is
    "budget", "settled", "limit", "endless" or "interrupted".
    """

    def __init__(self, finished: Trainer, seed: int, stopped: str) -> None:
        workspace = finished.workspace
        self.problem, self.agent, self.seed, self.stopped = (
            finished.problem,
            workspace.agent,
            seed,
            stopped,
        )
        self.steps, self.episodes = workspace.steps, workspace.episodes
        self._trainer, self._workspace = finished, workspace
        piloted = stopped in (trainer.SETTLED, trainer.LIMIT)
        self._pilot = finished.pilot if piloted and isinstance(finished.pilot, Pilot) else None
        # Taken now, because evaluating an environment goes on to use its random numbers.
        self._world = finished.sampler.snapshot()

    @functools.cached_property
    def returns(self) -> Floats:
        return self._workspace.life.returns[: self.episodes].copy()

    @functools.cached_property
    def lengths(self) -> Ints:
        return self._workspace.life.lengths[: self.episodes].copy()

    @functools.cached_property
    def states(self) -> Labels:
        """The order of the rows of `q`: the problem's own, or else the order they were met in."""
        return self._workspace.index.labels()

    @functools.cached_property
    def q(self) -> Floats:
        """States × actions; −inf where illegal."""
        q = self._workspace.values()
        if self._pilot is not None:
            self._pilot.judge.refine(q)
        if isinstance(model := self.problem.rules, MDP):
            q[model.terminal] = 0.0
        return q

    @functools.cached_property
    def visits(self) -> Ints:
        return self._workspace.visits()

    @functools.cached_property
    def policy(self) -> Policy:
        informed = self._workspace.informed(self.visits)
        solved = None if self._pilot is None else self._pilot.judge.solved_choices()
        table = self.states, self.problem.actions, self.q, self.visits, informed
        return finished_policy(self.problem, *table, solved, self._workspace.shared_values())

    @functools.cached_property
    def evaluation(self) -> "Evaluation":
        """The greedy policy's value: exact with a model, else from fresh episodes."""
        from qlearn.planning.evaluating import evaluate, sample
        from qlearn.planning.sampled import DEFAULT_STEPS, Plan

        if (
            self.problem.costly_steps and not self.problem.takes_turns
        ):  # the report should not cost far more than the learning
            steps = min(max(self.steps, _FEWEST_EVALUATED_STEPS), DEFAULT_STEPS)
            return sample(self.problem, self.policy, None, Plan(0.0, None, None, self.seed, steps))
        return evaluate(self.problem, self.policy, seed=self.seed)

    @property
    def value(self) -> float:
        return self.evaluation.value

    @property
    def score(self) -> float:
        return self.evaluation.score

    @functools.cached_property
    def optimal_value(self) -> float | None:
        """None without a model."""
        if not isinstance(model := self.problem.rules, MDP):
            return None
        if self.problem.takes_turns:
            from qlearn.planning.minimax import solve_game

            return solve_game(self.problem).value
        from qlearn.planning.solution import value_at_start

        with warnings.catch_warnings(action="ignore", category=QlearnWarning):
            return value_at_start(model)

    @functools.cached_property
    def _pairs(self) -> int:
        """The legal pairs that can be reached or, without a model, that were met."""
        if isinstance(model := self.problem.rules, MDP):
            from qlearn.planning.exact import reachable
            from qlearn.planning.models import model_of

            states = reachable(model_of(model), model)
        else:
            states = self._workspace.arrays["met"][: len(self.states)]
        return int(np.count_nonzero(self.q[states] > -np.inf))

    @property
    def share_tried(self) -> float:
        return min(1.0, np.count_nonzero(self.visits) / max(self._pairs, 1))

    @functools.cached_property
    def _verdict(self) -> Verdict | None:
        if self._pilot is not None:
            return self._pilot.verdict
        informed = self._workspace.informed(self.visits) & (self.q > -np.inf)
        return self._trainer.milestones.verdict(self.q, self.visits, informed)

    @property
    def settled(self) -> bool:
        """Whether the policy has stopped changing in ways that matter. It may still be wrong."""
        return self._verdict is not None and bool(self._verdict.settled)

    @property
    def missed_conditions(self) -> list[str]:
        return missed_conditions(self.agent)

    def checkpoint(self) -> dict[str, archive.Section]:
        return checkpoints.capture(self._trainer, self.seed, self._world)

    def save(self, path: PathLike) -> None:
        """Write the policy and all that `train(resume=path)` needs; to .csv or .json, the policy
        alone."""
        if export.handles(path):
            self.policy.save(path)
        else:
            sections = checkpoints.for_file(self.checkpoint())
            archive.write(path, {"policy": self.policy.backing.to_section(), **sections})

    def describe_stop(self) -> str:
        solved = self._pilot is not None and self._pilot.judge.solved_choices() is not None
        return _STOPS[self.stopped] + ", and solved the model counted from its steps" * solved

    def _describe_optimum(self) -> str:
        if (best := self.optimal_value) is None:
            return "unknown, as there is no model"
        gap = best - self.value
        if gap <= 1e-9 * abs(best):
            return f"{text.figure(best)}: the policy is optimal"
        share = f" ({text.percent(gap / abs(best))})" if best != 0 and gap < np.inf else ""
        return f"{text.figure(best)}: the policy falls short by {text.figure(gap, 3)}{share}"

    def _describe_settling(self) -> str:
        if (verdict := self._verdict) is None:
            return "too early to tell: no choice has been seen to matter for long enough"
        if verdict.since is None:
            loss = f"at most {text.percent(verdict.share)}" if verdict.share > 1e-9 else "nothing"
            worth = f"on resamplings of its own experience the policy loses {loss}"
        elif verdict.share == 0:
            worth = (
                f"the policy has not changed in any way that matters since step {verdict.since:,}"
            )
        else:
            share = text.percent(verdict.share)
            worth = f"changes since step {verdict.since:,} are worth {share} of the value"
        if verdict.settled:
            return f"yes: {worth}"
        return f"no: {worth}" + (
            ", but it was still finding more to learn" if verdict.share < 0.001 else ""
        )

    def __repr__(self) -> str:
        effort = f"{text.count(self.steps, 'step')}, {text.count(self.episodes, 'episode')}"
        facts = [("Learned", f"{effort}, seed {self.seed}; {self.describe_stop()}")]
        try:
            facts.append(("Value", self.evaluation.describe_value()))
            facts.append(("Optimum", self._describe_optimum()))
            facts += [("Score", self.evaluation.describe_score()), *self.evaluation.caveats()]
        except QlearnError as error:
            facts.append(("No figure", str(error)))
        title = f"{self.agent!r} on {self.problem!r}"
        return text.report(title, facts + self._facts_of_learning(), *self._pictures())

    def _facts_of_learning(self) -> list[tuple[str, str]]:
        among = (
            "that can be reached" if isinstance(self.problem.rules, MDP) else "in the states met"
        )
        tried = f"{text.percent(self.share_tried)} of the {text.count(self._pairs, 'pair')} {among}"
        facts = [("Tried", tried), ("Settled", self._describe_settling())]
        theory = [f"a condition is missed: {fault}" for fault in self.missed_conditions]
        return facts + [("Convergence", x) for x in theory or ["the settings meet the conditions"]]

    def _pictures(self) -> list[str | None]:
        table = self.policy.table
        return [None if table.layout is None else table.layout.draw(table.choices)]
