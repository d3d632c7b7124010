"""One agent's part of a page.

The run is made twice: a trial finds how long it is, and then the steps that fit are taped.
"""

from collections import deque
from collections.abc import Iterator

import numpy as np

from qlearn.errors import QlearnError
from qlearn.explaining import curves
from qlearn.explaining.ledgers import ledger_for
from qlearn.explaining.ledgers.base import WRITE_SIZE, unrepeatable
from qlearn.explaining.thinning import Bulk, Selection, Stretch
from qlearn.explaining.updates import Json, Reader
from qlearn.explaining.watcher import Watcher
from qlearn.learning.agents import Agent
from qlearn.learning.methods import AGENTS
from qlearn.problems.mdp import MDP
from qlearn.problems.problem import Problem

MAX_REPLAYS = 500
_DISTANCES = 200


class Trial:
    def __init__(
        self, problem: Problem, agent: Agent, seed: int, steps: int | None, episodes: int | None
    ) -> None:
        self.problem, self.agent, self.seed = problem, agent, seed
        self.replays = agent.memory.updates if agent.memory else 0
        if self.replays > MAX_REPLAYS:
            raise QlearnError(
                f"A page shows at most {MAX_REPLAYS} replayed updates a step, not {self.replays:,}."
            )
        watcher = Watcher(problem, agent, seed)
        watcher.go_to(steps, episodes, progress=True)
        self.workspace, self.lengths = watcher.workspace, watcher.lengths()
        self.ledger = ledger = ledger_for(watcher)
        updates = 1 + self.replays
        traced = max(0.0, watcher.moves / self.workspace.steps - updates) * WRITE_SIZE
        skipped = updates * ledger.width * WRITE_SIZE + traced
        self.bulk = Bulk(
            self.lengths, updates * ledger.update_size + traced, skipped, ledger.gap_size
        )
        self.most_writes = updates * ledger.width + (ledger.most_traced if agent.trace else 0)


class Track:
    def __init__(self, trial: Trial) -> None:
        self._trial, self._ledger = trial, trial.ledger
        problem, agent = trial.problem, trial.agent
        self._watcher = Watcher(problem, agent, trial.seed)
        self._watcher.load_tape(trial.most_writes)
        self._workspace = self._watcher.workspace
        gamma, has_model = self._workspace.life.mind.rule.gamma, isinstance(problem.rules, MDP)
        self._reader = Reader(gamma, agent.learns_directly, has_model)
        self._yardstick = curves.yardstick(problem, curves.lasting_epsilon(self._workspace))
        self._updates: list[Json] = []
        self._distances: Json = {"x": [], "y": []}
        self._marks = self._when_to_measure() if self._yardstick else deque[tuple[float, int]]()

    def _when_to_measure(self) -> deque[tuple[float, int]]:
        """As (episodes, steps): at the ends of episodes, unless there are only a few."""
        ends = np.append(0, np.cumsum(self._trial.lengths))
        episodes = np.linspace(0, len(ends) - 1, _DISTANCES + 1)
        episodes = np.unique(episodes.round()) if len(ends) > 10 else episodes
        steps = np.interp(episodes, np.arange(len(ends)), ends).astype(np.int64)
        return deque(zip(episodes.tolist(), steps.tolist(), strict=True))

    def record(self, selection: Selection) -> Json:
        trial, workspace = self._trial, self._workspace
        self._ledger.open(workspace)
        for stretch in selection.stretches(trial.lengths):
            self._follow(stretch)
        if not np.array_equal(self._watcher.lengths(), trial.lengths):
            raise unrepeatable(trial.problem.name)
        returns = workspace.life.returns[: workspace.episodes]
        return {
            **_describe(trial.agent),
            **self._ledger.describe(self._updates),
            "steps": workspace.steps,
            "episodes": len(trial.lengths),
            "updates": self._updates,
            "returns": curves.by_episode(returns),
            "lengths": curves.by_episode(trial.lengths[: len(returns)]),
            "exact": self._yardstick and self._yardstick.describe(),
            "distances": self._yardstick and self._distances,
        }

    def _stops_until(self, last: int) -> Iterator[int]:
        """The steps to run to, one after another; the distance is measured in between."""
        while self._yardstick and self._marks and self._marks[0][1] <= last:
            episodes, steps = self._marks.popleft()
            yield steps
            self._distances["x"].append(episodes)
            distance = self._yardstick.distance(self._ledger.values(self._workspace))
            self._distances["y"].append(distance)
        yield last

    def _follow(self, stretch: Stretch) -> None:
        workspace, first = self._workspace, len(self._updates)
        skipped = stretch.began + stretch.first - workspace.steps
        for stop in self._stops_until(stretch.began + stretch.first):
            self._watcher.go_to(stop)
        missed = self._ledger.catch_up(workspace) if skipped else []
        for stop in self._stops_until(stretch.began + stretch.stop):
            while workspace.steps < stop:
                self._updates += self._ledger.follow(self._watcher, self._reader, stop)
        if skipped:
            self._updates[first]["skipped"] = skipped
            self._updates[first].setdefault("missed", []).extend(missed)
        self._number(self._updates[first:], stretch)

    def _number(self, updates: list[Json], stretch: Stretch) -> None:
        """`at` is the episode and the step, from 1, and which replay after that step, or 0."""
        step, replay = stretch.first, 0
        for update in updates:
            step, replay = (step + 1, 0) if update["kind"] == "real" else (step, replay + 1)
            update["at"] = [stretch.episode + 1, step, replay]
        if self._workspace.episodes > stretch.episode:
            last = updates[-1 - replay]
            last["return"] = float(self._workspace.life.returns[stretch.episode])


def method_of(agent: Agent) -> str | None:
    return next((name for name, kind in AGENTS.items() if isinstance(agent, kind)), None)


def _describe(agent: Agent) -> Json:
    method = method_of(agent)
    return {
        "method": method,
        "title": agent.title,
        "settings": repr(agent).partition("(")[2][:-1],
        "sides": 2 if agent.double else 1,
        "ownTarget": method == "expected-sarsa" and not agent.on_policy,
        "hasReplay": agent.memory is not None,
        "hasTrace": agent.trace > 0,
        "guided": getattr(agent.replay, "explore", False),
    }
