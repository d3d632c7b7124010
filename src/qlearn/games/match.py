"""Drives the players of a game through the engine, in short bursts."""

import contextlib
import math
import threading
import time
from typing import Any

import numpy as np

from qlearn.engine import seats
from qlearn.engine.arrays import Floats
from qlearn.engine.episodes import meet_every_state
from qlearn.engine.randomness import AGENT, WORLD, stream
from qlearn.errors import QlearnError
from qlearn.games.lineup import Lineup
from qlearn.learning import training
from qlearn.learning.agents import Agent
from qlearn.learning.growth import GrowthWatch
from qlearn.learning.schedules import Decay
from qlearn.learning.trainer import BUDGET, INTERRUPTED, Trainer, next_burst, uninterrupted
from qlearn.learning.workspace import NEVER, Workspace
from qlearn.problems.game import MAX_PLAYERS, Game
from qlearn.views.progress import ProgressBar

STABLE = "stable"


class Match:
    """`trainers` has None, and `fixed` the shares, for a seat that does not learn."""

    def __init__(self, game: Game, lineup: Lineup, seed: int, stable: int | None) -> None:
        self.game, self.lineup, self.seed = game, lineup, seed
        self.stable = stable
        self.trainers: list[Trainer | None] = []
        self.fixed: dict[int, Floats] = {}
        self._players: list[Any] = []
        for number, player in enumerate(lineup.players):
            self._seat(number, player, seed * MAX_PLAYERS + number)
        self._record = np.zeros(1, seats.MATCH)
        self._record["state"] = int(stream(seed, WORLD).word[0]) % len(game.states)
        self._counts = np.zeros(game.joints, np.int64)
        self._seats, self._burst = self._linked(), 256
        self.workspaces = [x.workspace for x in self.trainers if x is not None]
        self._watches = [x for x in map(GrowthWatch, self.workspaces) if x.is_needed]

    def _seat(self, number: int, player: Any, seed: int) -> None:
        if not isinstance(player, Agent):
            self.fixed[number] = shares = self.game.shares(number, player)
            cumulative = np.cumsum(shares, axis=1)
            self._players.append(seats.Fixed(cumulative / cumulative[:, -1:], stream(seed, AGENT)))
            self.trainers.append(None)
            return
        if any(isinstance(x, Decay) and x.episodes for x in player.settings().values()):
            raise QlearnError(
                "A repeated game has no episodes, so give a Decay its length in steps."
            )
        trainer = training.start(self.game.views[number], player, seed, self_stopping=False)
        life = trainer.workspace.life
        meet_every_state(life)
        life.position["largest_reward"] = np.abs(self.game.payoffs[number]).max()
        spreads = bool(player.memory or player.trace or type(trainer.workspace) is not Workspace)
        greedy = trainer.workspace.action_values().argmax(axis=1).astype(np.int32)
        self._players.append(
            seats.Learning(life.mind, life.position, greedy, spreads and bool(self.stable))
        )
        self.trainers.append(trainer)

    def _linked(self) -> Any:
        later: Any = seats.NoSeat()
        for number in reversed(range(self.game.players)):
            player = self._players[number]
            if (trainer := self.trainers[number]) is not None:
                player = player._replace(mind=trainer.workspace.life.mind)
            stride = math.prod(self.game.shape[number + 1 :])
            payoffs = self.game.payoffs[number].ravel()
            later = seats.Seat(player, stride, payoffs, later)
        return later

    @property
    def steps(self) -> int:
        return int(self._record["steps"][0])

    @property
    def totals(self) -> Floats:
        """Each player's payoffs so far."""
        return np.asarray(
            (self.game.payoffs.reshape(self.game.players, -1) * self._counts).sum(axis=1)
        )

    @property
    def state(self) -> int:
        return int(self._record["state"][0])

    @property
    def unchanged(self) -> int:
        return int(self._record["unchanged"][0])

    def run(
        self,
        steps: int,
        bar: ProgressBar | None = None,
        cancelled: threading.Event | None = None,
    ) -> str:
        """Returns why it stopped. Calling it again with more `steps` goes on."""
        stable = self.stable or NEVER
        try:
            while self.steps < steps and self.unchanged < stable:
                if cancelled is not None and cancelled.is_set():
                    return INTERRUPTED
                due = min([steps, *(watch.next_step() for watch in self._watches)])
                self._advance(min(self._burst, due - self.steps), stable)
                if bar is not None:
                    bar.update(
                        None if self.stable else self.steps / steps, f"{self.steps:,} periods"
                    )
        except KeyboardInterrupt:
            return INTERRUPTED
        for watch in self._watches:
            watch.finish()
        return STABLE if self.unchanged >= stable else BUDGET

    def _advance(self, steps: int, stable: int) -> None:
        game, began = self.game, time.perf_counter()
        guarded = any(workspace.may_call_back for workspace in self.workspaces)
        with uninterrupted() if guarded else contextlib.nullcontext():
            seats.play_periods(
                self._seats, self._record, self._counts, len(game.states), steps, stable
            )
        self._burst = next_burst(self._burst, steps, time.perf_counter() - began)
        for workspace in self.workspaces:
            if workspace.position["diverged"]:
                raise workspace.divergence()
            if workspace.make_room():
                self._seats = self._linked()
        for watch in self._watches:
            if self.steps >= watch.next_step():
                watch.pass_one(has_model=True)
