"""The result of `train`, and its answer to "is this policy right?"."""

import contextlib
import functools
import warnings
from typing import TYPE_CHECKING

import numpy as np

from qlearn.engine.arrays import Floats, Ints
from qlearn.errors import QlearnError, QlearnWarning
from qlearn.files import archive
from qlearn.files.atomic import PathLike
from qlearn.learning import checkpoints, claims, trainer
from qlearn.learning.conditions import Circumstances, missed_conditions
from qlearn.learning.learned import finished_policy
from qlearn.learning.pilot import Pilot
from qlearn.learning.run_plots import RunPlots
from qlearn.learning.settling import Milestones, Verdict
from qlearn.learning.trainer import Trainer
from qlearn.policies import export
from qlearn.policies.policy import Policy
from qlearn.policies.value_table import UNKNOWN
from qlearn.problems.freezing import frozen
from qlearn.problems.labels import Labels
from qlearn.problems.mdp import MDP
from qlearn.views import text

if TYPE_CHECKING:
    from qlearn.planning.evaluation import Evaluation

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
        # Taken now, because evaluating an environment goes on to use its random numbers.
        self._world = finished.sampler.snapshot()
        self._problem, self._agent, self._keeping = self.problem, self.agent, workspace.keeping

    def freeze(self) -> None:
        """Keep later edits to the user's code and data from the figures not yet worked out."""
        uses_code = self._keeping is not None and self._keeping.has_code
        parts = self.problem, self.agent, self._keeping if uses_code else None
        copy = frozen(parts, self.problem, *self.agent.tables)
        self._problem, self._agent, keeping = copy.value
        self._keeping = keeping or self._keeping
        if not copy.is_frozen and self.stopped != trainer.INTERRUPTED:
            with contextlib.suppress(Exception):  # it is raised again when a figure is read
                _ = self.evaluation

    @property
    def _is_finished(self) -> bool:
        return self.stopped in (trainer.SETTLED, trainer.LIMIT)

    @property
    def _is_default(self) -> bool:
        """Whether the library chose the method, and so may steer it and refine its result."""
        return self._trainer.pilot is not None and not self._trainer.pilot.log.named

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
        return self.policy.table.q.copy()

    @functools.cached_property
    def visits(self) -> Ints:
        return self._workspace.visits()

    @functools.cached_property
    def policy(self) -> Policy:
        workspace, pilot, solved = self._workspace, self._trainer.pilot, None
        q, visits = workspace.values(), workspace.visits()
        if isinstance(pilot, Pilot) and self._is_default:
            solved = pilot.judge.refine(q, self._is_finished)
        if isinstance(model := self._problem.rules, MDP):
            q[model.terminal] = 0.0
        table = self.states, self._problem.actions, q, visits, workspace.informed(visits)
        return finished_policy(
            self._problem, *table, solved, workspace.shared_values(self._keeping)
        )

    @functools.cached_property
    def evaluation(self) -> "Evaluation":
        """The greedy policy's value: exact with a model, else from fresh episodes."""
        from qlearn.planning.evaluating import evaluate

        return evaluate(self._problem, self.policy, seed=self.seed)

    @property
    def value(self) -> float:
        return self.evaluation.value

    @property
    def score(self) -> float:
        return self.evaluation.score

    @functools.cached_property
    def optimal_value(self) -> float | None:
        """None without a model."""
        if not isinstance(model := self._problem.rules, MDP):
            return None
        if self._problem.takes_turns:
            from qlearn.planning.minimax import solve_game

            return solve_game(self._problem).value
        from qlearn.planning.solution import value_at_start

        with warnings.catch_warnings(action="ignore", category=QlearnWarning):
            return value_at_start(model)

    @functools.cached_property
    def _pairs(self) -> int:
        """The legal pairs that can be reached or, without a model, that were met."""
        if isinstance(model := self._problem.rules, MDP):
            from qlearn.planning.exact import reachable
            from qlearn.planning.models import model_of

            states = reachable(model_of(model), model)
        else:
            states = self._workspace.arrays["met"][: len(self.states)]
        return int(np.count_nonzero(self.policy.table.q[states] > -np.inf))

    @property
    def _untried_pairs(self) -> int:
        return max(self._pairs - int(np.count_nonzero(self._workspace.visits())), 0)

    @property
    def share_tried(self) -> float:
        return min(1.0, np.count_nonzero(self._workspace.visits()) / max(self._pairs, 1))

    @functools.cached_property
    def _verdict(self) -> Verdict | None:
        pilot, milestones, table = self._trainer.pilot, self._trainer.milestones, self.policy.table
        if pilot is not None and self._is_finished:
            return pilot.verdict
        assert isinstance(milestones, Milestones)
        return milestones.verdict(table.q, self._workspace.visits(), table.informed())

    @functools.cached_property
    def _contradicted_value(self) -> float | None:
        """Its own estimate of the value, if fresh episodes show that to be wrong."""
        problem, table = self._problem, self.policy.table
        if isinstance(problem, MDP) or problem.takes_turns or self.agent.target is not None:
            return None
        known = np.flatnonzero(table.choices != UNKNOWN)
        starts = self._workspace.by_state("beginnings", np.int64)[known]
        if not starts.any():
            return None
        values, steps = table.q[known, table.choices[known]], self._workspace.visits()[known].sum(1)
        learned, scale = np.average(values, weights=starts), np.abs(values) @ steps / self.steps
        solved = self.agent.needs_own_stopping
        try:
            wrong = claims.contradicts(learned, self.evaluation.interval, scale, solved)
        except QlearnError:
            return None
        return float(learned) if wrong else None

    @property
    def settled(self) -> bool:
        """Whether the policy has stopped changing in ways that matter, and fresh episodes bear its
        values out. It may still be wrong."""
        calm = self._verdict is not None and bool(self._verdict.settled)
        return calm and self._contradicted_value is None

    @property
    def missed_conditions(self) -> list[str]:
        if self.agent.needs_own_stopping:
            return []
        model = self._problem.rules
        legal = self.policy.table.q > -np.inf
        circumstances = Circumstances(
            model.is_random() if isinstance(model, MDP) else None,
            bool(
                (model.choosable() if isinstance(model, MDP) else legal).sum(1).max(initial=0) > 1
            ),
            self._untried_pairs,
        )
        return missed_conditions(self.agent, circumstances)

    def checkpoint(self) -> dict[str, archive.Section]:
        return checkpoints.capture(
            self._trainer, self.seed, self._world, self._problem, self._agent
        )

    def save(self, path: PathLike) -> None:
        """Write the policy and all that `train(resume=path)` needs; to .csv or .json, the policy
        alone."""
        if export.handles(path):
            self.policy.save(path)
        else:
            sections = checkpoints.for_file(self.checkpoint())
            archive.write(path, {"policy": self.policy.backing.to_section(), **sections})

    def describe_stop(self) -> str:
        return _STOPS[self.stopped]

    def _describe_method(self) -> str:
        if self._is_default and self._problem.takes_turns:
            return "Q-learning by self-play, with count-based exploration and averaged values,"
        return repr(self.agent)

    def _describe_optimum(self) -> str:
        if (best := self.optimal_value) is None:
            return "unknown, as there is no model"
        gap = best - self.value
        if gap <= 1e-9 * abs(best):
            return f"{text.figure(best)}: the policy is optimal"
        share = f" ({text.percent(gap / abs(best))})" if best != 0 and gap < np.inf else ""
        return f"{text.figure(best)}: the policy falls short by {text.figure(gap, 3)}{share}"

    def _describe_settling(self) -> str:
        if (learned := self._contradicted_value) is None:
            return claims.describe_verdict(self._verdict)
        if self.value == np.inf:
            return "no: the policy gains reward for ever, so the values grow without bound"
        return (
            f"no: its own values put the policy at {text.figure(learned, 4)}, and fresh episodes "
            "contradict that. Either it has more to learn, such as a rare outcome, or the state "
            "leaves out something that rewards, moves or endings depend on"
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
        title = f"{self._describe_method()} on {self._problem!r}"
        return text.report(title, facts + self._facts_of_learning(), *self._pictures())

    def _facts_of_learning(self) -> list[tuple[str, str]]:
        among = (
            "that can be reached" if isinstance(self._problem.rules, MDP) else "in the states met"
        )
        tried = f"{text.percent(self.share_tried)} of the {text.count(self._pairs, 'pair')} {among}"
        facts = [("Tried", tried), ("Settled", self._describe_settling())]
        if not isinstance(self._problem.rules, MDP):
            table = self.policy.table
            seen = self._workspace.visits(), table.choices, table.q > -np.inf, self.steps
            limits = self._untried_pairs, self._problem.max_steps
            facts.append(("Could miss", claims.describe_blind_spots(*seen, *limits)))
        if self.agent.needs_own_stopping:
            return facts
        theory = [f"a condition is missed: {fault}" for fault in self.missed_conditions]
        met = "the settings meet the conditions that matter here"
        return facts + [("Convergence", line) for line in theory or [met]]

    def _pictures(self) -> list[str | None]:
        table = self.policy.table
        return [None if table.layout is None else table.layout.draw(table.choices)]
