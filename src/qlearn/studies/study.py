"""The result of `sweep`, and what it concludes."""

import functools
import math
import numbers
from typing import Any

import numpy as np

from qlearn import checks
from qlearn.errors import QlearnError
from qlearn.studies import workers
from qlearn.studies.store import OtherStudyError
from qlearn.studies.tables import Tables
from qlearn.studies.verdicts import Best, Comparison, estimate, with_interval
from qlearn.views import text

_REPORTED_AGENTS = 20


class Study(Tables):
    """Arrays are agents × seeds, in the order of `names` and `seeds`; NaN marks a missing figure.

    `by` names a score: "mean_return", "final_return", "reward_per_step" or, with checkpoints,
    "value". Tables are Polars data frames, and their `low` and `high` bound a 95% interval.
    """

    def _name(self, given: str | int) -> str:
        if isinstance(given, numbers.Integral) and -len(self.names) <= int(given) < len(self.names):
            return self.names[int(given)]
        for name, agent in self.agents.items():
            if given in (name, agent):
                return name
        hint = checks.suggestion(str(given), self.names)
        raise QlearnError(f"This study has no agent {given!r}.{hint} study.names lists them.")

    def compare(self, first: str | int, second: str | int, by: str | None = None) -> Comparison:
        """Two agents, by name or number, seed by seed."""
        names = self._name(first), self._name(second)
        return Comparison.of(self.scores(by), *names, by or self.default_score)

    def ranking(self, by: str | None = None) -> list[str]:
        """Best first. Fewer failed runs come before a better mean of the others."""
        means = [estimate(scores)[0] for scores in self.scores(by).values()]
        order = np.lexsort((np.negative(means), self._failures(), np.isnan(means)))
        return [self.names[row] for row in order]

    def has_a_choice(self, by: str | None = None) -> bool:
        """Whether there are several agents, and a score to choose one by."""
        return len(self.names) > 1 and not np.isnan([*self.scores(by).values()]).all()

    def best(
        self, by: str | None = None, *, seeds: int | None = None, executor: Any = None
    ) -> Best:
        """The leading agent, scored on `seeds` fresh seeds: by default as many as chose it."""
        workers.require_executor(executor)
        by = by or self.default_score
        name = self.ranking(by)[0]
        if math.isnan(chosen_at := estimate(self.scores(by)[name])[0]):
            raise QlearnError(f"No run has a {by}, so no agent is the best.")
        after = int(self.seeds.max()) + 1
        fresh = range(after, after + (checks.optional_whole("seeds", seeds) or len(self.seeds)))
        entrant = self._entrants[self.names.index(name)]
        again = functools.partial(self._sequel, self._plan, [entrant], np.array(fresh))
        try:
            trial = again(executor=executor)
        except OtherStudyError:  # the user's functions keep a cache or a count, which has moved on
            trial = again(executor=executor, store=None)
        score, interval, runs = estimate(trial.scores(by)[name])
        return Best(name, entrant.agent, by, score, interval, fresh, runs, chosen_at)

    def report(self, by: str | None = None) -> str:
        """The agents from best to worst, and which of them may trail only by chance."""
        by, plan = by or self.default_score, self._plan
        scores, ranking = self.scores(by), self.ranking(by)
        rows = [["Agent", self.titles[by], "Against the leader" * (len(ranking) > 1)]]
        for name in ranking[:_REPORTED_AGENTS]:
            # The leader was picked by these scores, so the intervals must hold for every pair.
            pairs = max(math.comb(len(ranking), 2), 1)
            gap = Comparison.of(scores, name, ranking[0], by, pairs)
            rows.append([name, with_interval(*estimate(scores[name])[:2]), _standing(gap)])
        if rest := ranking[_REPORTED_AGENTS:]:
            rows.append([f"and {len(rest):,} more", "", ""])
        limits = (plan.episodes, "episode"), (plan.steps, "step")
        budget = " or ".join(text.count(limit, unit) for limit, unit in limits if limit)
        budget = "at most " * bool(plan.stable) + budget
        runs = f"{text.count(len(ranking), 'agent')} × {text.count(len(self.seeds), 'seed')}"
        facts = [("Runs", f"{runs}, of {budget} each"), *self.troubles()]
        return text.report(f"Study on {self.problem!r}", facts, text.table(rows))

    def __repr__(self) -> str:
        return self.report()


def _standing(gap: Comparison) -> str:
    if gap.first == gap.second:
        return ""
    if math.isnan(gap.interval[0]):
        return "cannot be told"
    return f"{gap.difference:+,.4g}" + ("" if gap.significant else ", may be noise")
