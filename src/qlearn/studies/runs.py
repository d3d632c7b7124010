"""A study's runs as arrays, and the making of more runs like them."""

import dataclasses
import warnings
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from qlearn.engine import ledger
from qlearn.engine.arrays import Floats, Ints
from qlearn.errors import QlearnError, QlearnWarning
from qlearn.studies.conducting import Means, conduct
from qlearn.studies.copies import own_copies
from qlearn.studies.entrants import Entrant
from qlearn.studies.plan import CURVES, Plan
from qlearn.studies.results import Results
from qlearn.studies.running import STOPS

SCORES = {
    "mean_return": "Mean return while learning",
    "final_return": "Mean return in the last tenth",
    "reward_per_step": "Reward per step while learning",
    "value": "Exact value of the final policy",
}


def require_score(by: str | None, checkpoints: int) -> None:
    if by is not None and by not in SCORES:
        raise QlearnError(f"There is no score {by!r}. The scores are {', '.join(SCORES)}.")
    if by == "value" and not checkpoints:
        raise QlearnError("The score 'value' needs a sweep with checkpoints=1 or more.")


class Runs:
    titles = SCORES

    def __init__(
        self, plan: Plan, entrants: list[Entrant], seeds: Ints, results: Results, means: Means
    ) -> None:
        self.problem, self.seeds = plan.problem, seeds
        self.agents = {entrant.name: entrant.agent for entrant in entrants}
        self.names = list(self.agents)
        self._plan, self._entrants, self._results = plan, entrants, results
        self._means = dataclasses.replace(means, executor=None)  # it may be closed by then
        self._summaries = results.arrays["summaries"]
        self.steps: Ints = self._summaries["steps"]
        self.episodes: Ints = self._summaries["episodes"]
        self.mean_return: Floats = self._summaries["mean_return"]
        self.final_return: Floats = self._summaries["final_return"]
        self.reward_per_step: Floats = self._summaries["reward_per_step"]
        self.values: Floats = results.arrays["values"]

    @property
    def stopped(self) -> NDArray[Any]:
        """Why each run ended: "budget", "diverged", "endless" or "interrupted"."""
        names = np.array([STOPS[code] for code in sorted(STOPS)], object)
        return np.asarray(names[self._summaries["stopped"]])

    @property
    def complete(self) -> bool:
        return bool((self._summaries["stopped"] != ledger.UNFINISHED).all())

    @property
    def has_episodes(self) -> bool:
        """Whether `returns` and `lengths` were kept."""
        return self._plan.episodes is not None and self._plan.keep == CURVES

    @property
    def returns(self) -> Floats:
        """Agents × seeds × episodes, undiscounted."""
        return self._by_episode("returns")

    @property
    def lengths(self) -> Floats:
        return self._by_episode("lengths")

    def _by_episode(self, name: str) -> Floats:
        if not self.has_episodes:
            raise QlearnError(
                f"Each episode's {name} are only kept with a budget in episodes and keep='curves' "
                "(which a large study must ask for). study.curves() has their means."
            )
        return self._results.arrays[name]

    @property
    def default_score(self) -> str:
        """The mean return, unless some runs never finished an episode."""
        unended = (self.episodes == 0) & (self._summaries["stopped"] == ledger.BUDGET)
        return "reward_per_step" if unended.any() else "mean_return"

    def _require_score(self, by: str) -> None:
        require_score(by, self._plan.checkpoints)

    def scores(self, by: str | None = None) -> dict[str, Floats]:
        """Each agent's score on each seed."""
        by = by or self.default_score
        self._require_score(by)
        table = self.values[:, :, -1] if by == "value" else self._summaries[by]
        return dict(zip(self.names, table, strict=True))

    def _failures(self) -> Ints:
        failed = np.isin(self._summaries["stopped"], [ledger.DIVERGED, ledger.ENDLESS])
        return np.asarray(failed.sum(axis=1))

    def troubles(self) -> list[tuple[str, str]]:
        """A heading and a sentence for each way in which runs fell short of their budget."""
        stops, found = self._summaries["stopped"], []
        for code, what in (
            (ledger.DIVERGED, "diverged, and count in no score"),
            (ledger.ENDLESS, "met an episode that would not end, and count in no score"),
            (ledger.UNFINISHED, "are missing, because it was interrupted"),
        ):
            if count := np.count_nonzero(affected := stops == code):
                row, column = np.unravel_index(affected.argmax(), stops.shape)
                sentence = f"{count:,} of {stops.size:,} runs {what}"
                if code != ledger.UNFINISHED:
                    sentence += (
                        f"; train {self.names[row]} with seed {self.seeds[column]} to see why"
                    )
                found.append((STOPS[code].title(), sentence))
        return found

    @classmethod
    def carry_out(cls, plan: Plan, entrants: list[Entrant], seeds: Ints, means: Means) -> Self:
        agents = [entrant.agent for entrant in entrants]
        study = cls(plan, entrants, seeds, conduct(plan, agents, seeds, means), means)
        # Runs that it makes later must be of the problem and the agents as they are now.
        problem, *copies = own_copies(plan.problem, *agents)
        study._plan = dataclasses.replace(plan, problem=problem)
        study._entrants = [x._replace(agent=y) for x, y in zip(entrants, copies, strict=True)]
        for _, trouble in study.troubles():
            warnings.warn(f"In this study, {trouble}.", QlearnWarning, stacklevel=3)
        return study

    def _sequel(self, plan: Plan, entrants: list[Entrant], seeds: Ints, **means: Any) -> Self:
        study = self.carry_out(plan, entrants, seeds, dataclasses.replace(self._means, **means))
        if not study.complete:
            raise KeyboardInterrupt
        return study
